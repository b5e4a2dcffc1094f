/* What is done when the program first calls or looks up one of the driver's hooked functions. */
#ifndef GM_CORE_ARRIVAL_H
#define GM_CORE_ARRIVAL_H

#include "core/core.h"
#include "trace/stack.h"

/* The unwinder is opened now, while this thread is using the loader anyway. Later the loader's lock
 * may be with a library's constructor that is waiting for the calling thread. */
static inline void gm_driver_arrived(void)
{
    if (gm_enter()) {
        gm_stacks_prepare();
        gm_leave();
    }
}

#endif
