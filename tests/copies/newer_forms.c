/* Calls the functions of newer_cuda.c. */
#include "copies/buffers.h"
#include "sim/checks/common.h"

#if CUDA_VERSION >= 12080
#define PLAIN_COPY(name, suffix)                                            \
    CUresult call_##name##suffix(CUdeviceptr, const void *, size_t, void *, \
                                 CUstream) __asm__(#name #suffix);          \
    size = next_width();                                                    \
    announce(#name, "HtoD", true, size);                                    \
    OK(call_##name##suffix(device, pageable, size, &hints, stream))

#define BOX_COPY(name, suffix)                                                                 \
    CUresult call_##name##suffix(void *, unsigned long long, CUstream) __asm__(#name #suffix); \
    plan.extent.width = next_width();                                                          \
    announce(#name, "DtoH", true, plan.extent.width * 6);                                      \
    OK(call_##name##suffix(&plan, 0, stream))

int main(void)
{
    static char pageable[BYTES];
    use_device(0);
    CUdeviceptr device = allocated(BYTES);
    CUstream stream = independent_stream();
    CUmemcpyAttributes hints = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUDA_MEMCPY3D_BATCH_OP plan = {
        .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = device}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = (uintptr_t)pageable + 1024}}},
        .extent = {0, 3, 2},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t size;
    fill_distinctly(pageable);
    PLAIN_COPY(cuMemcpyWithAttributesAsync, );
    PLAIN_COPY(cuMemcpyWithAttributesAsync, _ptsz);
    PLAIN_COPY(cudaMemcpyWithAttributesAsync, );
    PLAIN_COPY(cudaMemcpyWithAttributesAsync, _ptsz);
    BOX_COPY(cuMemcpy3DWithAttributesAsync, );
    BOX_COPY(cuMemcpy3DWithAttributesAsync, _ptsz);
    BOX_COPY(cudaMemcpy3DWithAttributesAsync, );
    BOX_COPY(cudaMemcpy3DWithAttributesAsync, _ptsz);
    print_checksum(pageable);
    return 0;
}
#else
int main(void)
{
    return 77; /* these headers cannot describe the copies */
}
#endif
