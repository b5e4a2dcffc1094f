/* The tests compile this in many ways. INNER names its hidden function, and PADDING sets the size
 * of that function's frame without moving any code. */
#include <stddef.h>

#ifndef INNER
#define INNER plugin_inner
#endif
#ifndef PADDING
#define PADDING 1000
#endif

typedef void allocator(size_t bytes);

static void INNER(allocator *allocate, size_t bytes);

#ifdef __cplusplus
extern "C"
#endif
    void
    plugin_run(allocator *allocate, size_t bytes)
{
    INNER(allocate, bytes); /* calls inner */
    __asm__ volatile("");
}

static inline __attribute__((always_inline)) void inlined(allocator *allocate, size_t bytes)
{
    allocate(bytes); /* calls host */
}

__attribute__((noinline)) static void INNER(allocator *allocate, size_t bytes)
{
    char padding[PADDING];
    __asm__ volatile("" : : "r"(padding) : "memory");
    inlined(allocate, bytes); /* calls inlined */
    __asm__ volatile("" : : "r"(padding) : "memory");
}
