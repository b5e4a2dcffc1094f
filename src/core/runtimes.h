/* Finding the runtime that each caller meant. A process may hold several, and RTLD_NEXT cannot see
 * one that a plugin loaded. */
#ifndef GM_CORE_RUNTIMES_H
#define GM_CORE_RUNTIMES_H

#include <stdint.h>

/* What code at `caller` would have reached by that name without us, or NULL. */
void *gm_runtime_function(const char *name, uintptr_t caller);

/* The same, remembered for each call site. `name` must be a literal. Keeps errno. */
void *gm_runtime_function_cached(const char *name, uintptr_t caller);

/* What the library that holds `function` exports under that name, or NULL. */
void *gm_runtime_sibling(const void *function, const char *name);

/* After a dlclose. */
void gm_runtimes_forget(void);

#endif
