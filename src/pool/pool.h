/* The process's blocks and budgets. The ledger's lock guards them. */
#ifndef GM_POOL_POOL_H
#define GM_POOL_POOL_H

#include "pool/cache.h"

struct gm_pool {
    struct gm_blocks blocks;
    uint64_t driver_allocations, driver_frees, trims;
    uint64_t peak_reserved; /* on all devices at one moment */
    struct gm_budget pinned;
    struct gm_budget devices[GM_MOST_DEVICES];
};

extern struct gm_pool gm_pool;

static inline struct gm_budget *gm_budget_of(int device)
{
    return device == GM_NO_DEVICE ? &gm_pool.pinned : &gm_pool.devices[device];
}

/* Counts a block that has just come from the driver. */
void gm_pool_count_new_block(void);

#endif
