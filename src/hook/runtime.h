/* The exported runtime functions, and finding the runtime that each caller meant. */
#ifndef GM_HOOK_RUNTIME_H
#define GM_HOOK_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

struct gm_forwarder {
    const char *name;
    void *function;
};

extern const struct gm_forwarder gm_forwarders[];
extern const size_t gm_forwarder_count;

/* What code at `caller` would have reached by that name without us, or NULL. */
void *gm_runtime_function(const char *name, uintptr_t caller);

/* The same, remembered for each call site. `name` must be a literal. Keeps errno. */
void *gm_runtime_function_cached(const char *name, uintptr_t caller);

/* After a dlclose. */
void gm_runtimes_forget(void);

#endif
