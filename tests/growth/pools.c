/* Stands in for a framework's allocator: a pool that takes a new segment whenever it is full.
 * Each is given the symbol of the function that does so in the real one. */
#include <cuda.h>

#define SEGMENT ((size_t)20 << 20)

static size_t used, reserved;

#define POOL(name, symbol)                                             \
    __attribute__((noinline)) int extend_##name(void) __asm__(symbol); \
    int extend_##name(void)                                            \
    {                                                                  \
        CUdeviceptr segment;                                           \
        int result = cuMemAlloc(&segment, SEGMENT);                    \
        reserved += SEGMENT;                                           \
        return result;                                                 \
    }                                                                  \
    int take_##name(long bytes);                                       \
    int take_##name(long bytes)                                        \
    {                                                                  \
        used += (size_t)bytes;                                         \
        return used > reserved && extend_##name() != 0;                \
    }

POOL(torch,
     "_ZN3c104cuda20CUDACachingAllocator6Native22DeviceCachingAllocator6mallocEamP11CUstream_st")
POOL(cupy, "__pyx_f_4cupy_4cuda_6memory_22SingleDeviceMemoryPool__try_malloc")
POOL(onnxruntime, "_ZN11onnxruntime8BFCArena6ExtendEm")
POOL(tensorflow, "_ZN3tsl12BFCAllocator6ExtendEmm")
POOL(rmm, "_ZN3rmm2mr20pool_memory_resourceINS0_20cuda_memory_resourceEE13try_to_expandEmmNS_"
          "16cuda_stream_viewE")
