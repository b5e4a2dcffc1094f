/* Collecting CUPTI's records while it is ours, and giving it up. */
#include "core/timing.h"

#include "base/process.h"
#include "core/timing_state.h"
#include "cuda/cupti.h"
#include "trace/device_times.h"

#include <stdlib.h>
#include <unistd.h>

/* The last copies get this long to finish. The wait must have an end: they may be queued behind a
 * kernel that has none. */
#define GRACE_NS (100 * GM_MILLISECOND)
enum {
    COLLECTING_DUTY = 100,
    COLLECT_EVERY = GM_REMEMBERED_CALLS / 8
};

atomic_bool gm_timing_due;
static _Atomic uint64_t next_reminder_ns;

uint64_t gm_timing_ticket(const struct gm_copy_part *parts, unsigned count)
{
    if (gm_timing_phase != GM_TIMING_ON)
        return 0;
    uint64_t ticket = gm_times_expect(parts, count);
    /* A quiet thread's buffer must come in before its calls are forgotten. */
    if ((ticket + count - 1) % COLLECT_EVERY < count)
        gm_timing_due = true;
    return ticket;
}

static bool records_are_due(void)
{
    gm_core_lock();
    bool due = gm_timing_phase == GM_TIMING_ON && gm_times_are_due();
    gm_core_unlock();
    return due;
}

/* With the turn. */
static void flush(uint64_t grace_ns)
{
    uint64_t deadline = gm_now() + grace_ns;
    gm_cupti_flush(false);
    while (records_are_due() && gm_now() < deadline) {
        gm_sleep(GM_MILLISECOND);
        gm_cupti_flush(false);
    }
    if (grace_ns > 0) {
        gm_core_lock();
        gm_times_give_up();
        gm_core_unlock();
    }
}

static void collect(uint64_t patience_ns, uint64_t grace_ns)
{
    struct gm_cupti_turn turn;
    if (gm_timing_phase != GM_TIMING_ON || !gm_cupti_turn_take(&turn, patience_ns))
        return;
    if (gm_timing_phase == GM_TIMING_ON && gm_cupti_gate_pass()) {
        flush(grace_ns);
        gm_cupti_gate_leave();
    }
    gm_cupti_turn_end(&turn);
}

void gm_timing_remind(void)
{
    if (gm_now() >= next_reminder_ns && records_are_due())
        gm_timing_due = true;
}

void gm_timing_collect(void)
{
    gm_timing_due = false;
    uint64_t began = gm_now();
    collect(0, 0);
    next_reminder_ns = began + GM_MIN((gm_now() - began) * COLLECTING_DUTY, 10 * GM_SECOND);
}

void gm_timing_context_may_end(bool surely)
{
    if (records_are_due())
        collect(GM_CUPTI_PATIENCE_NS, surely ? GRACE_NS : 0);
}

/* This handler is younger than CUDA's and CUPTI's own, so it runs before them. The exception is a
 * first copy that was made by a destructor. */
static void at_exit(void)
{
    struct gm_cupti_turn turn;
    CUcontext current;
    if (gm_timing_phase != GM_TIMING_ON || gm_thread.inside || getpid() != gm_process.pid ||
        !gm_cupti_turn_take(&turn, GM_CUPTI_PATIENCE_NS))
        return;
    if (gm_timing_phase == GM_TIMING_ON) {
        if (gm_driver.CtxGetCurrent(&current) != CUDA_ERROR_DEINITIALIZED) {
            flush(GRACE_NS);
            gm_cupti_flush(true);
        }
        gm_core_lock();
        gm_timing_phase = GM_TIMING_OVER;
        if (gm_copies.timed_calls == 0 && gm_copies.count > 0)
            gm_copies.timing_reason = "CUPTI gave no complete record of any copy";
        gm_core_unlock();
    }
    gm_cupti_turn_end(&turn);
}

void gm_timing_watch_exit(void)
{
    static atomic_bool watching;
    if (!atomic_load_explicit(&watching, memory_order_relaxed) && !atomic_exchange(&watching, true))
        atexit(at_exit);
}

void gm_timing_hand_over(void)
{
    if (gm_in_cupti)
        return;
    gm_cupti_claimed = true;
    if (gm_timing_phase == GM_TIMING_UNTRIED)
        return;
    int saved_errno = errno;
    struct gm_cupti_turn turn;
    if (gm_cupti_turn_take(&turn, GM_CUPTI_PATIENCE_NS)) {
        bool was_on = gm_timing_phase == GM_TIMING_ON;
        if (was_on) {
            gm_timing_concede();
            gm_cupti_stop();
        }
        gm_cupti_turn_end(&turn);
        if (was_on)
            gm_timing_explain();
    }
    errno = saved_errno;
}
