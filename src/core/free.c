#include "core/free.h"

#include "core/block.h"
#include "core/device.h"
#include "core/failure.h"
#include "core/fence.h"
#include "core/reclaim.h"
#include "core/record.h"
#include "trace/failures.h"

#include <inttypes.h>

/* Unwinding is much of a call's cost, and a free's stack matters only if the block is freed again.
 * So it is kept for the first frees of the first sites, and for all once the program has made that
 * mistake. */
enum {
    FREES_WITH_STACKS = 32,
    SITES_WITH_FREE_STACKS = 512
};

/* Relocks. */
static GM_ALWAYS_INLINE void note_stack(struct gm_block *block)
{
    bool is_early =
        block->site->frees < FREES_WITH_STACKS && block->site->id < SITES_WITH_FREE_STACKS;
    if (gm_likely(!is_early && !gm_failures.any_invalid_free))
        return;
    gm_core_unlock();
    struct gm_stack *stack = gm_stack_capture();
    gm_core_lock();
    block->freed_at = stack;
}

/* Locked. Makes a live block this thread's to free. */
static GM_ALWAYS_INLINE void claim(struct gm_block *block)
{
    block->state = GM_BLOCK_LEAVING;
    gm_context_hold(block->context);
}

/* Locked. The free failed, so the program still has the block, unless its context has ended. */
static void give_back(struct gm_block *block)
{
    struct gm_context *context = block->context;
    gm_block_remove(&gm_pool.blocks, block);
    if ((context && context->ended) ||
        gm_block_find(&gm_pool.blocks, block->kind, block->address)) {
        gm_block_take_back(block, block->kind, false);
        gm_block_close(block);
    } else {
        block->state = GM_BLOCK_LIVE;
        gm_block_insert(&gm_pool.blocks, block);
    }
    gm_context_drop(context);
}

static void log_free(const struct gm_parting *parting)
{
    if (gm_unlikely(gm_log_wants(GM_LOG_DEBUG)))
        gm_log(GM_LOG_DEBUG, "%s: freed 0x%" PRIx64, gm_thread.api ? gm_thread.api : parting->api,
               parting->address);
}

/* Relocks. A second free of a block that we still hold. Returns whether the driver may have it. */
static bool refuse(const struct gm_parting *parting, struct gm_block *block)
{
    gm_remember_free(block);
    /* In a capture or after a fault the driver has another answer, and only it knows which. */
    bool hand_over = block->state != GM_BLOCK_LEAVING && !block->context->ending &&
                     (gm_core.captures || block->context->faulted);
    if (hand_over)
        gm_release_block(block);
    gm_core_unlock();
    if (!hand_over)
        gm_invalid_free(parting->kind, parting->api, parting->address);
    gm_core_lock();
    return hand_over;
}

/* Relocks. */
static bool begin_with(struct gm_parting *parting, struct gm_block *block)
{
    if (!block)
        return true;
    if (block->state != GM_BLOCK_LIVE)
        return refuse(parting, block);
    if (block->kind == GM_KIND_IMPORTED && block->extra_opens > 0) {
        block->extra_opens -= parting->kind == GM_KIND_IMPORTED;
        return true;
    }
    parting->block = block;
    claim(block);
    /* Forget it first: once the driver has it back, another thread may be given this address. */
    gm_block_remove(&gm_pool.blocks, block);
    if (gm_kind_is_memory(block->kind))
        note_stack(block);
    return true;
}

bool gm_parting_begin(struct gm_parting *parting)
{
    parting->address = gm_record_key(parting->kind, parting->address);
    gm_core_lock();
    bool allowed =
        begin_with(parting, gm_block_find(&gm_pool.blocks, parting->kind, parting->address));
    gm_core_unlock();
    return allowed;
}

/* Locked. */
static void count_real_free(struct gm_block *block, bool driver_freed)
{
    struct gm_context *context = block->context;
    gm_ledger_tick(gm_ledger_clock());
    gm_block_take_back(block, block->kind, true);
    if (gm_kind_is_memory(block->kind))
        gm_remember_free(block);
    if (block->size && driver_freed) {
        gm_pool.driver_frees++;
        if (block->shared)
            gm_site_lose_block(block->site, GM_MISS_SHARED);
    }
    gm_block_close(block);
    gm_context_drop(context);
}

void gm_parting_end(struct gm_parting *parting, CUresult result)
{
    /* A destructor that runs after the driver has shut down has still done its part. */
    bool freed = result == CUDA_SUCCESS || result == CUDA_ERROR_DEINITIALIZED;
    if (parting->block) {
        gm_core_lock();
        if (freed)
            count_real_free(parting->block, result == CUDA_SUCCESS);
        else
            give_back(parting->block);
        gm_core_unlock();
    }
    if (parting->block && freed)
        log_free(parting);
    else if (parting->address && gm_kind_is_memory(parting->kind) &&
             (result == CUDA_ERROR_INVALID_VALUE ||
              result == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED))
        gm_invalid_free(parting->kind, parting->api, parting->address);
}

/* Relocks. The wait that the driver's free would make, on the block's own context. */
static GM_ALWAYS_INLINE CUresult wait_for_owner(struct gm_context *context, bool is_current)
{
    CUresult result = CUDA_SUCCESS;
    /* A capture cannot begin while we are past the gate, so once there are captures, stay there
     * only long enough to record an event. */
    if (gm_unlikely(gm_core.ever_captured) && gm_driver.CtxRecordEvent) {
        struct gm_fence *fence = gm_fence_create(context, GM_OWNER, &result);
        if (fence) {
            result = gm_fence_wait(fence);
            gm_fence_drop(fence);
        }
        return result;
    }
    gm_core.gate_users++;
    gm_core_unlock();
    if (gm_likely(is_current)) {
        result = GM_CALL(CtxSynchronize);
    } else {
        struct gm_visit visit;
        result = gm_visit_begin(&visit, context->handle, false);
        if (result == CUDA_SUCCESS)
            result = GM_CALL(CtxSynchronize);
        gm_visit_end(&visit);
    }
    gm_core_lock();
    gm_core.gate_users--;
    return result;
}

