/* Every copy function of the runtime. */
#define CUDA_ENABLE_DEPRECATED
#include "copies/buffers.h"

#include <cuda_runtime_api.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* What nvcc's output calls to announce a __device__ variable. */
void **__cudaRegisterFatBinary(void *image);
void __cudaRegisterVar(void **image, void *host, const char *unused, const char *name, int external,
                       size_t size, int constant, int global);

static cudaStream_t stream;
static cudaArray_t plane, other_plane, box;
static char pageable[BYTES], symbol[BYTES], *pinned, *device, *other, *peer;
static size_t n;

/* The name is quoted before the header's macros can add a per-thread suffix to it. */
#define CALL(name, call, direction, is_pageable, rows)     \
    do {                                                   \
        n = next_width();                                  \
        announce(name, direction, is_pageable, n *(rows)); \
        OK(call);                                          \
        OK(cudaDeviceSynchronize());                       \
    } while (0)
#define PLAIN(function, direction, is_pageable, rows, ...) \
    CALL(#function, function(__VA_ARGS__), direction, is_pageable, rows)
#define BOTH(function, direction, is_pageable, rows, ...)                 \
    CALL(#function, function(__VA_ARGS__), direction, is_pageable, rows); \
    CALL(#function "Async", function##Async(__VA_ARGS__, stream), direction, is_pageable, rows)

static void lines(void)
{
    BOTH(cudaMemcpy, "HtoD", true, 1, device, pageable, n, cudaMemcpyHostToDevice);
    BOTH(cudaMemcpy, "DtoH", false, 1, pinned, other, n, cudaMemcpyDeviceToHost);
    BOTH(cudaMemcpy, "DtoD", false, 1, other + 300, device, n, cudaMemcpyDeviceToDevice);
    BOTH(cudaMemcpy, "HtoH", true, 1, pageable + 300, pinned, n, cudaMemcpyHostToHost);
    BOTH(cudaMemcpy, "HtoD", false, 1, device + 300, pinned, n, cudaMemcpyDefault);
    BOTH(cudaMemcpy, "DtoH", true, 1, pageable + 600, device, n, cudaMemcpyDefault);
    BOTH(cudaMemcpy, "DtoD", false, 1, device + 600, other, n, cudaMemcpyDefault);
    BOTH(cudaMemcpy, "PtoP", false, 1, peer, device, n, cudaMemcpyDefault);
    BOTH(cudaMemcpy, "HtoH", false, 1, pinned + 300, pinned, n, cudaMemcpyDefault);
    BOTH(cudaMemcpyPeer, "PtoP", false, 1, other + 600, 0, peer, 1, n);
    BOTH(cudaMemcpyToSymbol, "HtoD", true, 1, symbol, pageable, n, 4, cudaMemcpyHostToDevice);
    BOTH(cudaMemcpyFromSymbol, "DtoH", false, 1, pinned + 600, symbol, n, 2, cudaMemcpyDefault);
}

static void planes(void)
{
    BOTH(cudaMemcpy2D, "HtoD", false, 3, device + 1024, WIDTH, pinned, WIDTH, n, 3,
         cudaMemcpyDefault);
    BOTH(cudaMemcpy2DToArray, "HtoD", true, 3, plane, 0, 1, pageable, WIDTH, n, 3,
         cudaMemcpyHostToDevice);
    PLAIN(cudaMemcpy2DArrayToArray, "DtoD", false, 3, other_plane, 0, 0, plane, 0, 1, n, 3,
          cudaMemcpyDeviceToDevice);
    BOTH(cudaMemcpy2DFromArray, "DtoD", false, 3, other + 1024, WIDTH, other_plane, 0, 0, n, 3,
         cudaMemcpyDefault);
    BOTH(cudaMemcpyToArray, "HtoD", false, 1, plane, 0, 0, pinned, n, cudaMemcpyHostToDevice);
    PLAIN(cudaMemcpyArrayToArray, "DtoD", false, 1, other_plane, 0, 5, plane, 0, 0, n,
          cudaMemcpyDeviceToDevice);
    BOTH(cudaMemcpyFromArray, "DtoH", true, 1, pageable + 900, other_plane, 0, 5, n,
         cudaMemcpyDeviceToHost);
}

#define ROWS(pointer)                 \
    {                                 \
        pointer, WIDTH, WIDTH, HEIGHT \
    }
#define BOX(type, ...)                     \
    &(struct type)                         \
    {                                      \
        __VA_ARGS__, .extent = { n, 3, 2 } \
    }

static void boxes(void)
{
    BOTH(cudaMemcpy3D, "HtoD", true, 6,
         BOX(cudaMemcpy3DParms, .srcPtr = ROWS(pageable), .dstArray = box,
             .kind = cudaMemcpyDefault));
    BOTH(cudaMemcpy3DPeer, "PtoP", false, 6,
         BOX(cudaMemcpy3DPeerParms, .srcArray = box, .dstPtr = ROWS(peer + 1024), .dstDevice = 1));
}

#if CUDART_VERSION >= 13000
static void batches(void)
{
    struct cudaMemcpyAttributes order = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    PLAIN(cudaMemcpyBatchAsync, "DtoH", false, 1, (void *[]){pinned + 900},
          (const void *[]){device}, &n, 1, &order, &(size_t){0}, 1, stream);
    PLAIN(cudaMemcpy3DBatchAsync, "DtoD", false, 6, 1,
          BOX(cudaMemcpy3DBatchOp, .src = {cudaMemcpyOperandTypeArray, {.array = {.array = box}}},
              .dst = {cudaMemcpyOperandTypePointer, {.ptr = {.ptr = device + 4096}}},
              .srcAccessOrder = cudaMemcpySrcAccessOrderStream),
          0, stream);
}
#endif

int main(void)
{
    static long image[4];
    __cudaRegisterVar(__cudaRegisterFatBinary(image), symbol, "symbol", "symbol", 0, BYTES, 0, 0);
    struct cudaChannelFormatDesc bytes = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
    OK(cudaSetDevice(1));
    OK(cudaMalloc((void **)&peer, BYTES));
    OK(cudaSetDevice(0));
    OK(cudaMalloc((void **)&device, BYTES));
    OK(cudaMalloc((void **)&other, BYTES));
    OK(cudaMallocHost((void **)&pinned, BYTES));
    OK(cudaMallocArray(&plane, &bytes, WIDTH, HEIGHT, 0));
    OK(cudaMallocArray(&other_plane, &bytes, WIDTH, HEIGHT, 0));
    OK(cudaMalloc3DArray(&box, &bytes, (struct cudaExtent){WIDTH, HEIGHT, DEPTH}, 0));
    OK(cudaStreamCreate(&stream));
    void *all[] = {pageable, pinned, device, other, peer};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        fill_distinctly(all[i]);

    lines();
    planes();
    boxes();
#if CUDART_VERSION >= 13000
    batches();
#endif
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        print_checksum(all[i]);
    return 0;
}
