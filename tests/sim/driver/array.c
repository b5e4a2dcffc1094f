/* Arrays, laid out row after row, and the texture and surface objects that view them. */
#include "sim.h"
#include "sim/formats.h"

#define MAX_LEVELS 32
#define MAX_EXTENT ((size_t)1 << 17)

struct mipmap {
    struct object object;
    struct array *levels[MAX_LEVELS];
    size_t bytes;
};

static void finalize_array(void *self)
{
    struct array *array = self;
    block_give(array->block, array->range);
    if (!array->is_level)
        usage_remove(&stats.array, array->range.size);
}

static CUresult array_create(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool is_level,
                             struct array **out)
{
    REQUIRE(shape && shape->Width && array_element_bytes(shape));
    REQUIRE(shape->Width <= MAX_EXTENT && shape->Height <= MAX_EXTENT &&
            shape->Depth <= MAX_EXTENT);
    struct context *owner = context_root(current());
    size_t row_bytes = shape->Width * array_element_bytes(shape);
    size_t rows = larger(shape->Height, 1), layers = larger(shape->Depth, 1);
    struct range range = {.size = row_bytes * rows * layers};
    struct block *block;
    TRY(block_take(&owner->shared_blocks[0], owner->device, range.size, &block, &range.base));

    /* A level dies with its mipmap. */
    struct array *array = NEW_OBJECT(struct array, ARRAY, is_level ? NULL : owner, finalize_array);
    array->object.device = owner->device;
    array->shape = *shape;
    array->row_bytes = row_bytes;
    array->rows = rows;
    array->layers = layers;
    array->range = range;
    array->block = block;
    array->is_level = is_level;
    spend_allocating(settings.block_ns);
    return PUT(out, array);
}

API(Array3DCreate, _v2, 3020, NO_CAPTURE, (CUarray * out, const CUDA_ARRAY3D_DESCRIPTOR *shape),
    (out, shape))
{
    struct array *array;
    REQUIRE(out);
    TRY(array_create(shape, false, &array));
    usage_add(&stats.array, array->range.size);
    return PUT(out, (CUarray)array);
}
ENTRY_32_BIT(Array3DCreate, 2000);

API(ArrayCreate, _v2, 3020, NO_CAPTURE, (CUarray * out, const CUDA_ARRAY_DESCRIPTOR *flat),
    (out, flat))
{
    REQUIRE(flat);
    CUDA_ARRAY3D_DESCRIPTOR shape = {flat->Width,  flat->Height,      0,
                                     flat->Format, flat->NumChannels, 0};
    return do_Array3DCreate_v2(out, &shape);
}
ENTRY_32_BIT(ArrayCreate, 2000);

API(Array3DGetDescriptor, _v2, 3020, INIT, (CUDA_ARRAY3D_DESCRIPTOR * out, CUarray handle),
    (out, handle))
{
    struct array *array;
    FIND(array, handle, ARRAY);
    return PUT(out, array->shape);
}

static CUresult wait_and_destroy(const void *handle, enum object_type type)
{
    struct object *object;
    FIND(object, handle, type);
    REQUIRE(object->context);
    TRY(capture_check_unsafe_call());
    context_drain(object->context);
    TRY(object_destroy_handle(handle, type));
    stats.array.frees++;
    return CUDA_SUCCESS;
}

ENTRY(ArrayDestroy, , 2000, INIT, (CUarray handle), wait_and_destroy(handle, ARRAY));
ENTRY(MipmappedArrayDestroy, , 5000, INIT, (CUmipmappedArray handle),
      wait_and_destroy(handle, MIPMAP));

static void finalize_mipmap(void *self)
{
    struct mipmap *mipmap = self;
    for (int level = 0; level < MAX_LEVELS && mipmap->levels[level]; level++)
        object_destroy(mipmap->levels[level]);
    if (mipmap->bytes)
        usage_remove(&stats.array, mipmap->bytes);
}

static size_t halve(size_t extent)
{
    return extent > 1 ? extent / 2 : extent;
}

API(MipmappedArrayCreate, , 5000, NO_CAPTURE,
    (CUmipmappedArray * out, const CUDA_ARRAY3D_DESCRIPTOR *largest, unsigned levels),
    (out, largest, levels))
{
    REQUIRE(out && largest);
    CUDA_ARRAY3D_DESCRIPTOR shape = *largest;
    bool layered = shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    struct mipmap *mipmap =
        NEW_OBJECT(struct mipmap, MIPMAP, context_root(current()), finalize_mipmap);
    size_t bytes = 0;
    for (unsigned level = 0; level < larger(levels, 1); level++) {
        CUresult result = array_create(&shape, true, &mipmap->levels[level]);
        if (result) {
            object_destroy(mipmap);
            return result;
        }
        bytes += mipmap->levels[level]->range.size;
        if (shape.Width <= 1 && shape.Height <= 1 && (layered || shape.Depth <= 1))
            break;
        shape.Width = halve(shape.Width);
        shape.Height = halve(shape.Height);
        shape.Depth = layered ? shape.Depth : halve(shape.Depth);
    }
    mipmap->bytes = bytes;
    usage_add(&stats.array, bytes);
    return PUT(out, (CUmipmappedArray)mipmap);
}

API(MipmappedArrayGetLevel, , 5000, INIT, (CUarray * out, CUmipmappedArray handle, unsigned level),
    (out, handle, level))
{
    struct mipmap *mipmap;
    FIND(mipmap, handle, MIPMAP);
    REQUIRE(level < MAX_LEVELS && mipmap->levels[level]);
    return PUT(out, (CUarray)mipmap->levels[level]);
}

static CUresult create_view(unsigned long long *out, const void *resource, enum object_type type)
{
    REQUIRE(out && resource);
    return PUT(out, (uintptr_t)NEW_OBJECT(struct object, type, current(), NULL));
}

ENTRY(TexObjectCreate, , 5000, CONTEXT,
      (CUtexObject * out, const void *resource, const void *sampling, const void *view),
      create_view(out, resource, TEXTURE));
ENTRY(SurfObjectCreate, , 5000, CONTEXT, (CUsurfObject * out, const void *resource),
      create_view(out, resource, SURFACE));
ENTRY(TexObjectDestroy, , 5000, CONTEXT, (CUtexObject handle),
      object_destroy_handle(as_host(handle), TEXTURE));
ENTRY(SurfObjectDestroy, , 5000, CONTEXT, (CUsurfObject handle),
      object_destroy_handle(as_host(handle), SURFACE));
