/* What closing a library does. The next one loaded often lands on the closed one's addresses. */
#ifndef GM_CORE_UNLOAD_H
#define GM_CORE_UNLOAD_H

#include "trace/stack.h"

static inline int gm_unload(int (*real_dlclose)(void *), void *handle)
{
    gm_stacks_unload_begins();
    int result = real_dlclose(handle);
    gm_stacks_unload_ended();
    return result;
}

#endif
