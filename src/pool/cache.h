/* The freed blocks that can stand in for one another: one context's device memory, or its pinned
 * memory with one set of flags. Each is a whole driver allocation, never split or merged, because
 * IPC handles and address ranges describe the driver's allocation. */
#ifndef GM_POOL_CACHE_H
#define GM_POOL_CACHE_H

#include "pool/block.h"
#include "pool/budget.h"

enum { GM_HINT_BITS = 8 };

struct gm_bin {
    uint64_t usable;
    struct gm_block *blocks; /* the latest freed first */
};

struct gm_cache {
    struct gm_budget *budget;
    struct gm_bin *bins; /* by size; some are empty */
    size_t bin_count, bin_capacity;
    uint16_t hints[1 << GM_HINT_BITS]; /* by hash of a size: where its bin was last found */
    struct gm_block *parked, *last_parked; /* the oldest first */
    struct gm_cache *next_in_budget;
    /* For the caller. */
    struct gm_cache *next_in_context;
    struct gm_context *context;
    unsigned flags;
};

struct gm_cache *gm_cache_create(struct gm_budget *budget);
/* It must be empty. */
void gm_cache_destroy(struct gm_cache *cache);

/* The best idle block that the budget allows, or NULL with the reason in *miss. */
struct gm_block *gm_cache_take(struct gm_cache *cache, const struct gm_request *request,
                               enum gm_miss *miss);
/* False if there is no memory to keep it. The block's class and stamp must be set. */
bool gm_cache_put(struct gm_cache *cache, struct gm_block *block);
void gm_cache_park(struct gm_cache *cache, struct gm_block *block);
/* Takes out one idle or parked block. */
void gm_cache_remove(struct gm_cache *cache, struct gm_block *block);

/* These take blocks out, set their cause and push them on *victims. */

/* As many as gm_budget_excess asks for, largest first. */
void gm_cache_shed(struct gm_cache *cache, uint64_t size, uint64_t need, struct gm_block **victims);
/* Those freed at or before `stamp`. */
void gm_cache_expire(struct gm_cache *cache, uint64_t stamp, enum gm_miss cause,
                     struct gm_block **victims);

bool gm_cache_is_empty(const struct gm_cache *cache);
/* The stamp of the block that was freed first; UINT64_MAX if there is none. */
uint64_t gm_cache_oldest(const struct gm_cache *cache);

#endif
