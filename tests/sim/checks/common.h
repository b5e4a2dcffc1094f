#ifndef SIM_CHECKS_COMMON_H
#define SIM_CHECKS_COMMON_H

#include "expect.h"
#include "sim/gpusim.h"

#include <pthread.h>

static inline CUcontext use_device(CUdevice device)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

static inline CUdeviceptr allocated(size_t bytes)
{
    CUdeviceptr block;
    OK(cuMemAlloc(&block, bytes));
    return block;
}

static inline CUstream independent_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static inline unsigned char byte_at(CUdeviceptr address)
{
    return *(unsigned char *)address;
}

static inline void write_slowly(CUstream stream, CUdeviceptr target, unsigned char value)
{
    struct gpusim_kernel kernel = {
        .ns = GPUSIM_SECOND, .target = target, .bytes = 1, .value = value};
    OK(gpusim_launch(stream, &kernel));
}

#endif
