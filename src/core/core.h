/* The way into and out of the library, and the state that all of src/core shares.
 *
 * In src/core, a function marked "Locked" is called with the ledger's lock and returns with it.
 * "Relocks" is the same, but it lets go of the lock on the way. The others take it themselves. */
#ifndef GM_CORE_CORE_H
#define GM_CORE_CORE_H

#include "base/log.h"
#include "base/options.h"
#include "core/timing.h"
#include "cuda/driver.h"
#include "pool/pool.h"
#include "trace/counting.h"

#include <errno.h>

struct gm_thread {
    bool inside;         /* in the library, so that a hook reached from here only forwards */
    bool reached_driver; /* a driver hook has run since a runtime forwarder cleared this */
    bool has_failure;    /* an allocation failed, and it has not yet recovered */
    bool unpooled;       /* the C API wants a block that never comes from or goes to a cache */
    bool has_fallback;   /* the C API has another kind to try, so a failure is not announced */
    uint8_t pushed_class;
    uint32_t number; /* 0 until it first allocates */
    int saved_errno;
    const char *api;    /* the outer call that the driver's call is made for, if known */
    const char *region; /* set by the C API; never freed, and one address for each name */
};

extern GM_THREAD_LOCAL struct gm_thread gm_thread;

/* Under the ledger's lock. */
struct gm_core {
    struct gm_context *contexts; /* the living ones */
    bool pooling;
    bool ever_captured;
    unsigned captures;    /* open now, in any thread */
    unsigned gate_users;  /* calls of ours under way that would end a capture */
    atomic_uint arriving; /* allocations that the driver may have made, and that are not recorded */
    uint64_t next_expiry_ns;
    uint64_t promised[GM_MOST_DEVICES]; /* to driver calls under way, against the device limit */
};

extern struct gm_core gm_core;
extern atomic_bool gm_started;

/* Reads the options, once. It makes no thread and no file. False in a later copy of the library. */
bool gm_start(void);
/* From here on the process gets a report. For the first allocation or copy; no lock may be held. */
void gm_activate(void);
bool gm_is_active(void);
void gm_finish_call(void);

/* False if this thread is in the library already, or this is a later copy. Else gm_leave is due. */
static inline bool gm_enter(void)
{
    if (gm_unlikely(gm_thread.inside))
        return false;
    gm_thread.inside = true;
    gm_thread.saved_errno = errno;
    if (gm_unlikely(!atomic_load_explicit(&gm_started, memory_order_acquire)) && !gm_start()) {
        gm_thread.inside = false;
        return false;
    }
    return true;
}

static inline void gm_leave(void)
{
    if (gm_unlikely(atomic_load_explicit(&gm_log_pending, memory_order_relaxed) ||
                    atomic_load_explicit(&gm_timing_due, memory_order_relaxed) ||
                    gm_is_recording()))
        gm_finish_call();
    errno = gm_thread.saved_errno;
    gm_thread.inside = false;
}

static inline void gm_core_lock(void)
{
    gm_lock(&gm_ledger.lock);
}

static inline void gm_core_unlock(void)
{
    gm_unlock(&gm_ledger.lock);
}

/* Relocks. One short sleep, for the rare waits on another thread: while (busy) gm_core_pause(). */
void gm_core_pause(void);

/* For the library's constructor. */
void gm_loaded(void);

#endif
