/* For the test programs that also use the simulated driver. */
#ifndef TESTS_API_SIMULATED_H
#define TESTS_API_SIMULATED_H

#include "api/common.h"
#include "sim/gpusim.h"

static inline CUcontext use_primary(int device)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

static inline CUcontext current_context(void)
{
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

static inline CUstream make_stream(int device)
{
    CUstream stream;
    use_primary(device);
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cuCtxSetCurrent(NULL));
    return stream;
}

/* Nothing after this runs on the stream until gpusim_signal(gate). Then `target` is overwritten. */
static inline void hold_stream(CUstream stream, const int *gate, gpumem_span target,
                               unsigned char value)
{
    OK(gpusim_launch(stream, &(struct gpusim_kernel){.waits_for = gate,
                                                     .target = (uintptr_t)target.pointer,
                                                     .bytes = target.size,
                                                     .value = value}));
}

#endif
