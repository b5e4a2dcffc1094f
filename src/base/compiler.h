#ifndef GM_BASE_COMPILER_H
#define GM_BASE_COMPILER_H

#include <stdint.h>

#define GM_EXPORT __attribute__((visibility("default")))
#define GM_COLD __attribute__((cold, noinline))
#define GM_ALWAYS_INLINE inline __attribute__((always_inline))
#define GM_PRINTF(text, first) __attribute__((format(printf, text, first)))
/* The other models call into the loader, which may allocate or lock. Keep these variables small:
 * a dlopen of the library takes them from a reserve of a few hundred bytes. */
#define GM_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define gm_likely(x) __builtin_expect(!!(x), 1)
#define gm_unlikely(x) __builtin_expect(!!(x), 0)

#define GM_COUNT(array) (sizeof(array) / sizeof *(array))
#define GM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GM_KIB ((uint64_t)1 << 10)
#define GM_MIB ((uint64_t)1 << 20)

/* a - b, stopping at 0. */
static inline uint64_t gm_less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

#endif
