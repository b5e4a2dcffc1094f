/* A block's record from start to end, keeping the ledger and the pool in step. */
#ifndef GM_CORE_BLOCK_H
#define GM_CORE_BLOCK_H

#include "core/device.h"
#include "trace/failures.h"

/* Locked. A record for what the driver has just made, or NULL if there is no memory. A record
 * already at that address is of something freed where no hook saw it, and is dropped. */
struct gm_block *gm_block_open(enum gm_kind kind, struct gm_context *context, uint64_t address);

/* Locked. Gives a new or idle block to the program. `kind` is the block's, and a constant where
 * speed matters. */
static GM_ALWAYS_INLINE void gm_block_hand_out(struct gm_block *block, enum gm_kind kind,
                                               struct gm_site *site, uint64_t bytes)
{
    block->state = GM_BLOCK_LIVE;
    block->site = site;
    block->bytes = bytes;
    block->thread = gm_thread.number;
    block->used_abroad = false;
    block->freed_at = NULL;
    block->stamp = gm_ledger_allocate(site, kind, bytes);
    if (gm_likely(block->size)) {
        uint64_t need = gm_need(kind == GM_KIND_PINNED, bytes);
        gm_budget_add_live(gm_budget_of(site->key.device), block->size, need);
        site->slack_bytes += block->size - need;
        if (gm_unlikely(site->slack_bytes > site->peak_slack_bytes))
            site->peak_slack_bytes = site->slack_bytes;
    } else {
        gm_device_refresh(site->key.device);
    }
    if (gm_unlikely(gm_thread.has_failure))
        gm_thread.has_failure = gm_failure_recover(gm_thread.number, site, bytes);
}

/* Locked. Takes a block off its site's and its budget's counts. */
static GM_ALWAYS_INLINE void gm_block_take_back(struct gm_block *block, enum gm_kind kind,
                                                bool freed_by_program)
{
    struct gm_site *site = block->site;
    if (freed_by_program)
        gm_ledger_free(site, kind, block->bytes, block->stamp);
    else
        gm_ledger_sweep(site, kind, block->bytes, block->stamp);
    block->class = gm_ledger_classify(site);
    if (gm_likely(block->size)) {
        uint64_t need = gm_need(kind == GM_KIND_PINNED, block->bytes);
        gm_budget_drop_live(gm_budget_of(site->key.device), block->size, need);
        site->slack_bytes -= block->size - need;
    } else {
        gm_device_refresh(site->key.device);
    }
}

/* Locked. Drops a record whose counts are settled. */
void gm_block_close(struct gm_block *block);

#endif
