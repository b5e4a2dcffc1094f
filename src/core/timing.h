/* Timing copies on the device: when CUPTI starts, when its records are collected, and when it is
 * given up. Only the program's own threads call it, never ours. */
#ifndef GM_CORE_TIMING_H
#define GM_CORE_TIMING_H

#include "trace/copies.h"

#include <stdatomic.h>

enum gm_timing_phase {
    GM_TIMING_UNTRIED,
    GM_TIMING_STARTING,
    GM_TIMING_ON,
    GM_TIMING_OVER
};

extern _Atomic enum gm_timing_phase gm_timing_phase;

/* Before a copy, with a context current. It may put the start off to a later copy. */
void gm_timing_start(void);

/* Locked. Before a copy: its ticket, or 0 if it is not to be timed. */
uint64_t gm_timing_ticket(const struct gm_copy_part *parts, unsigned count);

/* After the first copy that had a ticket. Later calls do nothing. */
void gm_timing_watch_exit(void);

/* The background thread sets gm_timing_due with this, and the program's next hooked call collects
 * the records that are ready. */
void gm_timing_remind(void);
extern atomic_bool gm_timing_due;
void gm_timing_collect(void);

/* Before a call that may end a context, and with it the times of its last copies. If it surely
 * will, this gives the copies under way a moment to finish. */
void gm_timing_context_may_end(bool surely);

/* Another client is about to use CUPTI. Works outside gm_enter, and keeps errno. */
void gm_timing_hand_over(void);

void gm_timing_after_fork(void);

#endif
