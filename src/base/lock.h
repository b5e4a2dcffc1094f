/* A lock for very short sections. It spins briefly, then sleeps: a pure spinlock would burn whole
 * time slices on an oversubscribed host. All zeros is unlocked. */
#ifndef GM_BASE_LOCK_H
#define GM_BASE_LOCK_H

#include "base/compiler.h"

#include <stdatomic.h>

enum {
    GM_UNLOCKED,
    GM_LOCKED,
    GM_LOCKED_WITH_SLEEPERS
};

struct gm_lock {
    atomic_uint state;
};

void gm_lock_contended(struct gm_lock *lock);

/* Sleeps while *word equals `value`, for at most `timeout_ns` unless that is 0. May wake early. */
void gm_sleep_on(atomic_uint *word, unsigned value, uint64_t timeout_ns);
void gm_sleep(uint64_t ns);
void gm_wake(atomic_uint *word, int sleepers);

static inline void gm_lock(struct gm_lock *lock)
{
    unsigned expected = GM_UNLOCKED;
    if (gm_unlikely(!atomic_compare_exchange_strong_explicit(
            &lock->state, &expected, GM_LOCKED, memory_order_acquire, memory_order_relaxed)))
        gm_lock_contended(lock);
}

static inline void gm_unlock(struct gm_lock *lock)
{
    if (gm_unlikely(atomic_exchange_explicit(&lock->state, GM_UNLOCKED, memory_order_release) ==
                    GM_LOCKED_WITH_SLEEPERS))
        gm_wake(&lock->state, 1);
}

#endif
