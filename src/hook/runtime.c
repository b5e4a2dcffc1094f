/* The exported runtime functions. They forward to the caller's own runtime, whose driver calls the
 * hooks then see under the runtime's name. If none is seen, the call is recorded here, unpooled.
 *
 * Their parameters are all integers and pointers, at most nine, and differ between major versions.
 * So each forwards nine words unchanged, which suits every one of them on x86-64 and AArch64. */
#include "hook/runtime.h"

#include "core/copy.h"
#include "core/free.h"
#include "core/record.h"
#include "core/sharing.h"

#include <string.h>

enum {
    RUNTIME_SUCCESS = 0,
    RUNTIME_NOT_INITIALIZED = 3,
    RUNTIME_UNLOADING = 4
};
enum {
    COPY_H_TO_H,
    COPY_H_TO_D,
    COPY_D_TO_H,
    COPY_D_TO_D,
    COPY_DEFAULT,
    COPY_PEER
};

#define NINE_WORDS                                                                      \
    uintptr_t a0, uintptr_t a1, uintptr_t a2, uintptr_t a3, uintptr_t a4, uintptr_t a5, \
        uintptr_t a6, uintptr_t a7, uintptr_t a8
typedef int runtime_function(NINE_WORDS);

/* A call that bypassed the driver hooks. */
struct bypass {
    const char *api;
    runtime_function *next;
    int result;
    uint64_t began_ns;
};

static uintptr_t word_at(uintptr_t address, size_t index)
{
    return ((const uintptr_t *)gm_pointer(address))[index];
}

static void allocated(const struct bypass *call, enum gm_kind kind, uintptr_t out, uint64_t bytes)
{
    struct gm_attempt what = {.api = call->api, .kind = kind, .bytes = bytes};
    int (*get_device)(int *) = gm_runtime_sibling(call->next, "cudaGetDevice");
    what.has_device = !gm_kind_is_host(kind);
    if (what.has_device && get_device)
        get_device(&what.device);
    if (bytes > 0)
        gm_record(&what, word_at(out, 0));
}

static void freed(const struct bypass *call, enum gm_kind kind, uintptr_t address)
{
    struct gm_parting parting = {kind, call->api, address, NULL};
    if (gm_parting_begin(&parting))
        gm_parting_end(&parting, (CUresult)call->result);
}

static bool is_on_device(uintptr_t address)
{
    return !gm_copy_locate(address).on_host;
}

static bool is_pageable(uintptr_t address)
{
    return !gm_copy_locate(address).is_known;
}

/* `to` and `from` are 0 for an array or a symbol. */
static void copied(const struct bypass *call, bool is_async, uint64_t bytes, uintptr_t kind,
                   uintptr_t to, uintptr_t from)
{
    static const enum gm_direction directions[] = {GM_H_TO_H, GM_H_TO_D, GM_D_TO_H,
                                                   GM_D_TO_D, GM_D_TO_D, GM_P_TO_P};
    unsigned way = (unsigned)kind;
    if (way == COPY_DEFAULT)
        way = (!to || is_on_device(to) ? COPY_H_TO_D : 0) |
              (!from || is_on_device(from) ? COPY_D_TO_H : 0);
    if (bytes == 0 || way >= GM_COUNT(directions))
        return;
    bool from_host = way == COPY_H_TO_H || way == COPY_H_TO_D;
    bool to_host = way == COPY_H_TO_H || way == COPY_D_TO_H;
    bool pageable = (from_host && is_pageable(from)) || (to_host && is_pageable(to));
    gm_copy_record(call->api, (struct gm_copy_part){directions[way], pageable, bytes, NULL},
                   is_async, gm_less(gm_now_coarse(), call->began_ns));
}

/* Where struct cudaMemcpy3DParms and struct cudaMemcpy3DPeerParms keep things, in words. */
enum {
    FROM_3D = 4,
    TO_3D = 12,
    EXTENT_3D = 16,
    KIND_3D = 19,
    EXTENT_3D_PEER = 18
};

static uint64_t volume(uintptr_t plan, size_t at)
{
    return word_at(plan, at) * word_at(plan, at + 1) * word_at(plan, at + 2);
}

static uint64_t sum(uintptr_t sizes, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += word_at(sizes, i);
    return total;
}

/* clang-format off */
#define PLAIN_COPY(X, name, ...) X(name, name, copied(&call, false, __VA_ARGS__)) X(name##_ptds, name, copied(&call, false, __VA_ARGS__))
#define ASYNC_COPY(X, name, ...) X(name, name, copied(&call, true, __VA_ARGS__)) X(name##_ptsz, name, copied(&call, true, __VA_ARGS__))
#define BOTH_COPIES(X, name, ...) PLAIN_COPY(X, name, __VA_ARGS__) ASYNC_COPY(X, name##Async, __VA_ARGS__)

