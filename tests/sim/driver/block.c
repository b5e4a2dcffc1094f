/* Driver blocks: multiples of 2 MiB of this process's address space, which take host memory only
 * where they are written. */
#include "sim.h"

#include <linux/memfd.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SPARES 64

static void *blocks;
/* Blocks given back, newest last. They stay mapped so that their addresses come back at once. */
static struct range spares[SPARES];
static size_t spare_count;

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->base < b->base)
        return b->base - a->base >= a->size ? -1 : 0;
    return a->base - b->base >= b->size;
}

void range_insert(void **tree, struct range *range)
{
    if (!tsearch(range, tree, compare_ranges))
        die("out of host memory");
}

void range_remove(void **tree, struct range *range)
{
    tdelete(range, tree, compare_ranges);
}

void *range_find(void *const *tree, CUdeviceptr base, size_t size)
{
    void **node = tfind(&(struct range){base, size}, tree, compare_ranges);
    return node ? *node : NULL;
}

/* glibc has had a wrapper only since 2.27. */
int memory_file(void)
{
    return (int)syscall(SYS_memfd_create, "gpusim", MFD_CLOEXEC);
}

char *pages_map(size_t size, int protection)
{
    char *raw = mmap(NULL, size + BLOCK_BYTES, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw == MAP_FAILED)
        return NULL;
    size_t head = round_up((uintptr_t)raw, BLOCK_BYTES) - (uintptr_t)raw;
    if (head)
        munmap(raw, head);
    munmap(raw + head + size, BLOCK_BYTES - head);
    return raw + head;
}

static CUdeviceptr remove_spare(size_t index)
{
    CUdeviceptr base = spares[index].base;
    memmove(spares + index, spares + index + 1, (--spare_count - index) * sizeof *spares);
    return base;
}

static CUdeviceptr pages_take(size_t size)
{
    for (size_t i = spare_count; i-- > 0;) {
        if (spares[i].size == size)
            return remove_spare(i);
    }
    return (uintptr_t)pages_map(size, PROT_READ | PROT_WRITE);
}

