/* Leaks whose size tells the tests which is which. */
#ifndef TESTS_STACKS_CUDA_START_H
#define TESTS_STACKS_CUDA_START_H

#include "expect.h"

#include <cuda.h>

/* Once on each thread. */
static inline void start_cuda(void)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}

__attribute__((noinline, unused)) static void leak(size_t bytes)
{
    CUdeviceptr block;
    OK(cuMemAlloc(&block, bytes));
}

#endif
