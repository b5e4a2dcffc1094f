/* A runtime that never calls a driver, as a stub or a remoting library does not. */
#include "expect.h"

#include <stdint.h>

int cudaMalloc(void **out, size_t bytes)
{
    *out = bytes < GiB ? malloc(bytes) : NULL;
    return *out ? 0 : 2;
}

int cudaFree(void *block)
{
    free(block);
    return 0;
}

int cudaMemcpy(void *to, const void *from, size_t bytes, int kind)
{
    (void)kind;
    memcpy(to, from, bytes);
    return 0;
}

int cudaGetDevice(int *device)
{
    *device = 1;
    return 0;
}

int cudaGetLastError(void)
{
    return 0;
}

/* CUDA 12 gives this nine arguments, and CUDA 13 eight. */
int cudaMemcpyBatchAsync(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                         uintptr_t f, uintptr_t g, uintptr_t h, uintptr_t i)
{
    printf("%zx %zx %zx %zx %zx %zx %zx %zx %zx\n", a, b, c, d, e, f, g, h, i);
    return 999;
}
