/* The table of handles. */
#include "sim.h"

static struct object *objects;

void *object_create(size_t size, enum object_type type, struct context *context,
                    void (*finalize)(void *self))
{
    struct object *object = zeroed(size);
    *object = (struct object){.handle = object, .type = type, .context = context};
    object->finalize = finalize;
    HASH_ADD_PTR(objects, handle, object);
    return object;
}

void *object_find(const void *handle, enum object_type type)
{
    struct object *object;
    HASH_FIND_PTR(objects, &handle, object);
    return object && object->type == type ? object : NULL;
}

CUresult object_charge(struct object *object, size_t bytes)
{
    TRY(device_charge(object->device, bytes));
    object->charged += bytes;
    return CUDA_SUCCESS;
}

CUresult object_admit(struct object *object, int device, size_t bytes)
{
    object->device = device;
    CUresult result = object_charge(object, bytes);
    if (result)
        object_destroy(object);
    return result;
}

void object_destroy(void *self)
{
    struct object *object = self;
    HASH_DEL(objects, object);
    if (object->finalize)
        object->finalize(object);
    device_refund(object->device, object->charged);
    free(object);
}

CUresult object_destroy_handle(const void *handle, enum object_type type)
{
    struct object *object;
    FIND(object, handle, type);
    object_destroy(object);
    return CUDA_SUCCESS;
}

/* A finalizer may destroy other objects, but only ones that belong to no context. */
void objects_sweep(const struct context *context)
{
    struct object **doomed = zeroed((HASH_COUNT(objects) + 1) * sizeof(struct object *));
    size_t count = 0;
    for (struct object *object = objects; object; object = object->hh.next) {
        if (object->context == context)
            doomed[count++] = object;
    }
    while (count)
        object_destroy(doomed[--count]);
    free(doomed);
}
