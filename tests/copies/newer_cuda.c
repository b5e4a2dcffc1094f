/* The copy functions that CUDA 13.2 adds to the driver and the runtime, made of older ones. They
 * are exported by label, to keep clear of whatever the headers declare. */
#include <cuda.h>

#define PLAIN_COPY(name)                                                                          \
    CUresult new_##name(CUdeviceptr, CUdeviceptr, size_t, void *, CUstream) __asm__(#name);       \
    CUresult new_##name(CUdeviceptr to, CUdeviceptr from, size_t bytes, void *hints, CUstream in) \
    {                                                                                             \
        return hints ? cuMemcpyAsync(to, from, bytes, in) : CUDA_ERROR_INVALID_VALUE;             \
    }

#define BOX_COPY(name)                                                        \
    CUresult new_##name(void *, unsigned long long, CUstream) __asm__(#name); \
    CUresult new_##name(void *plan, unsigned long long flags, CUstream in)    \
    {                                                                         \
        return copy_boxes(1, plan, flags, in);                                \
    }

CUresult copy_boxes(size_t, void *, unsigned long long,
                    CUstream) __asm__("cuMemcpy3DBatchAsync_v2");

PLAIN_COPY(cuMemcpyWithAttributesAsync)
PLAIN_COPY(cuMemcpyWithAttributesAsync_ptsz)
PLAIN_COPY(cudaMemcpyWithAttributesAsync)
PLAIN_COPY(cudaMemcpyWithAttributesAsync_ptsz)
BOX_COPY(cuMemcpy3DWithAttributesAsync)
BOX_COPY(cuMemcpy3DWithAttributesAsync_ptsz)
BOX_COPY(cudaMemcpy3DWithAttributesAsync)
BOX_COPY(cudaMemcpy3DWithAttributesAsync_ptsz)

/* By this a runtime is known. */
int cudaRuntimeGetVersion(int *version);
int cudaRuntimeGetVersion(int *version)
{
    *version = 13020;
    return 0;
}
