/* The many forms of cuMemcpy and cuMemset, each put as a box. */
#include "copy.h"

static struct place anywhere(CUdeviceptr address)
{
    return (struct place){.type = CU_MEMORYTYPE_UNIFIED, .address = address};
}

static struct place on_device(CUdeviceptr address)
{
    return (struct place){.type = CU_MEMORYTYPE_DEVICE, .address = address};
}

static struct place on_host(const void *pointer)
{
    return (struct place){.type = CU_MEMORYTYPE_HOST, .address = (uintptr_t)pointer};
}

static struct place in_array(CUarray array, size_t offset)
{
    return (struct place){.type = CU_MEMORYTYPE_ARRAY, .array = array, .x = offset};
}

static struct extent line(size_t size)
{
    return (struct extent){size, 1, 1};
}

#define UNWRAP(...) __VA_ARGS__

/* A copy of `size` bytes in a row: the blocking form, and the form that takes a stream. */
#define LINEAR(name, suffix, version, places, to, from)                      \
    ENTRY_PTDS(name, suffix, version, CONTEXT, (UNWRAP places, size_t size), \
               copy_box(to, from, line(size), NULL, BLOCKING))
#define LINEAR_PAIR(name, suffix, version, places, to, from)                                      \
    LINEAR(name, suffix, version, places, to, from);                                              \
    ENTRY_PTSZ(name##Async, suffix, version, INIT, (UNWRAP places, size_t size, CUstream stream), \
               copy_box(to, from, line(size), stream, QUEUED))

LINEAR_PAIR(Memcpy, , 4000, (CUdeviceptr to, CUdeviceptr from), anywhere(to), anywhere(from));
LINEAR_PAIR(MemcpyPeer, , 4000,
            (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context),
            on_device(to), on_device(from));
LINEAR_PAIR(MemcpyHtoD, _v2, 3020, (CUdeviceptr to, const void *from), on_device(to),
            on_host(from));
LINEAR_PAIR(MemcpyDtoH, _v2, 3020, (void *to, CUdeviceptr from), on_host(to), on_device(from));
LINEAR_PAIR(MemcpyDtoD, _v2, 3020, (CUdeviceptr to, CUdeviceptr from), on_device(to),
            on_device(from));
LINEAR_PAIR(MemcpyHtoA, _v2, 3020, (CUarray to, size_t offset, const void *from),
            in_array(to, offset), on_host(from));
LINEAR_PAIR(MemcpyAtoH, _v2, 3020, (void *to, CUarray from, size_t offset), on_host(to),
            in_array(from, offset));
LINEAR(MemcpyDtoA, _v2, 3020, (CUarray to, size_t offset, CUdeviceptr from), in_array(to, offset),
       on_device(from));
LINEAR(MemcpyAtoD, _v2, 3020, (CUdeviceptr to, CUarray from, size_t offset), on_device(to),
       in_array(from, offset));
LINEAR(MemcpyAtoA, _v2, 3020, (CUarray to, size_t to_offset, CUarray from, size_t from_offset),
       in_array(to, to_offset), in_array(from, from_offset));