#define FORWARDERS(X) /* symbol, name in the report, how to record it if no hook did */ \
    X(cudaMalloc, cudaMalloc, allocated(&call, GM_KIND_DEVICE, a0, a1)) \
    X(cudaMallocPitch, cudaMallocPitch, allocated(&call, GM_KIND_DEVICE, a0, word_at(a1, 0) * a3)) \
    X(cudaMallocManaged, cudaMallocManaged, allocated(&call, GM_KIND_MANAGED, a0, a1)) \
    X(cudaMallocHost, cudaMallocHost, allocated(&call, GM_KIND_PINNED, a0, a1)) \
    X(cudaHostAlloc, cudaHostAlloc, allocated(&call, GM_KIND_PINNED, a0, a1)) \
    X(cudaFree, cudaFree, freed(&call, GM_KIND_DEVICE, a0)) \
    X(cudaFreeHost, cudaFreeHost, freed(&call, GM_KIND_PINNED, a0)) \
    BOTH_COPIES(X, cudaMemcpy, a2, a3, a0, a1) \
    BOTH_COPIES(X, cudaMemcpy2D, a4 * a5, a6, a0, a2) \
    BOTH_COPIES(X, cudaMemcpy2DToArray, a5 * a6, a7, 0, a3) \
    BOTH_COPIES(X, cudaMemcpy2DFromArray, a5 * a6, a7, a0, 0) \
    PLAIN_COPY(X, cudaMemcpy2DArrayToArray, a6 * a7, a8, 0, 0) \
    BOTH_COPIES(X, cudaMemcpyToArray, a4, a5, 0, a3) \
    BOTH_COPIES(X, cudaMemcpyFromArray, a4, a5, a0, 0) \
    PLAIN_COPY(X, cudaMemcpyArrayToArray, a6, a7, 0, 0) \
    BOTH_COPIES(X, cudaMemcpyToSymbol, a2, a4, 0, a1) \
    BOTH_COPIES(X, cudaMemcpyFromSymbol, a2, a4, a0, 0) \
    BOTH_COPIES(X, cudaMemcpy3D, volume(a0, EXTENT_3D), word_at(a0, KIND_3D), word_at(a0, TO_3D), word_at(a0, FROM_3D)) \
    BOTH_COPIES(X, cudaMemcpy3DPeer, volume(a0, EXTENT_3D_PEER), COPY_PEER, 0, 0) \
    X(cudaMemcpyPeer, cudaMemcpyPeer, copied(&call, false, a4, COPY_PEER, 0, 0)) \
    X(cudaMemcpyPeerAsync, cudaMemcpyPeerAsync, copied(&call, true, a4, COPY_PEER, 0, 0)) \
    ASYNC_COPY(X, cudaMemcpyBatchAsync, sum(a2, a3), COPY_DEFAULT, a3 ? word_at(a0, 0) : 0, a3 ? word_at(a1, 0) : 0) \
    ASYNC_COPY(X, cudaMemcpyWithAttributesAsync, a2, COPY_DEFAULT, a0, a1) \
    X(cudaMemcpy3DWithAttributesAsync, cudaMemcpy3DWithAttributesAsync, (void)0) \
    X(cudaMemcpy3DWithAttributesAsync_ptsz, cudaMemcpy3DWithAttributesAsync, (void)0) \
    X(cudaMemcpy3DBatchAsync, cudaMemcpy3DBatchAsync, (void)0) \
    X(cudaMemcpy3DBatchAsync_ptsz, cudaMemcpy3DBatchAsync, (void)0)
/* clang-format on */

/* A free that comes after the runtime has unloaded fails, but the program has done its part. */
static bool counts(const char *api, int result)
{
    return result == RUNTIME_SUCCESS || (result == RUNTIME_UNLOADING && api[strlen("cuda")] == 'F');
}

#define AS_FORWARDER(symbol, name, record)                                                        \
    GM_EXPORT int symbol(NINE_WORDS);                                                             \
    int symbol(NINE_WORDS)                                                                        \
    {                                                                                             \
        uintptr_t caller = (uintptr_t)__builtin_return_address(0);                                \
        runtime_function *next = gm_runtime_function_cached(#symbol, caller);                     \
        struct bypass call = {#name, next, 0, 0};                                                 \
        if (!next)                                                                                \
            return RUNTIME_NOT_INITIALIZED;                                                       \
        const char *outer = gm_thread.api;                                                        \
        gm_thread.api = outer ? outer : call.api;                                                 \
        gm_thread.reached_driver = false;                                                         \
        if (strncmp(#name, "cudaMemcpy", strlen("cudaMemcpy")) == 0)                              \
            call.began_ns = gm_now_coarse();                                                      \
        call.result = next(a0, a1, a2, a3, a4, a5, a6, a7, a8);                                   \
        if (gm_unlikely(!gm_thread.reached_driver) && counts(#name, call.result) && gm_enter()) { \
            record;                                                                               \
            gm_leave();                                                                           \
        }                                                                                         \
        gm_thread.reached_driver = true;                                                          \
        gm_thread.api = outer;                                                                    \
        return call.result;                                                                       \
    }
FORWARDERS(AS_FORWARDER)

#define AS_ENTRY(symbol, name, record) {#symbol, symbol},
const struct gm_forwarder gm_forwarders[] = {FORWARDERS(AS_ENTRY)};
const size_t gm_forwarder_count = GM_COUNT(gm_forwarders);
