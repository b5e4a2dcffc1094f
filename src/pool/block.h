/* One record for each driver allocation or object, and the table that finds it by address.
 * Nothing in src/pool locks or calls the driver: it decides, and its caller acts. */
#ifndef GM_POOL_BLOCK_H
#define GM_POOL_BLOCK_H

#include "base/kind.h"

#include <stddef.h>
#include <stdint.h>

enum gm_block_state {
    GM_BLOCK_UNUSED,
    GM_BLOCK_LIVE,    /* the program has it */
    GM_BLOCK_LEAVING, /* one thread is freeing it, and no other may touch it */
    GM_BLOCK_PARKED,  /* freed, but the device may still be using it */
    GM_BLOCK_IDLE,
};

struct gm_block {
    uint64_t address; /* or handle */
    struct gm_block *next_in_bucket;
    uint8_t kind;
    uint8_t state;
    uint8_t class;          /* its site's, when it was freed */
    uint8_t cause : 4;      /* enum gm_miss: why it is going back to the driver */
    bool shared : 1;        /* exported or altered, so it must never be reused */
    bool used_abroad : 1;   /* copied by a context other than its own */
    uint32_t thread;        /* that allocated it */
    uint64_t usable;        /* what the driver was asked for */
    uint64_t size;          /* what that costs; 0 if no budget counts the block */
    uint64_t bytes;         /* what the program asked for */
    uint64_t stamp;         /* live: its allocation's number; idle: when it was freed */
    struct gm_cache *cache; /* where it goes when freed; NULL if it cannot be reused */
    struct gm_block *next;  /* in a bin, or in a list of blocks to release */
    struct gm_site *site;
    struct gm_context *context; /* that it dies with, if any */
    struct gm_stack *freed_at;
    union {
        struct gm_fence *fence; /* parked */
        uint64_t extra_opens;   /* imported */
    };
};

enum {
    GM_SLAB_BLOCKS = 512
};

/* Records never move and slabs never go away, so a walk over them can pause. */
struct gm_slab {
    struct gm_slab *next;
    struct gm_block blocks[GM_SLAB_BLOCKS];
};

/* Hand-made because this is the hottest table, and uthash's handle would add 56 bytes a block. */
struct gm_blocks {
    struct gm_block **buckets;
    unsigned bucket_bits;
    size_t count;
    struct gm_block *unused;
    struct gm_slab *slabs;
};

/* A zeroed record that is not yet in the table, or NULL. Inserting it cannot fail. */
struct gm_block *gm_block_create(struct gm_blocks *blocks);
void gm_block_destroy(struct gm_blocks *blocks, struct gm_block *block);
void gm_block_insert(struct gm_blocks *blocks, struct gm_block *block);
/* Does nothing if it is not in the table. */
void gm_block_remove(struct gm_blocks *blocks, struct gm_block *block);

static inline struct gm_block **gm_block_bucket(const struct gm_blocks *blocks, uint64_t address)
{
    return &blocks->buckets[(address ^ address >> 21) * UINT64_C(0x9e3779b97f4a7c15) >>
                            (64 - blocks->bucket_bits)];
}

/* The record at `address`, of any kind in the same space as `kind`. */
static inline struct gm_block *gm_block_find(const struct gm_blocks *blocks, enum gm_kind kind,
                                             uint64_t address)
{
    struct gm_block *block = blocks->buckets ? *gm_block_bucket(blocks, address) : NULL;
    if (block) {
        /* Among many blocks each is a cache miss, so ask for all of its lines at once. */
        __builtin_prefetch(&block->site, 1);
        __builtin_prefetch(&block->fence, 1);
    }
    while (block &&
           (block->address != address || gm_kind_space(block->kind) != gm_kind_space(kind)))
        block = block->next_in_bucket;
    return block;
}

#endif
