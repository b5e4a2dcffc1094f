/* Copies and fills. A NULL `stream` pointer asks for the blocking form. */
#include "runtime.h"
#include "sim/formats.h"

typedef enum cudaMemcpyKind copy_kind;

#define EITHER(function, stream, ...) \
    ((stream) ? cu->function##Async(__VA_ARGS__, *(stream)) : cu->function(__VA_ARGS__))

#define UNWRAP(...) __VA_ARGS__
/* Both forms of a function. The helper takes the driver table and the stream first. */
#define PAIR(name, parameters, helper, ...)                      \
    ENTRY_PTDS(name, parameters, helper(cu, NULL, __VA_ARGS__)); \
    ENTRY_PTSZ(name##Async, (UNWRAP parameters, CUstream stream), helper(cu, &stream, __VA_ARGS__))

INLINE int copy_linear(const struct driver *cu, const CUstream *stream, void *to, const void *from,
                       size_t size, copy_kind kind)
{
    if (kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if (size == 0)
        return cudaSuccess;
    switch (kind) {
    case cudaMemcpyHostToDevice:
        return EITHER(MemcpyHtoD, stream, (uintptr_t)to, from, size);
    case cudaMemcpyDeviceToHost:
        return EITHER(MemcpyDtoH, stream, to, (uintptr_t)from, size);
    case cudaMemcpyDeviceToDevice:
        return EITHER(MemcpyDtoD, stream, (uintptr_t)to, (uintptr_t)from, size);
    default:
        return EITHER(Memcpy, stream, (uintptr_t)to, (uintptr_t)from, size);
    }
}

PAIR(Memcpy, (void *to, const void *from, size_t size, copy_kind kind), copy_linear, to, from, size,
     kind);

INLINE int copy_symbol(const struct driver *cu, const CUstream *stream, const void *symbol,
                       void *other, bool to_symbol, size_t size, size_t offset, copy_kind kind)
{
    char *address;
    size_t room;
    TRY(runtime_symbol(symbol, &address, &room));
    REQUIRE(offset <= room && size <= room - offset);
    address += offset;
    return copy_linear(cu, stream, to_symbol ? address : other, to_symbol ? other : address, size,
                       kind);
}

PAIR(MemcpyToSymbol, (const void *symbol, void *from, size_t size, size_t offset, copy_kind kind),
     copy_symbol, symbol, from, true, size, offset, kind);
PAIR(MemcpyFromSymbol, (void *to, const void *symbol, size_t size, size_t offset, copy_kind kind),
     copy_symbol, symbol, to, false, size, offset, kind);

INLINE int copy_peer(const struct driver *cu, const CUstream *stream, CUdeviceptr to, int to_device,
                     CUdeviceptr from, int from_device, size_t size)
{
    CUcontext to_context, from_context;
    TRY(runtime_primary(to_device, &to_context));
    TRY(runtime_primary(from_device, &from_context));
    return EITHER(MemcpyPeer, stream, to, to_context, from, from_context, size);
}

PAIR(MemcpyPeer, (CUdeviceptr to, int to_device, CUdeviceptr from, int from_device, size_t size),
     copy_peer, to, to_device, from, from_device, size);

/* ---- Two and three dimensions ---- */

struct end {
    CUarray array;
    const void *pointer;
    size_t pitch, x, y;
};

#define ROWS(pointer, pitch) ((struct end){NULL, pointer, pitch, 0, 0})
#define ARRAY(array, x, y) ((struct end){array, NULL, 0, x, y})

INLINE CUmemorytype type_of(const void *array, copy_kind kind, bool is_source)
{
    if (array)
        return CU_MEMORYTYPE_ARRAY;
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    copy_kind mixed = is_source ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
    return kind == mixed || kind == cudaMemcpyDeviceToDevice ? CU_MEMORYTYPE_DEVICE
                                                             : CU_MEMORYTYPE_HOST;
}

INLINE int copy_2d(const struct driver *cu, const CUstream *stream, struct end to, struct end from,
                   size_t width, size_t height, copy_kind kind)
{
    if (kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    if ((!to.array && to.pitch < width) || (!from.array && from.pitch < width))
        return cudaErrorInvalidPitchValue;
    if (!width || !height)
        return cudaSuccess;
    CUDA_MEMCPY2D copy = {
        from.x,
        from.y,
        type_of(from.array, kind, true),
        from.pointer,
        (uintptr_t)from.pointer,
        from.array,
        from.pitch,
        to.x,
        to.y,
        type_of(to.array, kind, false),
        (void *)to.pointer,
        (uintptr_t)to.pointer,
        to.array,
        to.pitch,
        width,
        height,
    };
    return stream ? cu->Memcpy2DAsync(&copy, *stream) : cu->Memcpy2DUnaligned(&copy);
}

PAIR(Memcpy2D,
     (void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
      copy_kind kind),
     copy_2d, ROWS(to, to_pitch), ROWS(from, from_pitch), width, height, kind);
PAIR(Memcpy2DToArray,
     (CUarray to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height,
      copy_kind kind),
     copy_2d, ARRAY(to, x, y), ROWS(from, pitch), width, height, kind);
PAIR(Memcpy2DFromArray,
     (void *to, size_t pitch, CUarray from, size_t x, size_t y, size_t width, size_t height,
      copy_kind kind),
     copy_2d, ROWS(to, pitch), ARRAY(from, x, y), width, height, kind);
ENTRY_PTDS(Memcpy2DArrayToArray,
           (CUarray to, size_t to_x, size_t to_y, CUarray from, size_t x, size_t y, size_t width,
            size_t height, copy_kind kind),
           copy_2d(cu, NULL, ARRAY(to, to_x, to_y), ARRAY(from, x, y), width, height, kind));

/* These run on from one row into the next, as the simulated driver's arrays allow. */
PAIR(MemcpyToArray, (CUarray to, size_t x, size_t y, const void *from, size_t size, copy_kind kind),
     copy_2d, ARRAY(to, x, y), ROWS(from, size), size, 1, kind);
PAIR(MemcpyFromArray, (void *to, CUarray from, size_t x, size_t y, size_t size, copy_kind kind),
     copy_2d, ROWS(to, size), ARRAY(from, x, y), size, 1, kind);
ENTRY_PTDS(MemcpyArrayToArray,
           (CUarray to, size_t to_x, size_t to_y, CUarray from, size_t x, size_t y, size_t size,
            copy_kind kind),
           copy_2d(cu, NULL, ARRAY(to, to_x, to_y), ARRAY(from, x, y), size, 1, kind));

INLINE size_t element_bytes(cudaArray_t array)
{
    CUDA_ARRAY3D_DESCRIPTOR shape;
    if (!array || drivers->Array3DGetDescriptor(&shape, (CUarray)array))
        return 1;
    return array_element_bytes(&shape);
}

/* The plain and the peer descriptors name their fields alike. */
#define END_3D(from, end, memory_type)                                                            \
    .end##XInBytes = (from)->end##Pos.x * element_bytes((from)->end##Array),                      \
    .end##Y = (from)->end##Pos.y, .end##Z = (from)->end##Pos.z, .end##MemoryType = (memory_type), \
    .end##Host = (from)->end##Ptr.ptr, .end##Device = (uintptr_t)(from)->end##Ptr.ptr,            \
    .end##Array = (CUarray)(from)->end##Array, .end##Pitch = (from)->end##Ptr.pitch,              \
    .end##Height = (from)->end##Ptr.ysize
#define BOX_3D(from, kind)                                                                     \
    END_3D(from, src, type_of((from)->srcArray, kind, true)),                                  \
        END_3D(from, dst, type_of((from)->dstArray, kind, false)),                             \
        .WidthInBytes = (from)->extent.width *                                                 \
                        element_bytes((from)->srcArray ? (from)->srcArray : (from)->dstArray), \
        .Height = (from)->extent.height, .Depth = (from)->extent.depth

INLINE int copy_3d(const struct driver *cu, const CUstream *stream,
                   const struct cudaMemcpy3DParms *box)
{
    REQUIRE(box);
    if (box->kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    CUDA_MEMCPY3D copy = {BOX_3D(box, box->kind)};
    return EITHER(Memcpy3D, stream, &copy);
}

INLINE int copy_3d_peer(const struct driver *cu, const CUstream *stream,
                        const struct cudaMemcpy3DPeerParms *box)
{
    REQUIRE(box);
    CUDA_MEMCPY3D_PEER copy = {BOX_3D(box, cudaMemcpyDeviceToDevice)};
    TRY(runtime_primary(box->srcDevice, &copy.srcContext));
    TRY(runtime_primary(box->dstDevice, &copy.dstContext));
    return EITHER(Memcpy3DPeer, stream, &copy);
}

PAIR(Memcpy3D, (const void *box), copy_3d, box);
PAIR(Memcpy3DPeer, (const void *box), copy_3d_peer, box);

/* CUDA 13 dropped the failure index, so its callers pass one argument fewer. */
ENTRY_PTSZ(MemcpyBatchAsync,
           (void *to, void *from, void *sizes, size_t count, void *hints, void *starts,
            size_t hint_count, void *index_or_stream, CUstream stream),
           runtime_version >= 13000
               ? IF_PRESENT(cu->MemcpyBatchAsync13, to, from, sizes, count, hints, starts,
                            hint_count, index_or_stream)
               : IF_PRESENT(cu->MemcpyBatchAsync, to, from, sizes, count, hints, starts, hint_count,
                            index_or_stream, stream));
ENTRY_PTSZ(Memcpy3DBatchAsync, (size_t count, void *batch, void *third, void *fourth, void *fifth),
           runtime_version >= 13000
               ? IF_PRESENT(cu->Memcpy3DBatchAsync13, count, batch, (uintptr_t)third, fourth)
               : IF_PRESENT(cu->Memcpy3DBatchAsync, count, batch, third, (uintptr_t)fourth, fifth));

/* ---- Fills ---- */

INLINE int fill(const struct driver *cu, const CUstream *stream, CUdeviceptr to, int value,
                size_t size)
{
    return EITHER(MemsetD8, stream, to, (unsigned char)value, size);
}

INLINE int fill_3d(const struct driver *cu, const CUstream *stream, struct cudaPitchedPtr to,
                   int value, struct cudaExtent extent)
{
    for (size_t layer = 0; layer < extent.depth; layer++)
        TRY(EITHER(MemsetD2D8, stream, (uintptr_t)to.ptr + layer * to.pitch * to.ysize, to.pitch,
                   (unsigned char)value, extent.width, extent.height));
    return cudaSuccess;
}

PAIR(Memset, (CUdeviceptr to, int value, size_t size), fill, to, value, size);
PAIR(Memset2D, (void *to, size_t pitch, int value, size_t width, size_t height), fill_3d,
     (struct cudaPitchedPtr){to, pitch, width, height}, value,
     (struct cudaExtent){width, height, 1});
PAIR(Memset3D, (struct cudaPitchedPtr to, int value, struct cudaExtent extent), fill_3d, to, value,
     extent);
