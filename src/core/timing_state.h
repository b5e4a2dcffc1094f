/* What the files behind core/timing.h share. */
#ifndef GM_CORE_TIMING_STATE_H
#define GM_CORE_TIMING_STATE_H

#include "core/core.h"

/* Another client has shown that it wants CUPTI. */
extern atomic_bool gm_cupti_claimed;
/* Set while this thread loads or drives CUPTI, so that we never take ourselves for a client. */
extern GM_THREAD_LOCAL bool gm_in_cupti;

/* One thread at a time starts, flushes or stops CUPTI. No wait for the turn is endless, as CUPTI
 * may need the loader's lock from the thread that is waiting. */
#define GM_CUPTI_PATIENCE_NS (10 * GM_SECOND)

struct gm_cupti_turn {
    int cancel_state;
    bool was_inside;
};

bool gm_cupti_turn_take(struct gm_cupti_turn *turn, uint64_t patience_ns);
void gm_cupti_turn_end(const struct gm_cupti_turn *turn);

/* CUPTI allocates and copies for itself, which could end a capture. Passing fails while one is
 * open, and otherwise holds new ones back. */
bool gm_cupti_gate_pass(void);
void gm_cupti_gate_leave(void);

/* These end timing for good, and take back the times so far. The texts must last. */
void gm_timing_conclude(const char *state, const char *reason);
void gm_timing_concede(void);

/* Says why it ended, to someone who asked for CUPTI. The turn must not be held. */
void gm_timing_explain(void);

#endif
