#include "pool/pool.h"

struct gm_pool gm_pool;

void gm_pool_count_new_block(void)
{
    uint64_t reserved = 0;
    for (int i = 0; i < GM_MOST_DEVICES; i++)
        reserved += gm_budget_reserved(&gm_pool.devices[i]);
    gm_pool.peak_reserved = GM_MAX(gm_pool.peak_reserved, reserved);
    gm_pool.driver_allocations++;
}
