/* What the programs here share. */
#ifndef GROWTH_H
#define GROWTH_H

#include "expect.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

/* A function that the tests look for by name in a stack. */
#if __has_attribute(noipa)
#define NAMED __attribute__((noipa))
#else
#define NAMED __attribute__((noinline))
#endif

/* A macro, so that the site is the line that uses it. */
#define take(bytes)                      \
    ({                                   \
        void *taken;                     \
        OK(cudaMalloc(&taken, (bytes))); \
        taken;                           \
    })

static inline void use_scratch(int times)
{
    for (volatile int i = 0; i < times; i++)
        OK(cudaFree(take(256 * KiB)));
}

static inline void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(2000);
}

static inline void idle_until_killed(void)
{
    for (;;)
        pause();
}

/* A number from the environment. */
static inline long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

#endif