static void pages_give(struct block *block)
{
    char *base = as_host(block->range.base);
    if (block->file >= 0) {
        /* Importers keep the old pages. */
        close(block->file);
        if (mmap(base, block->range.size, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
            die("cannot take back an exported block");
    } else if (settings.fill != FILL_NONE) {
        madvise(base, block->range.size, MADV_DONTNEED);
    }
    if (spare_count == SPARES) {
        munmap(as_host(spares[0].base), spares[0].size);
        remove_spare(0);
    }
    spares[spare_count++] = block->range;
}

static struct block *register_block(CUdeviceptr base, size_t size, size_t bitmap_bytes)
{
    struct block *block = zeroed(sizeof *block + bitmap_bytes);
    block->range = (struct range){base, size};
    block->device = block->file = -1;
    range_insert(&blocks, &block->range);
    return block;
}

struct block *block_adopt(CUdeviceptr base, size_t size)
{
    return register_block(base, size, 0);
}

void block_disown(struct block *block)
{
    range_remove(&blocks, &block->range);
    free(block);
}

bool is_mapped(CUdeviceptr base, size_t size)
{
    for (CUdeviceptr at = base; at - base < size;) {
        const struct block *block = range_find(&blocks, at, 1);
        if (!block)
            return false;
        at = block->range.base + block->range.size;
    }
    return true;
}

static CUresult new_block(int device, size_t size, bool shared, struct block **out)
{
    if (device >= 0)
        TRY(device_charge(device, size));
    CUdeviceptr base = pages_take(size);
    if (!base) {
        if (device >= 0)
            device_refund(device, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = register_block(base, size, shared ? SLOTS / 8 : 0);
    (*out)->device = device;
    return CUDA_SUCCESS;
}

static unsigned slots_for(size_t size)
{
    return (unsigned)(round_up(size, SLOT_BYTES) / SLOT_BYTES);
}

/* The first run of free slots that is long enough, or SLOTS. */
static unsigned find_run(const struct block *block, unsigned wanted)
{
    unsigned run = 0;
    for (unsigned slot = 0; slot < SLOTS;) {
        uint64_t rest = block->taken[slot / 64] >> slot % 64;
        bool taken = rest & 1;
        uint64_t differing = taken ? ~rest : rest;
        unsigned length = differing ? (unsigned)__builtin_ctzll(differing) : 64 - slot % 64;
        run = taken ? 0 : run + length;
        slot += length;
        if (run >= wanted)
            return slot - run;
    }
    return SLOTS;
}

static void flip_slots(struct block *block, unsigned first, unsigned count)
{
    while (count) {
        unsigned room = 64 - first % 64, length = count < room ? count : room;
        block->taken[first / 64] ^= UINT64_MAX >> (64 - length) << first % 64;
        first += length;
        count -= length;
    }
}

/* Drops whole pages instead of writing them, so that memory nobody uses stays unbacked. */
static void clear(const struct block *block, CUdeviceptr base, size_t size)
{
    static const char zeros[SLOT_BYTES];
    size_t page = (size_t)getpagesize();
    size_t head = round_up(base, page) - base;
    if (block->file < 0 && size >= head + 4 * page) {
        size_t whole = (size - head) / page * page;
        madvise(as_host(base + head), whole, MADV_DONTNEED);
        clear(block, base, head);
        clear(block, base + head + whole, size - head - whole);
        return;
    }
    for (size_t at = 0; at < size; at += SLOT_BYTES) {
        if (memcmp(as_host(base + at), zeros, SLOT_BYTES) != 0)
            memset(as_host(base + at), 0, SLOT_BYTES);
    }
}

static CUresult take_slots(struct block **list, int device, unsigned count, struct block **out,
                           CUdeviceptr *address)
{
    unsigned first = 0;
    struct block *block;
    for (block = *list; block; block = block->next) {
        if (block->no_room_for && count >= block->no_room_for)
            continue;
        first = find_run(block, count);
        if (first < SLOTS)
            break;
        block->no_room_for = count;
    }
    if (!block) {
        TRY(new_block(device, BLOCK_BYTES, true, &block));
        block->list = list;
        DL_PREPEND(*list, block);
        first = 0;
    }
    flip_slots(block, first, count);
    *out = block;
    *address = block->range.base + (size_t)first * SLOT_BYTES;
    if (settings.fill == FILL_ZERO && first < block->untouched_from)
        clear(block, *address, (size_t)count * SLOT_BYTES);
    block->untouched_from = (unsigned)larger(block->untouched_from, first + count);
    return CUDA_SUCCESS;
}

CUresult block_take(struct block **list, int device, size_t size, struct block **block,
                    CUdeviceptr *address)
{
    if (size >= ABSURD_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (list && size <= MEBIBYTE) {
        TRY(take_slots(list, device, slots_for(size), block, address));
    } else {
        TRY(new_block(device, round_up(size, BLOCK_BYTES), false, block));
        *address = (*block)->range.base;
    }
    (*block)->tenants++;
    if (settings.fill == FILL_POISON)
        memset(as_host(*address), GPUSIM_POISON, size);
    return CUDA_SUCCESS;
}

size_t block_give(struct block *block, struct range range)
{
    if (block->list) {
        flip_slots(block, (unsigned)((range.base - block->range.base) / SLOT_BYTES),
                   slots_for(range.size));
        block->no_room_for = 0;
        DL_DELETE(*block->list, block);
    }
    if (--block->tenants) {
        if (block->list)
            DL_PREPEND(*block->list, block);
        return 0;
    }
    size_t size = block->range.size;
    if (block->device >= 0)
        device_refund(block->device, size);
    pages_give(block);
    block_disown(block);
    return size;
}
