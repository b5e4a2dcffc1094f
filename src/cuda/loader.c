#include "cuda/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#else
#error "gpumem supports x86-64 and AArch64"
#endif

GM_EARLY gm_dlsym_function *gm_next_dlsym(void)
{
    /* Volatile, not atomic: ThreadSanitizer intercepts atomics even here. */
    static gm_dlsym_function *volatile next;
    if (next)
        return next;
    /* Only libc's dlsym has a version, so this passes over every hook; RTLD_NEXT then finds the
     * first one after us. There is none after us when libc was loaded first. */
    gm_dlsym_function *from_libc = (gm_dlsym_function *)dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
    gm_dlsym_function *found = (gm_dlsym_function *)from_libc(RTLD_NEXT, "dlsym");
    if (!found)
        dlerror();
    next = found ? found : from_libc;
    return next;
}

void *gm_lookup(void *handle, const char *name)
{
    void *found = gm_next_dlsym()(handle, name);
    if (!found)
        dlerror();
    return found;
}

void *gm_driver_handle(void)
{
    static _Atomic(void *) handle;
    if (!handle) {
        void *found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        if (found)
            handle = found;
        else
            dlerror();
    }
    return handle;
}

void *gm_driver_function(const char *symbol)
{
    void *handle = gm_driver_handle();
    return handle ? gm_lookup(handle, symbol) : NULL;
}

void *gm_next_function(const char *symbol)
{
    void *next = gm_lookup(RTLD_NEXT, symbol);
    return next ? next : gm_driver_function(symbol);
}
