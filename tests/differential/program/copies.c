/* One word's journey, by each of the driver's copy functions. */
#include "program.h"

#define WORD sizeof(uint64_t)
/* The call's blocking form on the default stream, or else its asynchronous form. */
#define EITHER(name, ...) \
    (blocking ? CALL(name, __VA_ARGS__) : CALL(name##Async, __VA_ARGS__, stream))

struct side {
    CUmemorytype type;
    CUdeviceptr address;
    void *pointer; /* on the host, or the array */
    size_t offset; /* in the array */
    CUcontext context;
    bool unified; /* its address says what it is */
};

CUdeviceptr address_of(struct place place)
{
    if (!place.block)
        return (uintptr_t)&world->pageable;
    return place.block->address + (place.end ? place.block->bytes - WORD : 0);
}

static struct side side_of(struct place place)
{
    const struct block *block = place.block;
    CUdeviceptr address = address_of(place);
    if (block && block->kind == ARRAY)
        return (struct side){.type = CU_MEMORYTYPE_ARRAY,
                             .pointer = as_pointer(block->address),
                             .offset = address - block->address};
    return (struct side){
        .type = !block || on_host(block) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .address = address,
        .pointer = as_pointer(address),
        .context = block && block->kind == DEVICE ? block->owner->root->handle : NULL,
        .unified = !block || !(block->flags & CU_MEMHOSTALLOC_WRITECOMBINED)};
}

#define PLAN_OF(to, from)                                                                        \
    .srcXInBytes = (from).offset, .srcMemoryType = (from).type, .srcHost = (from).pointer,       \
    .srcDevice = (from).address, .srcArray = (from).pointer, .srcPitch = WORD,                   \
    .dstXInBytes = (to).offset, .dstMemoryType = (to).type, .dstHost = (to).pointer,             \
    .dstDevice = (to).address, .dstArray = (to).pointer, .dstPitch = WORD, .WidthInBytes = WORD, \
    .Height = 1

static CUresult copy_by_plan(struct side to, struct side from, CUstream stream, bool blocking)
{
    CUDA_MEMCPY2D flat = {PLAN_OF(to, from)};
    CUDA_MEMCPY3D box = {PLAN_OF(to, from), .Depth = 1, .srcHeight = 1, .dstHeight = 1};
    CUDA_MEMCPY3D_PEER peer = {PLAN_OF(to, from),
                               .Depth = 1,
                               .srcHeight = 1,
                               .dstHeight = 1,
                               .srcContext = from.context,
                               .dstContext = to.context};
    if (to.context && from.context && one_in(2))
        return EITHER(Memcpy3DPeer, &peer);
    if (blocking && one_in(3))
        return CALL(Memcpy2DUnaligned, &flat);
    return one_in(2) ? EITHER(Memcpy2D, &flat) : EITHER(Memcpy3D, &box);
}

static CUresult copy_by_type(struct side to, struct side from, CUstream stream, bool blocking)
{
    enum {
        H = CU_MEMORYTYPE_HOST,
        D = CU_MEMORYTYPE_DEVICE,
        A = CU_MEMORYTYPE_ARRAY
    };
    int source = (int)from.type, target = (int)to.type;
    if (source == H && target == D)
        return EITHER(MemcpyHtoD, to.address, from.pointer, WORD);
    if (source == D && target == H)
        return EITHER(MemcpyDtoH, to.pointer, from.address, WORD);
    if (to.context && from.context && one_in(2))
        return EITHER(MemcpyPeer, to.address, to.context, from.address, from.context, WORD);
    if (source == D && target == D)
        return EITHER(MemcpyDtoD, to.address, from.address, WORD);
    if (source == H && target == A)
        return EITHER(MemcpyHtoA, to.pointer, to.offset, from.pointer, WORD);
    if (source == A && target == H)
        return EITHER(MemcpyAtoH, to.pointer, from.pointer, from.offset, WORD);
    if (!blocking || source == H)
        return copy_by_plan(to, from, stream, blocking);
    if (source == D)
        return CALL(MemcpyDtoA, to.pointer, to.offset, from.address, WORD);
    if (target == D)
        return CALL(MemcpyAtoD, to.address, from.pointer, from.offset, WORD);
    return CALL(MemcpyAtoA, to.pointer, to.offset, from.pointer, from.offset, WORD);
}

static CUresult copy_in_batch(CUdeviceptr to, CUdeviceptr from, CUstream stream)
{
#if CUDA_VERSION >= 12080
    size_t bytes = WORD, first = 0, failed;
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUDA_MEMCPY3D_BATCH_OP box = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = from},
                                  .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = to},
                                  .extent = {WORD, 1, 1},
                                  .srcAccessOrder = order.srcAccessOrder};
    if (cu.MemcpyBatchAsync_v2 && one_in(2))
        return one_in(2)
                   ? CALL(Memcpy3DBatchAsync_v2, 1, &box, 0, stream)
                   : CALL(MemcpyBatchAsync_v2, &to, &from, &bytes, 1, &order, &first, 1, stream);
    if (cu.MemcpyBatchAsync)
        return one_in(2) ? CALL(Memcpy3DBatchAsync, 1, &box, &failed, 0, stream)
                         : CALL(MemcpyBatchAsync, &to, &from, &bytes, 1, &order, &first, 1, &failed,
                                stream);
#endif
    return CALL(MemcpyAsync, to, from, WORD, stream);
}

CUresult copy_word(struct place to, struct place from, const struct stream *on)
{
    struct side target = side_of(to), source = side_of(from);
    CUstream stream = on->handle;
    bool blocking = !stream && !one_in(4), unified = target.unified && source.unified;
    CUresult result;
    if (unified && stream && to.block && from.block && one_in(4))
        result = copy_in_batch(target.address, source.address, stream);
    else if (unified && one_in(4))
        result = EITHER(Memcpy, target.address, source.address, WORD);
    else if (one_in(4))
        result = copy_by_plan(target, source, stream, blocking);
    else
        result = copy_by_type(target, source, stream, blocking);
    if (result == CUDA_SUCCESS)
        count_copies(1, WORD);
    return result;
}
