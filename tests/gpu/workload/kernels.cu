#include "kernels.h"

/* Few enough to be resident all at once, so that a delay is paid once. */
static const unsigned BLOCKS = 16, THREADS = 256;
static const long long CYCLES_PER_US = 1500;

static __global__ void fill(uint32_t *words, size_t count, uint32_t first, long long delay_cycles)
{
    for (long long start = clock64(); clock64() - start < delay_cycles;) {
    }
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += BLOCKS * THREADS)
        words[i] = first + (uint32_t)i;
}

static __global__ void add(uint32_t *words, size_t count, uint32_t amount)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += BLOCKS * THREADS)
        words[i] += amount;
}

static __global__ void nothing()
{
}

cudaError_t launch_fill(cudaStream_t stream, uint32_t *words, size_t count, uint32_t first,
                        unsigned delay_us)
{
    fill<<<BLOCKS, THREADS, 0, stream>>>(words, count, first, delay_us * CYCLES_PER_US);
    return cudaGetLastError();
}

cudaError_t launch_add(cudaStream_t stream, uint32_t *words, size_t count, uint32_t amount)
{
    add<<<BLOCKS, THREADS, 0, stream>>>(words, count, amount);
    return cudaGetLastError();
}

cudaError_t launch_nothing(cudaStream_t stream)
{
    nothing<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
}
