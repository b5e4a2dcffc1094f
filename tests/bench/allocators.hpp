// The ways of allocating that the benchmarks compare.
#ifndef BENCH_ALLOCATORS_HPP
#define BENCH_ALLOCATORS_HPP

#include "expect.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cub/util_allocator.cuh>

// What a program with nvcc's static runtime does, and so what the shim's hooks see.
struct Driver {
    void *allocate(size_t bytes)
    {
        CUdeviceptr address;
        OK(cuMemAlloc(&address, bytes));
        return reinterpret_cast<void *>(address);
    }
    void release(void *block)
    {
        OK(cuMemFree(reinterpret_cast<CUdeviceptr>(block)));
    }
};

// Growth 2 and no cache limit, the setting that comes closest to gpumem's pool.
struct Cub {
    cub::CachingDeviceAllocator pool{2, 9, cub::CachingDeviceAllocator::INVALID_BIN,
                                     cub::CachingDeviceAllocator::INVALID_SIZE, true};
    void *allocate(size_t bytes)
    {
        void *block;
        OK(pool.DeviceAllocate(&block, bytes));
        return block;
    }
    void release(void *block)
    {
        OK(pool.DeviceFree(block));
    }
};

#endif
