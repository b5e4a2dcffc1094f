/* The exported dlclose. */
#include "core/unload.h"

#include "base/compiler.h"
#include "core/runtimes.h"
#include "cuda/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>

GM_EXPORT int dlclose(void *handle)
{
    static int (*_Atomic next)(void *);
    if (!next)
        next = (int (*)(void *))gm_lookup(RTLD_NEXT, "dlclose");
    int result = gm_unload(next, handle);
    gm_runtimes_forget();
    return result;
}
