#include "core/timing_state.h"

#include "trace/device_times.h"

#include <pthread.h>

_Atomic enum gm_timing_phase gm_timing_phase;
atomic_bool gm_cupti_claimed;
GM_THREAD_LOCAL bool gm_in_cupti;

static atomic_bool turn_taken;

bool gm_cupti_turn_take(struct gm_cupti_turn *turn, uint64_t patience_ns)
{
    if (gm_in_cupti)
        return false;
    for (uint64_t deadline = gm_now() + patience_ns; atomic_exchange(&turn_taken, true);
         gm_sleep(GM_MILLISECOND)) {
        if (gm_now() >= deadline)
            return false;
    }
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn->cancel_state);
    turn->was_inside = gm_thread.inside;
    gm_thread.inside = gm_in_cupti = true;
    return true;
}

void gm_cupti_turn_end(const struct gm_cupti_turn *turn)
{
    gm_in_cupti = false;
    gm_thread.inside = turn->was_inside;
    turn_taken = false;
    pthread_setcancelstate(turn->cancel_state, NULL);
}

bool gm_cupti_gate_pass(void)
{
    gm_core_lock();
    bool open = gm_core.captures == 0;
    gm_core.gate_users += open;
    gm_core_unlock();
    return open;
}

void gm_cupti_gate_leave(void)
{
    gm_core_lock();
    gm_core.gate_users--;
    gm_core_unlock();
}

void gm_timing_conclude(const char *state, const char *reason)
{
    gm_core_lock();
    gm_timing_phase = GM_TIMING_OVER;
    gm_times_discard();
    gm_copies.timing_state = state;
    gm_copies.timing_reason = reason;
    gm_core_unlock();
}

void gm_timing_explain(void)
{
    if (gm_options.cupti == GM_CUPTI_ON)
        gm_warn("copies get no device times: %s", gm_copies.timing_reason);
    else
        gm_log(GM_LOG_DEBUG, "copies get no device times: %s", gm_copies.timing_reason);
}

void gm_timing_concede(void)
{
    gm_timing_conclude("handed-over", "another profiler in the process uses CUPTI");
}

/* CUPTI's threads are gone, and its locks may be held. */
void gm_timing_after_fork(void)
{
    if (gm_timing_phase != GM_TIMING_UNTRIED)
        gm_timing_phase = GM_TIMING_OVER;
    gm_timing_due = turn_taken = false;
    gm_times_after_fork();
}
