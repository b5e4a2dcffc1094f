/* A plugin, linked in turn with each runtime. */
#include <stddef.h>

int cudaMalloc(void **out, size_t bytes);
int cudaGetLastError(void);

int plugin_malloc(void **out, size_t bytes)
{
    volatile int result = cudaMalloc(out, bytes); /* volatile: no tail call */
    return result;
}

int plugin_malloc_by_tail_call(void **out, size_t bytes)
{
    return cudaMalloc(out, bytes);
}

/* The shim does not export this, so it tells of the plugin's own runtime. */
int plugin_last_error(void)
{
    return cudaGetLastError();
}
