#include "cuda/loader.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#else
#error "gpumem supports x86-64 and AArch64"
#endif

/* Only libc's dlsym has a version, so this passes over every hook. */
static GM_EARLY gm_dlsym_function *libc_dlsym(void)
{
    /* Volatile, not atomic: ThreadSanitizer intercepts atomics even here. */
    static gm_dlsym_function *volatile function;
    if (!function)
        function = (gm_dlsym_function *)dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
    return function;
}

GM_EARLY gm_dlsym_function *gm_next_dlsym(void)
{
    static gm_dlsym_function *volatile next;
    if (next)
        return next;
    /* There is none after us when libc was loaded first. */
    gm_dlsym_function *found = (gm_dlsym_function *)libc_dlsym()(RTLD_NEXT, "dlsym");
    if (!found)
        dlerror();
    next = found ? found : libc_dlsym();
    return next;
}

static void *look_up_quietly(gm_dlsym_function *look_up, void *handle, const char *name)
{
    void *found = look_up(handle, name);
    if (!found)
        dlerror();
    return found;
}

void *gm_lookup(void *handle, const char *name)
{
    return look_up_quietly(libc_dlsym(), handle, name);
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

static bool is_our_code(const void *address)
{
    /* The linker puts the code between the file's header and the variables. */
    extern const char __ehdr_start[] __attribute__((visibility("hidden")));
    static char variable;
    uintptr_t place = (uintptr_t)address;
    return place >= (uintptr_t)__ehdr_start && place < (uintptr_t)&variable;
}

void *gm_driver_function(const char *symbol)
{
    void *handle = gm_driver_handle();
    void *found = handle ? look_up_quietly(gm_next_dlsym(), handle, symbol) : NULL;
    /* A tool that answers with the address of its own export gets the first of that name: ours. */
    return is_our_code(found) ? gm_lookup(handle, symbol) : found;
}

void *gm_next_function(const char *symbol)
{
    void *handle = gm_driver_handle(), *next = gm_lookup(RTLD_NEXT, symbol);
    bool is_tools_export = next && (!handle || next != gm_lookup(handle, symbol));
    return is_tools_export ? next : gm_driver_function(symbol);
}

bool gm_is_tool_code(const void *address)
{
    Dl_info library;
    return address && dladdr(address, &library) &&
           strncmp(basename(library.dli_fname), "libcuda.so", strlen("libcuda.so")) != 0;
}
