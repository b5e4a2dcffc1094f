/* A retry below the runtime leaves it no error to remember. Expects a device of 1 GiB. */
#include "hazards.h"

#include <cuda_runtime_api.h>

#define MOST (600 * MiB)

#define SUCCEEDS_IN_A_FULL_CACHE(call)   \
    do {                                 \
        OK(cudaMalloc(&block, MOST));    \
        OK(cudaFree(block));             \
        EXPECT_KEPT((CUdeviceptr)block); \
        keep_the_device_busy();          \
        OK(call);                        \
        OK(cudaGetLastError());          \
    } while (0)

/* With the device busy, a miss leaves the cache alone until the driver has refused. */
static void keep_the_device_busy(void)
{
    OK(gpusim_launch(NULL, &(struct gpusim_kernel){.ns = GPUSIM_SECOND}));
}

static void a_retry_leaves_no_error(void)
{
    void *block;
    size_t pitch;
    SUCCEEDS_IN_A_FULL_CACHE(cudaMalloc(&block, MOST + LARGE));
    OK(cudaDeviceReset());
    SUCCEEDS_IN_A_FULL_CACHE(cudaMallocPitch(&block, &pitch, MiB, MOST / MiB));
    OK(cudaDeviceReset());
    SUCCEEDS_IN_A_FULL_CACHE(cudaMallocAsync(&block, MOST, NULL));
    EXPECT_EQ(gpusim_stats().out_of_memory, under_shim() ? 3 : 0);
    EXPECT_EQ(cudaMalloc(&block, MOST), cudaErrorMemoryAllocation);
    EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
}

SCENARIO_MAIN(SCENARIO(a_retry_leaves_no_error))
