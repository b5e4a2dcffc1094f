#include "core/inspect.h"

enum {
    SITES_PER_TURN = 256
};

static void add_site(struct gm_class_totals *totals, const struct gm_site *site)
{
    totals->allocations += site->allocations;
    totals->frees += site->frees;
    totals->allocated_bytes += site->allocated_bytes;
    totals->live_blocks += site->allocations - site->frees - site->swept_blocks;
    totals->live_bytes += site->live_bytes;
    totals->bytes_at_peak += gm_ledger_bytes_at_peak(site);
    totals->hits += site->hits;
    for (int miss = 0; miss < GM_MISS_COUNT; miss++)
        totals->misses += site->misses[miss];
}

static uint64_t idle_bytes(const struct gm_budget *budget, enum gm_class class)
{
    return class == GM_CLASS_UNSET ? budget->idle : budget->idle_by_class[class];
}

struct gm_class_totals gm_total_class(enum gm_class class)
{
    struct gm_class_totals totals = {0};
    gm_core_lock();
    for (uint32_t id = 0; id < gm_ledger.site_count; id++) {
        struct gm_site *site = gm_ledger.sites[id];
        if (gm_kind_is_memory(site->key.kind) &&
            (gm_ledger_classify(site) == class || class == GM_CLASS_UNSET))
            add_site(&totals, site);
        /* A monitoring thread must not hold up the program's allocations. */
        if ((id + 1) % SITES_PER_TURN == 0) {
            gm_core_unlock();
            gm_core_lock();
        }
    }
    totals.cached_bytes = idle_bytes(&gm_pool.pinned, class);
    for (int device = 0; device < gm_ledger.device_count; device++)
        totals.cached_bytes += idle_bytes(&gm_pool.devices[device], class);
    gm_core_unlock();
    return totals;
}

uint64_t gm_usable_size(uint64_t address)
{
    gm_core_lock();
    const struct gm_block *block = gm_block_find(&gm_pool.blocks, GM_KIND_DEVICE, address);
    uint64_t usable = block && block->state == GM_BLOCK_LIVE ? block->usable : 0;
    gm_core_unlock();
    return usable;
}
