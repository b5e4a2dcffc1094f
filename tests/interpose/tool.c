/* Another preloaded tool, which prints each cuMemAlloc that it sees. It gets between the program
 * and the driver by answering dlsym and cuGetProcAddress; with EXPORTS_TOO also by exporting the
 * name, and with EXPORTS_ONLY by that alone. */
#include "interpose/interpose.h"

#include <stdint.h>

#if defined(EXPORTS_TOO) || defined(EXPORTS_ONLY)
#define WRAPPER
#else
#define WRAPPER static
#endif

void *next_function(const char *name);

WRAPPER int cuMemAlloc_v2(uint64_t *out, size_t bytes)
{
    printf("tool allocates %zu\n", bytes);
    return ((__typeof__(cuMemAlloc_v2) *)next_function(__func__))(out, bytes);
}

#ifdef EXPORTS_ONLY

void *next_function(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    return next ? next : found_in(opened("libcuda.so.1", 0), name);
}

#else

static dlsym_function *next_dlsym(void)
{
    dlsym_function *volatile next = libc_dlsym()(RTLD_NEXT, "dlsym"); /* volatile: no tail call */
    return next;
}

void *next_function(const char *name)
{
    return next_dlsym()(opened("libcuda.so.1", 0), name);
}

WRAPPER int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags,
                                void *status)
{
    __typeof__(cuGetProcAddress_v2) *next = next_function(__func__);
    int result = next(name, out, version, flags, status);
    if (result == 0 && strcmp(name, "cuMemAlloc") == 0)
        *out = cuMemAlloc_v2;
    return result;
}

/* The address of an exported function is that of its first definition, which may be the shim's. */
void *dlsym(void *handle, const char *name)
{
    if (strcmp(name, "watched_name") == 0)
        puts("tool looks up");
    void *found = next_dlsym()(handle, name);
    if (found && strcmp(name, "cuGetProcAddress_v2") == 0)
        return cuGetProcAddress_v2;
    bool answers_dlsym = !getenv("TOOL_IGNORES_DLSYM");
    return found && answers_dlsym && strcmp(name, "cuMemAlloc_v2") == 0 ? cuMemAlloc_v2 : found;
}

#endif
