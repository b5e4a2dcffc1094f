/* The pool's policy against a plain model of it, on seeded random requests. */
#include "pool/pool.h"

#include "base/options.h"
#include "expect.h"

enum {
    SLOTS = 200,
    STEPS = 20000,
    SEEDS = 8
};

static struct gm_budget *const budget = &gm_pool.devices[0];
static struct gm_block *live[SLOTS];
static uint64_t next_address = 512;

static void forget(struct gm_block *victims)
{
    for (struct gm_block *next; victims; victims = next) {
        next = victims->next;
        gm_block_remove(&gm_pool.blocks, victims);
        gm_block_destroy(&gm_pool.blocks, victims);
    }
}

/* Checks the budget's sums against the records, and returns the smallest idle block that fits. */
static uint64_t audit(uint64_t bytes)
{
    uint64_t need = 0, slack = 0, idle = 0, smallest = UINT64_MAX;
    for (struct gm_slab *slab = gm_pool.blocks.slabs; slab; slab = slab->next) {
        for (struct gm_block *block = slab->blocks; block < slab->blocks + GM_SLAB_BLOCKS;
             block++) {
            if (block->state == GM_BLOCK_LIVE) {
                need += gm_need(false, block->bytes);
                slack += block->size - gm_need(false, block->bytes);
            } else if (block->state == GM_BLOCK_IDLE) {
                idle += block->size;
                if (block->usable >= bytes)
                    smallest = GM_MIN(smallest, block->usable);
            }
        }
    }
    EXPECT_EQ(budget->need, need);
    EXPECT_EQ(budget->slack, slack);
    EXPECT_EQ(budget->idle, idle);
    return smallest;
}

static struct gm_block *allocate(struct gm_cache *cache, uint64_t bytes, enum gm_class class,
                                 bool check)
{
    struct gm_request request = {bytes, gm_need(false, bytes), class, true};
    uint64_t smallest = check ? audit(bytes) : 0;
    enum gm_miss miss;
    struct gm_block *block = gm_cache_take(cache, &request, &miss);
    if (check && block)
        EXPECT_EQ(block->usable, smallest);
    else if (check)
        EXPECT(smallest > request.need);
    if (!block) {
        struct gm_block *victims = NULL;
        uint64_t size = gm_budget_new_size(budget, &request);
        gm_cache_shed(cache, size, request.need, &victims);
        forget(victims);
        block = gm_block_create(&gm_pool.blocks);
        *block = (struct gm_block){.address = next_address += 512, .usable = size, .size = size};
        gm_block_insert(&gm_pool.blocks, block);
    }
    EXPECT(block->state != GM_BLOCK_LIVE && block->usable >= bytes);
    if (class == GM_CLASS_DEFAULT || class == GM_CLASS_FIXED)
        EXPECT_EQ(block->size, request.need);
    block->state = GM_BLOCK_LIVE;
    block->bytes = bytes;
    block->class = class;
    gm_budget_add_live(budget, block->size, request.need);
    return block;
}

static void release(struct gm_cache *cache, struct gm_block *block)
{
    EXPECT(gm_block_find(&gm_pool.blocks, GM_KIND_DEVICE, block->address) == block);
    gm_budget_drop_live(budget, block->size, gm_need(false, block->bytes));
    EXPECT(gm_cache_put(cache, block));
    enum gm_class class;
    EXPECT(gm_budget_may_be_exceeded(budget) ||
           gm_budget_excess(budget, 0, 0, &class) == GM_MISS_NONE);
    struct gm_block *victims = NULL;
    gm_cache_shed(cache, 0, 0, &victims);
    forget(victims);
}

static void churn(unsigned seed, void (*check_limits)(void))
{
    *budget = (struct gm_budget){0};
    gm_budget_set_total(budget, 8 * GiB, false);
    struct gm_cache *cache = gm_cache_create(budget);
    for (int step = 0; step < STEPS + SLOTS; step++) {
        struct gm_block **slot = &live[step < STEPS ? rand_r(&seed) % SLOTS : step - STEPS];
        if (*slot) {
            release(cache, *slot);
            *slot = NULL;
        } else if (step < STEPS) {
            uint64_t bytes = 1 + (uint64_t)rand_r(&seed) % (64 * MiB >> rand_r(&seed) % 16);
            *slot = allocate(cache, bytes, rand_r(&seed) % GM_CLASS_CROSS_DEVICE, step % 16 == 0);
        }
        check_limits();
    }
    struct gm_block *rest = NULL;
    gm_cache_expire(cache, UINT64_MAX, GM_MISS_COLD, &rest);
    forget(rest);
    EXPECT(gm_cache_is_empty(cache));
    EXPECT_EQ(gm_budget_reserved(budget) + gm_pool.blocks.count, 0);
    gm_cache_destroy(cache);
}

static void churn_with(char *setting, void (*check_limits)(void))
{
    gm_options_load((char *[]){setting, NULL});
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        churn(seed, check_limits);
}

static void within_default_limits(void)
{
    EXPECT(gm_budget_reserved(budget) * 4 <= budget->peak_need * 5);
    EXPECT(budget->slack * 100 < budget->total);
}

static void within_the_peak(void)
{
    EXPECT(gm_budget_reserved(budget) <= budget->peak_need);
    EXPECT_EQ(budget->slack, 0);
}

static void within_cache_limits(void)
{
    EXPECT(budget->idle <= 48 * MiB);
    EXPECT(budget->idle_by_class[GM_CLASS_FLUX] <= 4 * MiB);
}

static void defaults(void)
{
    churn_with(NULL, within_default_limits);
    EXPECT(budget->peak_slack > 0);
}

static void no_headroom(void)
{
    churn_with("GPUMEM_HEADROOM=0", within_the_peak);
}

static void cache_limits(void)
{
    churn_with("GPUMEM_CACHE_LIMIT=48M,flux=4M", within_cache_limits);
}

SCENARIO_MAIN(SCENARIO(defaults), SCENARIO(no_headroom), SCENARIO(cache_limits))
