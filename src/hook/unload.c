/* Watches dlclose, since the next module loaded often lands on the closed one's addresses. */
#include "base/compiler.h"
#include "trace/stack.h"

#include <dlfcn.h>
#include <stdatomic.h>

GM_EXPORT int dlclose(void *handle)
{
    static int (*_Atomic next)(void *);
    if (!next)
        next = (int (*)(void *))dlsym(RTLD_NEXT, "dlclose");
    gm_stacks_unload_begins();
    int result = next(handle);
    gm_stacks_unload_ended();
    return result;
}
