#include "pool/block.h"

#include "base/log.h"

#include <stdlib.h>

enum {
    FIRST_BUCKET_BITS = 12
};

static void link_block(struct gm_blocks *blocks, struct gm_block *block)
{
    struct gm_block **bucket = gm_block_bucket(blocks, block->address);
    block->next_in_bucket = *bucket;
    *bucket = block;
}

/* If this fails the old table serves on, with longer chains. */
static void grow(struct gm_blocks *blocks)
{
    struct gm_block **old = blocks->buckets;
    size_t old_count = old ? (size_t)1 << blocks->bucket_bits : 0;
    unsigned bits = old ? blocks->bucket_bits + 1 : FIRST_BUCKET_BITS;
    struct gm_block **buckets = calloc((size_t)1 << bits, sizeof(struct gm_block *));
    if (!buckets) {
        gm_note_no_memory();
        return;
    }
    blocks->buckets = buckets;
    blocks->bucket_bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        for (struct gm_block *block = old[i], *next; block; block = next) {
            next = block->next_in_bucket;
            link_block(blocks, block);
        }
    }
    free(old);
}

static void add_slab(struct gm_blocks *blocks)
{
    struct gm_slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return;
    slab->next = blocks->slabs;
    blocks->slabs = slab;
    for (size_t i = GM_SLAB_BLOCKS; i-- > 0;)
        gm_block_destroy(blocks, &slab->blocks[i]);
}

struct gm_block *gm_block_create(struct gm_blocks *blocks)
{
    if (!blocks->buckets || blocks->count * 3 > (size_t)1 << blocks->bucket_bits)
        grow(blocks);
    if (!blocks->unused)
        add_slab(blocks);
    struct gm_block *block = blocks->unused;
    if (!block || !blocks->buckets)
        return NULL;
    blocks->unused = block->next;
    *block = (struct gm_block){0};
    return block;
}

void gm_block_destroy(struct gm_blocks *blocks, struct gm_block *block)
{
    block->state = GM_BLOCK_UNUSED;
    block->next = blocks->unused;
    blocks->unused = block;
}

void gm_block_insert(struct gm_blocks *blocks, struct gm_block *block)
{
    link_block(blocks, block);
    blocks->count++;
}

void gm_block_remove(struct gm_blocks *blocks, struct gm_block *block)
{
    struct gm_block **link = gm_block_bucket(blocks, block->address);
    while (*link && *link != block)
        link = &(*link)->next_in_bucket;
    if (*link) {
        *link = block->next_in_bucket;
        blocks->count--;
    }
}
