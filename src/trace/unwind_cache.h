/* What is known about each return address: its frame, and the way to its caller.
 *
 * unw_backtrace keeps a cache like this one, but nothing empties it: after a dlclose it applies
 * the old module's rules to whatever is loaded in its place. */
#ifndef GM_TRACE_UNWIND_CACHE_H
#define GM_TRACE_UNWIND_CACHE_H

#include "trace/module.h"
#include "trace/stack_set.h"
#include "trace/unwind.h"

struct gm_return {
    struct gm_entry entry;
    uintptr_t pc;
    /* The first caller seen. Most calls have only one, and following this beats hashing. */
    struct gm_return *_Atomic usual_caller;
    const struct gm_frame *frame;
    struct gm_rule rule;
    uint8_t role;                /* an enum gm_module_role */
    _Atomic uint64_t generation; /* the members above held in this one */
};

struct gm_returns {
    struct gm_set set;
    /* Grows when a module is unloaded; 0 before the first capture. */
    _Atomic uint64_t generation;
    atomic_uint closing; /* calls of dlclose under way */
} __attribute__((aligned(64)));

extern struct gm_returns gm_returns;

/* Catches up with the modules loaded and unloaded since the last call. */
void gm_returns_refresh(void);

/* What is learned in this generation or later is right for the calling thread's present stack. */
static inline uint64_t gm_returns_generation(void)
{
    /* During a dlclose, another module may have taken the closed one's place already. */
    if (gm_unlikely(gm_returns.closing || !gm_returns.generation))
        gm_returns_refresh();
    return gm_returns.generation;
}

static inline bool gm_return_matches(const struct gm_entry *entry, const void *pc)
{
    return ((const struct gm_return *)entry)->pc == (uintptr_t)pc;
}

static GM_ALWAYS_INLINE struct gm_return *gm_return_find(uintptr_t pc, struct gm_return *callee,
                                                         uint64_t generation)
{
    struct gm_return *known = atomic_load_explicit(&callee->usual_caller, memory_order_acquire);
    if (gm_unlikely(!known || known->pc != pc)) {
        bool first = !known;
        known = gm_set_find(&gm_returns.set, gm_hash_word(0, pc), gm_return_matches, (void *)pc);
        if (!known)
            return NULL;
        if (first)
            atomic_store_explicit(&callee->usual_caller, known, memory_order_release);
    }
    bool valid = atomic_load_explicit(&known->generation, memory_order_acquire) >= generation;
    return gm_likely(valid) ? known : NULL;
}

/* Works out a return address. What must not be remembered is put in `scratch`: code outside every
 * module, and conclusions drawn from registers that are not `certain`. NULL on failure. */
struct gm_return *gm_return_learn(struct gm_registers frame, bool certain,
                                  struct gm_return *scratch);

void gm_returns_after_fork(void);

#endif
