/* Where the calling thread's stack lies. */
#ifndef GM_TRACE_STACK_BOUNDS_H
#define GM_TRACE_STACK_BOUNDS_H

#include <stdint.h>

/* The stack is in use from `here` up to `end`, and free from `start` up to `here`. All three are
 * equal on a coroutine's or a signal handler's own stack, whose extent is unknown. */
struct gm_stack_bounds {
    uintptr_t start, here, end;
};

/* Keeps errno. */
struct gm_stack_bounds gm_stack_bounds(void);

#endif