/* Relocks. Ensures that no earlier work can touch the block once it is reused: by waiting, by a
 * fence to park it behind, or both. Other contexts are never waited for, as that can deadlock. */
static GM_ALWAYS_INLINE CUresult make_safe(struct gm_block *block, bool is_current)
{
    struct gm_context *context = block->context;
    bool defer = gm_options.free_mode == GM_FREE_DEFER && gm_driver.CtxRecordEvent;
    bool others = gm_cache_is_open_to_others(block->cache) || block->used_abroad;
    CUresult result = CUDA_SUCCESS;
    if (gm_unlikely(defer || others)) {
        unsigned whom = (defer ? GM_OWNER : 0) | (others ? GM_OTHERS : 0);
        block->fence = gm_fence_create(context, whom, &result);
        if (!block->fence || defer)
            return result;
    }
    return gm_context_pools(context) ? wait_for_owner(context, is_current)
                                     : CUDA_ERROR_NOT_SUPPORTED;
}

/* Relocks. */
static GM_ALWAYS_INLINE void tidy(struct gm_cache *cache, bool is_current)
{
    if (gm_unlikely(gm_device_sample_is_due(cache->context)) && is_current)
        gm_device_sample(cache->context);
    if (gm_unlikely(gm_budget_may_be_exceeded(cache->budget)))
        gm_shed(cache->budget, 0, 0, cache);
    if (gm_unlikely(gm_ledger.now >= gm_core.next_expiry_ns))
        gm_expire(gm_ledger.now, cache);
}

/* Relocks. Returns false, with the block still claimed, if the driver must have it after all. */
static GM_ALWAYS_INLINE bool free_into_cache(struct gm_block *block, enum gm_kind kind,
                                             CUcontext current, CUresult *result)
{
    struct gm_context *context = block->context;
    note_stack(block);
    uint64_t began = gm_ledger_clock();
    *result = gm_context_pools(context) ? make_safe(block, context->handle == current)
                                        : CUDA_ERROR_NOT_SUPPORTED;
    if (gm_unlikely(*result != CUDA_SUCCESS || context->ended || !gm_core.pooling))
        return false;

    uint64_t now = gm_ledger_clock();
    gm_ledger_tick(now);
    block->site->wait_ns += gm_less(now, began);
    gm_block_take_back(block, kind, true);
    block->stamp = gm_ledger.now;
    struct gm_cache *cache = block->cache;
    if (gm_unlikely(block->fence || !gm_cache_put(cache, block)))
        gm_cache_park(cache, block);
    tidy(cache, context->handle == current);
    gm_context_drop(context);
    return true;
}

/* Relocks. Returns false if there is nothing more to do, with *result set. */
static GM_COLD bool turn_to_driver(struct gm_parting *parting, struct gm_block *block,
                                   CUresult *result)
{
    if (block->fence)
        gm_fence_drop(block->fence);
    block->fence = NULL;
    if (gm_is_sticky(*result) || block->context->ended) {
        block->context->faulted = true;
        *result = *result == CUDA_SUCCESS ? CUDA_ERROR_INVALID_VALUE : *result;
        give_back(block);
        return false;
    }
    gm_block_remove(&gm_pool.blocks, block);
    parting->block = block;
    return true;
}

static CUresult free_in_driver(struct gm_parting *parting)
{
    struct gm_site *site = parting->block && parting->block->size ? parting->block->site : NULL;
    uint64_t began = gm_now();
    CUresult result = parting->kind == GM_KIND_PINNED
                          ? gm_driver.MemFreeHost(gm_pointer(parting->address))
                          : gm_driver.MemFree(parting->address);
    if (site && result == CUDA_SUCCESS) {
        uint64_t took = gm_now() - began;
        gm_core_lock();
        site->releases++;
        site->release_ns += took;
        gm_core_unlock();
    }
    gm_parting_end(parting, result);
    return result;
}

static GM_ALWAYS_INLINE CUresult free_block(enum gm_kind kind, uint64_t address)
{
    struct gm_parting parting = {kind, kind == GM_KIND_PINNED ? "cuMemFreeHost" : "cuMemFree",
                                 address, NULL};
    CUcontext current = NULL;
    bool driver_is_up =
        gm_checked("cuCtxGetCurrent", gm_driver.CtxGetCurrent(&current)) == CUDA_SUCCESS;
    CUresult result = CUDA_ERROR_INVALID_VALUE;
    bool for_driver;
    gm_core_lock();
    struct gm_block *block = gm_block_find(&gm_pool.blocks, kind, address);
    if (gm_likely(block && block->state == GM_BLOCK_LIVE && block->cache && block->kind == kind &&
                  !block->shared && driver_is_up)) {
        claim(block);
        for_driver = !free_into_cache(block, kind, current, &result) &&
                     turn_to_driver(&parting, block, &result);
    } else {
        for_driver = begin_with(&parting, block);
    }
    gm_core_unlock();
    if (for_driver)
        return free_in_driver(&parting);
    if (result == CUDA_SUCCESS)
        log_free(&parting);
    return result;
}

/* Two copies of the code, each for a constant kind. */
CUresult gm_free(enum gm_kind kind, uint64_t address)
{
    return kind == GM_KIND_DEVICE ? free_block(GM_KIND_DEVICE, address)
                                  : free_block(GM_KIND_PINNED, address);
}
