#include "core/block.h"

#include "core/fence.h"

static void drop_stale(struct gm_block *block)
{
    if (block->state == GM_BLOCK_LEAVING) {
        gm_block_remove(&gm_pool.blocks, block);
        return;
    }
    /* A context's end gives its addresses to other threads before its own hook has settled. */
    if (block->state == GM_BLOCK_LIVE)
        gm_block_take_back(block, block->kind, !(block->context && block->context->ending));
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

void gm_block_close(struct gm_block *block)
{
    if (gm_kind_is_pooled(block->kind) && block->fence)
        gm_fence_drop(block->fence);
    gm_block_remove(&gm_pool.blocks, block);
    gm_block_destroy(&gm_pool.blocks, block);
}
