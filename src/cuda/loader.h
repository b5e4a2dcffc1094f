/* Finding the real functions behind the ones that this library exports. */
#ifndef GM_CUDA_LOADER_H
#define GM_CUDA_LOADER_H

#include <stdbool.h>

/* For code that runs before the sanitizers have started, as their own calls of dlsym do. */
#define GM_EARLY __attribute__((no_sanitize_address, no_sanitize_thread, no_sanitize_undefined))

typedef void *gm_dlsym_function(void *handle, const char *name);

/* The dlsym after ours: another tool's hook, or libc's. Works before any constructor has run. */
gm_dlsym_function *gm_next_dlsym(void);

/* dlsym without any hook. A failure leaves nothing for the program's dlerror to find. */
void *gm_lookup(void *handle, const char *name);

/* The driver that the program has loaded, or NULL. It is never loaded from here, and never unloads
 * once found. */
void *gm_driver_handle(void);

/* What the driver's handle would give the program without us, and what our wrapper is to call.
 * Either may be another preloaded tool's; neither is ever ours. */
void *gm_driver_function(const char *symbol);
void *gm_next_function(const char *symbol);

/* Whether a function lies outside the driver. Takes the loader's lock. */
bool gm_is_tool_code(const void *address);

#endif
