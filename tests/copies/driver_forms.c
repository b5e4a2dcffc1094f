/* Every copy function of the driver, once for each way that it can go. */
#include "copies/buffers.h"
#include "sim/checks/common.h"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define LOOKUP_FLAGS CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
#else
#define LOOKUP_FLAGS CU_GET_PROC_ADDRESS_LEGACY_STREAM
#endif

static CUcontext here, there;
static CUstream stream;
static CUdeviceptr device, other, peer;
static CUarray row, other_row, plane, box;
static char pageable[BYTES], registered[BYTES], *pinned;
static size_t n;

/* The waits keep the two streams from racing, so that the checksums are the same each time. */
#define COPY(function, direction, is_pageable, rows, ...)       \
    do {                                                        \
        n = next_width();                                       \
        announce(#function, direction, is_pageable, n *(rows)); \
        OK(function(__VA_ARGS__));                              \
        OK(cuCtxSynchronize());                                 \
    } while (0)

static CUdeviceptr address(const void *pointer)
{
    return (uintptr_t)pointer;
}

static void lines(void)
{
    COPY(cuMemcpyHtoD, "HtoD", true, 1, device, pageable, n);
    COPY(cuMemcpyHtoD, "HtoD", false, 1, device + 300, pinned + 7, n);
    COPY(cuMemcpyHtoD, "HtoD", false, 1, device + 600, registered + 7, n);
    COPY(cuMemcpyHtoDAsync, "HtoD", true, 1, other, pageable, n, stream);
    COPY(cuMemcpyHtoDAsync, "HtoD", false, 1, other + 300, pinned, n, NULL);
    COPY(cuMemcpyDtoH, "DtoH", true, 1, pageable + 300, other, n);
    COPY(cuMemcpyDtoH, "DtoH", false, 1, pinned + 300, device, n);
    COPY(cuMemcpyDtoHAsync, "DtoH", true, 1, pageable + 600, device, n, stream);
    COPY(cuMemcpyDtoHAsync, "DtoH", false, 1, pinned + 600, other, n, stream);
    COPY(cuMemcpyDtoD, "DtoD", false, 1, other + 600, device, n);
    COPY(cuMemcpyDtoD, "PtoP", false, 1, peer, device, n);
    COPY(cuMemcpyDtoDAsync, "DtoD", false, 1, device + 900, other, n, stream);
    COPY(cuMemcpyPeer, "PtoP", false, 1, peer + 300, there, device, here, n);
    COPY(cuMemcpyPeer, "DtoD", false, 1, other + 900, here, device, here, n);
    COPY(cuMemcpyPeerAsync, "PtoP", false, 1, device + 1200, here, peer, there, n, stream);
}

static void by_pointers(void)
{
    COPY(cuMemcpy, "HtoD", true, 1, device + 1500, address(pageable), n);
    COPY(cuMemcpy, "HtoD", false, 1, device + 1800, address(pinned), n);
    COPY(cuMemcpy, "DtoH", true, 1, address(pageable + 900), device + 1, n);
    COPY(cuMemcpy, "DtoH", false, 1, address(pinned + 900), device + 2, n);
    COPY(cuMemcpy, "DtoD", false, 1, other + 1200, device + 3, n);
    COPY(cuMemcpy, "PtoP", false, 1, peer + 600, device + 4, n);
    COPY(cuMemcpy, "HtoH", true, 1, address(pinned + 1200), address(pageable), n);
    COPY(cuMemcpy, "HtoH", false, 1, address(registered), address(pinned), n);
    COPY(cuMemcpyAsync, "HtoD", true, 1, other + 1500, address(pageable), n, stream);
    COPY(cuMemcpyAsync, "PtoP", false, 1, other + 1800, peer, n, NULL);
}

static void arrays(void)
{
    COPY(cuMemcpyHtoA, "HtoD", true, 1, row, 0, pageable, n);
    COPY(cuMemcpyHtoAAsync, "HtoD", false, 1, row, 300, pinned, n, stream);
    COPY(cuMemcpyDtoA, "DtoD", false, 1, row, 600, device, n);
    COPY(cuMemcpyAtoA, "DtoD", false, 1, other_row, 1, row, 2, n);
    COPY(cuMemcpyAtoH, "DtoH", true, 1, pageable + 1200, other_row, 3, n);
    COPY(cuMemcpyAtoHAsync, "DtoH", false, 1, pinned + 1500, row, 300, n, stream);
    COPY(cuMemcpyAtoD, "DtoD", false, 1, device + 2100, row, 600, n);
}

#define FROM(type, field, value) \
    .srcMemoryType = CU_MEMORYTYPE_##type, .src##field = (value), .srcPitch = WIDTH
#define TO(type, field, value) \
    .dstMemoryType = CU_MEMORYTYPE_##type, .dst##field = (value), .dstPitch = WIDTH
#define PLANE(...)                                  \
    &(CUDA_MEMCPY2D)                                \
    {                                               \
        __VA_ARGS__, .WidthInBytes = n, .Height = 3 \
    }
#define BOX(type, ...)                                                                         \
    &(type)                                                                                    \
    {                                                                                          \
        __VA_ARGS__, .srcHeight = HEIGHT, .dstHeight = HEIGHT, .WidthInBytes = n, .Height = 3, \
                     .Depth = 2                                                                \
    }

static void planes_and_boxes(void)
{
    COPY(cuMemcpy2D, "HtoD", true, 3, PLANE(FROM(HOST, Host, pageable), TO(ARRAY, Array, plane)));
    COPY(cuMemcpy2DUnaligned, "DtoD", false, 3,
         PLANE(FROM(ARRAY, Array, plane), TO(DEVICE, Device, other + 4096)));
    COPY(cuMemcpy2DAsync, "DtoH", false, 3,
         PLANE(FROM(UNIFIED, Device, device), TO(UNIFIED, Device, address(pinned + 4096))), stream);
    COPY(cuMemcpy3D, "HtoD", false, 6,
         BOX(CUDA_MEMCPY3D, FROM(HOST, Host, pinned), TO(ARRAY, Array, box)));
    COPY(cuMemcpy3DAsync, "DtoH", true, 6,
         BOX(CUDA_MEMCPY3D, FROM(ARRAY, Array, box), TO(HOST, Host, pageable + 4096)), stream);
    COPY(cuMemcpy3DPeer, "PtoP", false, 6,
         BOX(CUDA_MEMCPY3D_PEER, FROM(ARRAY, Array, box), .srcContext = here,
             TO(DEVICE, Device, peer + 4096), .dstContext = there));
    COPY(cuMemcpy3DPeerAsync, "PtoP", false, 6,
         BOX(CUDA_MEMCPY3D_PEER, FROM(DEVICE, Device, peer), .srcContext = there,
             TO(DEVICE, Device, device + 4096), .dstContext = here),
         stream);
}

#if CUDA_VERSION >= 12080
/* The header offers only one version of each, so these go by look-up. */
static void batches(int version)
{
    CUresult (*cuMemcpyBatch)(void *, void *, void *, size_t, void *, void *, size_t, void *,
                              void *);
    CUresult (*cuMemcpy3DBatch)(size_t, void *, void *, void *, void *);
    OK(cuGetProcAddress("cuMemcpyBatchAsync", (void **)&cuMemcpyBatch, version, LOOKUP_FLAGS,
                        NULL));
    OK(cuGetProcAddress("cuMemcpy3DBatchAsync", (void **)&cuMemcpy3DBatch, version, LOOKUP_FLAGS,
                        NULL));
    size_t failed, start = 0;
    bool is_old = version < 13000;

    size_t sizes[] = {next_width(), next_width(), next_width()};
    CUdeviceptr to[] = {device + 7000, address(pinned + 7000), other + 7000};
    CUdeviceptr from[] = {address(pageable), device, address(pinned)};
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    announce("cuMemcpyBatchAsync", "HtoD", true, sizes[0]);
    announce("cuMemcpyBatchAsync", "DtoH", false, sizes[1]);
    announce("cuMemcpyBatchAsync", "HtoD", false, sizes[2]);
    OK(cuMemcpyBatch(to, from, sizes, 3, &order, &start, 1, is_old ? (void *)&failed : stream,
                     stream));

    CUDA_MEMCPY3D_BATCH_OP plan = {
        .src = {CU_MEMCPY_OPERAND_TYPE_ARRAY, {.array = {.array = box}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = other + 2100}}},
        .extent = {(size_t)version / 1000, 3, 2},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    announce("cuMemcpy3DBatchAsync", "DtoD", false, plan.extent.width * sizeof(float) * 6);
    OK(is_old ? cuMemcpy3DBatch(1, &plan, &failed, NULL, stream)
              : cuMemcpy3DBatch(1, &plan, NULL, stream, NULL));
    OK(cuCtxSynchronize());
}
#endif

static CUarray array_of(size_t width, size_t height, size_t depth)
{
    CUarray array;
    CUDA_ARRAY3D_DESCRIPTOR shape = {width / sizeof(float), height, depth,
                                     CU_AD_FORMAT_FLOAT,    1,      0};
    OK(cuArray3DCreate(&array, &shape));
    return array;
}

int main(void)
{
    there = use_device(1);
    peer = allocated(BYTES);
    here = use_device(0);
    device = allocated(BYTES);
    other = allocated(BYTES);
    stream = independent_stream();
    OK(cuMemAllocHost((void **)&pinned, BYTES));
    OK(cuMemHostRegister(registered, BYTES, 0));
    row = array_of(BYTES, 0, 0);
    other_row = array_of(BYTES, 0, 0);
    plane = array_of(WIDTH, HEIGHT, 0);
    box = array_of(WIDTH, HEIGHT, DEPTH);
    void *all[] = {pageable, registered, pinned, (void *)device, (void *)other, (void *)peer};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        fill_distinctly(all[i]);

    lines();
    by_pointers();
    arrays();
    planes_and_boxes();
#if CUDA_VERSION >= 12080
    batches(12080);
    batches(13000);
#endif
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        print_checksum(all[i]);
    return 0;
}
