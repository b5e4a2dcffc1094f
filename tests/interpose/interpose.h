#ifndef TESTS_INTERPOSE_H
#define TESTS_INTERPOSE_H

#include "expect.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

typedef void *dlsym_function(void *handle, const char *name);

/* libc's own, past every hook. */
static inline dlsym_function *libc_dlsym(void)
{
    return (dlsym_function *)dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
}

static inline bool is_in(const void *address, const char *library)
{
    Dl_info info;
    return dladdr(address, &info) && strstr(info.dli_fname, library);
}

static inline bool is_loaded(const char *library)
{
    return dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
}

static inline bool under_shim(void)
{
    return is_loaded("libgpumem.so.0");
}

static inline void *opened(const char *library, int flags)
{
    void *handle = dlopen(library, RTLD_NOW | flags);
    if (!handle)
        fprintf(stderr, "%s\n", dlerror());
    EXPECT(handle);
    return handle;
}

static inline void *found_in(void *handle, const char *name)
{
    void *function = dlsym(handle, name);
    EXPECT(function);
    return function;
}

/* Calls a function from a library that the program is not linked with. */
#define CALL_IN(handle, function, ...) \
    ((__typeof__(function) *)found_in(handle, QUOTED(function)))(__VA_ARGS__)
#define QUOTED(name) #name

static inline void expect_dlerror_about(const char *name)
{
    const char *message = dlerror();
    EXPECT(message && strstr(message, name));
}

static inline pthread_t started(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, argument));
    return thread;
}

static inline void *joined(pthread_t thread)
{
    void *result;
    OK(pthread_join(thread, &result));
    return result;
}

static inline int status_of(pid_t child)
{
    int status;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    return status;
}

static inline void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(2000);
}

#endif