/* The three descriptors name their fields alike. */
#define PLACE(copy, end, layer, layer_rows)                                                      \
    ((struct place){(copy)->end##MemoryType,                                                     \
                    (copy)->end##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->end##Host \
                                                                  : (copy)->end##Device,         \
                    (copy)->end##Array, (copy)->end##XInBytes, (copy)->end##Y, layer,            \
                    (copy)->end##Pitch, layer_rows})
#define COPY_3D(copy, stream, timing)                                                        \
    ((copy) ? copy_box(PLACE(copy, dst, (copy)->dstZ, (copy)->dstHeight),                    \
                       PLACE(copy, src, (copy)->srcZ, (copy)->srcHeight),                    \
                       (struct extent){(copy)->WidthInBytes, (copy)->Height, (copy)->Depth}, \
                       stream, timing)                                                       \
            : CUDA_ERROR_INVALID_VALUE)

static CUresult copy_2d(const CUDA_MEMCPY2D *copy, CUstream stream, enum timing timing)
{
    REQUIRE(copy);
    return copy_box(PLACE(copy, dst, 0, 0), PLACE(copy, src, 0, 0),
                    (struct extent){copy->WidthInBytes, copy->Height, 1}, stream, timing);
}

ENTRY_PTDS(Memcpy2D, _v2, 3020, CONTEXT, (const CUDA_MEMCPY2D *copy),
           copy_2d(copy, NULL, BLOCKING));
ENTRY_PTDS(Memcpy2DUnaligned, _v2, 3020, CONTEXT, (const CUDA_MEMCPY2D *copy),
           copy_2d(copy, NULL, BLOCKING));
ENTRY_PTSZ(Memcpy2DAsync, _v2, 3020, INIT, (const CUDA_MEMCPY2D *copy, CUstream stream),
           copy_2d(copy, stream, QUEUED));
ENTRY_PTDS(Memcpy3D, _v2, 3020, CONTEXT, (const CUDA_MEMCPY3D *copy),
           COPY_3D(copy, NULL, BLOCKING));
ENTRY_PTSZ(Memcpy3DAsync, _v2, 3020, INIT, (const CUDA_MEMCPY3D *copy, CUstream stream),
           COPY_3D(copy, stream, QUEUED));
ENTRY_PTDS(Memcpy3DPeer, , 4000, CONTEXT, (const CUDA_MEMCPY3D_PEER *copy),
           COPY_3D(copy, NULL, BLOCKING));
ENTRY_PTSZ(Memcpy3DPeerAsync, , 4000, INIT, (const CUDA_MEMCPY3D_PEER *copy, CUstream stream),
           COPY_3D(copy, stream, QUEUED));

ENTRY_32_BIT(MemcpyHtoD, 2000);
ENTRY_32_BIT(MemcpyDtoH, 2000);
ENTRY_32_BIT(MemcpyDtoD, 2000);
ENTRY_32_BIT(MemcpyHtoA, 2000);
ENTRY_32_BIT(MemcpyAtoH, 2000);
ENTRY_32_BIT(MemcpyDtoA, 2000);
ENTRY_32_BIT(MemcpyAtoD, 2000);
ENTRY_32_BIT(MemcpyAtoA, 2000);
ENTRY_32_BIT(Memcpy2D, 2000);
ENTRY_32_BIT(Memcpy2DUnaligned, 2000);
ENTRY_32_BIT(Memcpy3D, 2000);
ENTRY_32_BIT(MemcpyHtoDAsync, 2000);
ENTRY_32_BIT(MemcpyDtoHAsync, 2000);
ENTRY_32_BIT(MemcpyDtoDAsync, 3000);
ENTRY_32_BIT(MemcpyHtoAAsync, 2000);
ENTRY_32_BIT(MemcpyAtoHAsync, 2000);
ENTRY_32_BIT(Memcpy2DAsync, 2000);
ENTRY_32_BIT(Memcpy3DAsync, 2000);

/* ---- Batches ---- */

static CUresult begin_batch(CUstream handle, size_t count, size_t *failed_at)
{
    struct stream *stream;
    if (failed_at)
        *failed_at = SIZE_MAX;
    TRY(stream_find(handle, &stream));
    REQUIRE(count && stream != stream->object.context->legacy);
    return CUDA_SUCCESS;
}

static CUresult note_failure(CUresult result, size_t index, size_t *failed_at)
{
    if (result && failed_at)
        *failed_at = index;
    return result;
}

API_PTSZ(MemcpyBatchAsync, , 12080, INIT,
         (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count, void *hints,
          size_t *hint_starts, size_t hint_count, size_t *failed_at, CUstream stream),
         (to, from, sizes, count, hints, hint_starts, hint_count, failed_at, stream))
{
    TRY(begin_batch(stream, count, failed_at));
    REQUIRE(to && from && sizes);
    for (size_t i = 0; i < count; i++) {
        CUresult result =
            copy_box(anywhere(to[i]), anywhere(from[i]), line(sizes[i]), stream, QUEUED);
        TRY(note_failure(result, i, failed_at));
    }
    return CUDA_SUCCESS;
}
ENTRY_PTSZ(MemcpyBatchAsync, _v2, 13000, INIT,
           (CUdeviceptr * to, CUdeviceptr *from, size_t *sizes, size_t count, void *hints,
            size_t *hint_starts, size_t hint_count, CUstream stream),
           do_MemcpyBatchAsync(to, from, sizes, count, hints, hint_starts, hint_count, NULL,
                               stream));

#if CUDA_VERSION >= 12080
/* Extents count the elements of an array, if either end is one, and otherwise bytes. */
static size_t element_of(const CUmemcpy3DOperand *operand)
{
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
        return 1;
    const struct array *array = object_find(operand->op.array.array, ARRAY);
    return array ? array->row_bytes / array->shape.Width : 1;
}

static struct place place_of(const CUmemcpy3DOperand *operand, size_t element, size_t width)
{
    if (operand->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        struct place place =
            in_array(operand->op.array.array, operand->op.array.offset.x * element);
        place.y = operand->op.array.offset.y;
        place.z = operand->op.array.offset.z;
        return place;
    }
    struct place place = anywhere(operand->op.ptr.ptr);
    place.pitch = (operand->op.ptr.rowLength ? operand->op.ptr.rowLength : width) * element;
    place.rows = operand->op.ptr.layerHeight;
    return place;
}

static CUresult copy_of_batch(const void *batch, size_t index, CUstream stream)
{
    const CUDA_MEMCPY3D_BATCH_OP *copy = (const CUDA_MEMCPY3D_BATCH_OP *)batch + index;
    size_t element = larger(element_of(&copy->dst), element_of(&copy->src));
    size_t width = copy->extent.width;
    return copy_box(place_of(&copy->dst, element, width), place_of(&copy->src, element, width),
                    (struct extent){width * element, copy->extent.height, copy->extent.depth},
                    stream, QUEUED);
}
#else
/* These headers cannot describe such a batch. */
static CUresult copy_of_batch(const void *batch, size_t index, CUstream stream)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}
#endif

API_PTSZ(Memcpy3DBatchAsync, , 12080, INIT,
         (size_t count, void *batch, size_t *failed_at, unsigned long long flags, CUstream stream),
         (count, batch, failed_at, flags, stream))
{
    TRY(begin_batch(stream, count, failed_at));
    REQUIRE(batch && flags == 0);
    for (size_t i = 0; i < count; i++)
        TRY(note_failure(copy_of_batch(batch, i, stream), i, failed_at));
    return CUDA_SUCCESS;
}
ENTRY_PTSZ(Memcpy3DBatchAsync, _v2, 13000, INIT,
           (size_t count, void *batch, unsigned long long flags, CUstream stream),
           do_Memcpy3DBatchAsync(count, batch, NULL, flags, stream));

/* ---- Fills ---- */

static CUresult fill(CUdeviceptr to, size_t pitch, uint32_t value, uint32_t value_bytes,
                     size_t width, size_t height, CUstream stream, enum timing timing)
{
    struct place place = on_device(to);
    place.pitch = pitch;
    return fill_box(place, value, value_bytes, (struct extent){width, height, 1}, stream, timing);
}

#define FILLS(bits, type)                                                                         \
    ENTRY_PTDS(MemsetD##bits, _v2, 3020, CONTEXT, (CUdeviceptr to, type value, size_t count),     \
               fill(to, 0, value, sizeof value, count, 1, NULL, BLOCKING));                       \
    ENTRY_PTSZ(MemsetD##bits##Async, , 3020, INIT,                                                \
               (CUdeviceptr to, type value, size_t count, CUstream stream),                       \
               fill(to, 0, value, sizeof value, count, 1, stream, QUEUED));                       \
    ENTRY_PTDS(MemsetD2D##bits, _v2, 3020, CONTEXT,                                               \
               (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height),           \
               fill(to, pitch, value, sizeof value, width, height, NULL, BLOCKING));              \
    ENTRY_PTSZ(                                                                                   \
        MemsetD2D##bits##Async, , 3020, INIT,                                                     \
        (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height, CUstream stream), \
        fill(to, pitch, value, sizeof value, width, height, stream, QUEUED));                     \
    ENTRY_32_BIT(MemsetD##bits, 2000);                                                            \
    ENTRY_32_BIT(MemsetD2D##bits, 2000)

FILLS(8, uint8_t);
FILLS(16, uint16_t);
FILLS(32, uint32_t);
