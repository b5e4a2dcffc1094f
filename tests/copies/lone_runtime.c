/* A runtime that has no driver beneath it, so that no driver hook sees its calls. */
#include <stdlib.h>
#include <string.h>

int allocate(void **out, size_t bytes) __asm__("cudaMalloc");
int allocate_pinned(void **out, size_t bytes) __asm__("cudaMallocHost");
int copy(void *to, const void *from, size_t bytes, int kind) __asm__("cudaMemcpy");
int get_version(int *version) __asm__("cudaRuntimeGetVersion");

int allocate(void **out, size_t bytes)
{
    *out = calloc(1, bytes);
    return !*out;
}

int allocate_pinned(void **out, size_t bytes)
{
    *out = calloc(1, bytes);
    return !*out;
}

int copy(void *to, const void *from, size_t bytes, int kind)
{
    (void)kind;
    memcpy(to, from, bytes);
    return 0;
}

int get_version(int *version)
{
    *version = 13000;
    return 0;
}
