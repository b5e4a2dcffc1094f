#include "core/block.h"

#include "core/context.h"
#include "core/device.h"
#include "core/fence.h"
#include "trace/failures.h"

static void drop_stale(struct gm_block *block)
{
    if (block->state == GM_BLOCK_LEAVING) {
        gm_block_remove(&gm_pool.blocks, block);
        return;
    }
    if (block->state == GM_BLOCK_LIVE)
        gm_block_take_back(block, true);
    else
        gm_cache_remove(block->cache, block);
    gm_block_close(block);
}

struct gm_block *gm_block_open(enum gm_kind kind, struct gm_context *context, uint64_t address)
{
    struct gm_block *stale = gm_block_find(&gm_pool.blocks, kind, address);
    if (stale)
        drop_stale(stale);
    struct gm_block *block = gm_block_create(&gm_pool.blocks);
    if (!block) {
        gm_note_no_memory();
        return NULL;
    }
    block->address = address;
    block->kind = kind;
    block->context = context && !context->ended ? context : NULL;
    gm_block_insert(&gm_pool.blocks, block);
    return block;
}

void gm_block_hand_out(struct gm_block *block, struct gm_site *site, uint64_t bytes)
{
    block->state = GM_BLOCK_LIVE;
    block->site = site;
    block->bytes = bytes;
    block->thread = gm_thread.number;
    block->used_abroad = false;
    block->freed_at = NULL;
    block->stamp = gm_ledger_allocate(site, bytes);
    if (gm_likely(block->size)) {
        uint64_t need = gm_need(block->kind == GM_KIND_PINNED, bytes);
        gm_budget_add_live(gm_budget_of(site->key.device), block->size, need);
        site->slack_bytes += block->size - need;
        site->peak_slack_bytes = GM_MAX(site->peak_slack_bytes, site->slack_bytes);
    } else {
        gm_device_refresh(site->key.device);
    }
    if (gm_unlikely(gm_thread.has_failure))
        gm_thread.has_failure = gm_failure_recover(gm_thread.number, site, bytes);
}

void gm_block_take_back(struct gm_block *block, bool freed_by_program)
{
    struct gm_site *site = block->site;
    if (freed_by_program)
        gm_ledger_free(site, block->bytes, block->stamp);
    else
        gm_ledger_sweep(site, block->bytes, block->stamp);
    block->class = gm_ledger_classify(site);
    if (gm_likely(block->size)) {
        uint64_t need = gm_need(block->kind == GM_KIND_PINNED, block->bytes);
        gm_budget_drop_live(gm_budget_of(site->key.device), block->size, need);
        site->slack_bytes -= block->size - need;
    } else {
        gm_device_refresh(site->key.device);
    }
}

void gm_block_close(struct gm_block *block)
{
    if (gm_kind_is_pooled(block->kind) && block->fence)
        gm_fence_drop(block->fence);
    gm_block_remove(&gm_pool.blocks, block);
    gm_block_destroy(&gm_pool.blocks, block);
}
