/* How much the pool may hold on one device, or in pinned host memory, over all its contexts.
 *
 * A request's need is its size as the driver rounds it. A live block's slack is its size less its
 * need. Idle blocks can be given back before a failure and slack cannot, so slack has the tighter
 * limits. */
#ifndef GM_POOL_BUDGET_H
#define GM_POOL_BUDGET_H

#include "base/class.h"
#include "base/compiler.h"
#include "base/miss.h"

#include <stdbool.h>

/* The driver packs blocks up to this size into shared pages, and gives larger ones whole pages. */
#define GM_LARGEST_PACKED GM_MIB
#define GM_DEVICE_PAGE (2 * GM_MIB)
#define GM_LARGEST_REQUEST (UINT64_C(1) << 56)

struct gm_budget {
    bool is_host, limits_classes;
    uint64_t total;   /* 0 until gm_budget_set_total */
    uint64_t foreign; /* in use, but not by the pool's blocks */
    uint64_t need, packed_need, slack;
    uint64_t idle, idle_unpacked, idle_by_class[GM_CLASS_COUNT];
    uint64_t peak_need; /* the most that the program would have used with no pool */
    uint64_t ceiling, kept_free, slack_limit, idle_limit, class_limit[GM_CLASS_COUNT];
    uint64_t peak_slack;
    struct gm_cache *caches;
    unsigned releasing; /* threads with blocks on their way back to the driver */
};

/* What one allocation asks of the pool. */
struct gm_request {
    uint64_t bytes, need;
    enum gm_class class;
    bool varies; /* its site has asked for different sizes */
};

void gm_budget_set_total(struct gm_budget *budget, uint64_t total, bool is_host);

static inline uint64_t gm_round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t gm_need(bool is_host, uint64_t bytes)
{
    uint64_t large_step = is_host ? 4096 : GM_DEVICE_PAGE;
    return gm_round_up(bytes, bytes <= GM_LARGEST_PACKED ? 512 : large_step);
}

static inline uint64_t gm_budget_reserved(const struct gm_budget *budget)
{
    return budget->need + budget->slack + budget->idle;
}

static inline uint64_t gm_budget_free(const struct gm_budget *budget)
{
    return gm_less(budget->total, budget->foreign + gm_budget_reserved(budget));
}

/* Whether blocks of this need may be kept for reuse at all. */
bool gm_budget_keeps(const struct gm_budget *budget, uint64_t need);
/* Whether an idle block of `size` may serve the request. */
bool gm_budget_may_lend(const struct gm_budget *budget, const struct gm_request *request,
                        uint64_t size);
/* The size of block to take from the driver. */
uint64_t gm_budget_new_size(const struct gm_budget *budget, const struct gm_request *request);

/* Why idle blocks must go before a new block of this size and need (both 0 for none) comes, or
 * GM_MISS_NONE. *class is GM_CLASS_UNSET, unless it is one class's blocks that must go. */
enum gm_miss gm_budget_excess(const struct gm_budget *budget, uint64_t size, uint64_t need,
                              enum gm_class *class);

/* A quick test: false only if gm_budget_excess would find none with no new block. */
static inline bool gm_budget_may_be_exceeded(const struct gm_budget *budget)
{
    uint64_t reserved = gm_budget_reserved(budget);
    return reserved > budget->ceiling || budget->idle > budget->idle_limit ||
           budget->limits_classes || reserved + budget->foreign + budget->kept_free > budget->total;
}

static inline uint64_t gm_packed_part(const struct gm_budget *budget, uint64_t need)
{
    return need <= GM_LARGEST_PACKED && !budget->is_host ? need : 0;
}

/* What the live blocks, and one more, would take with no pool. */
static inline uint64_t gm_budget_footprint_with(const struct gm_budget *budget, uint64_t need)
{
    uint64_t packed = budget->packed_need + gm_packed_part(budget, need);
    return budget->need + need - packed + gm_round_up(packed, GM_DEVICE_PAGE);
}

void gm_budget_set_peak(struct gm_budget *budget, uint64_t peak);

static inline void gm_budget_add_live(struct gm_budget *budget, uint64_t size, uint64_t need)
{
    uint64_t footprint = gm_budget_footprint_with(budget, need);
    if (gm_unlikely(footprint > budget->peak_need))
        gm_budget_set_peak(budget, footprint);
    budget->need += need;
    budget->packed_need += gm_packed_part(budget, need);
    budget->slack += size - need;
    if (gm_unlikely(budget->slack > budget->peak_slack))
        budget->peak_slack = budget->slack;
}

static inline void gm_budget_drop_live(struct gm_budget *budget, uint64_t size, uint64_t need)
{
    budget->need -= need;
    budget->packed_need -= gm_packed_part(budget, need);
    budget->slack -= size - need;
}

#endif
