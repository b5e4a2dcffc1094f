#include "cub_pool.h"

#include <cub/util_allocator.cuh>

/* Never destroyed, as the runtime may be gone by then. */
static cub::CachingDeviceAllocator &pool()
{
    static auto *allocator = new cub::CachingDeviceAllocator(/*bin_growth=*/2u);
    return *allocator;
}

cudaError_t cub_allocate(void **block, size_t bytes)
{
    return pool().DeviceAllocate(block, bytes);
}

cudaError_t cub_free(void *block)
{
    return pool().DeviceFree(block);
}
