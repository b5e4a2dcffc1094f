#include "core/sharing.h"

#include "core/context.h"
#include "core/record.h"

struct gm_place gm_locate(uint64_t address)
{
    CUpointer_attribute questions[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0;
    int device = GM_NO_DEVICE;
    uint64_t base = 0, bytes = 0;
    void *answers[] = {&type, &device, &base, &bytes};
    /* Unlike the singular call, this one succeeds for memory that CUDA does not know. */
    if (address)
        GM_CALL(PointerGetAttributes, GM_COUNT(questions), questions, answers, address);
    return (struct gm_place){type != 0, type == 0 || type == CU_MEMORYTYPE_HOST, device, base,
                             bytes};
}

/* These calls are rare, and an answer from our own records cannot fail as the driver's might. */
static struct gm_block *find_containing(uint64_t address)
{
    struct gm_block *block = gm_block_find(&gm_pool.blocks, GM_KIND_DEVICE, address);
    for (struct gm_slab *slab = gm_pool.blocks.slabs; slab && !block; slab = slab->next) {
        for (struct gm_block *at = slab->blocks; at < slab->blocks + GM_SLAB_BLOCKS; at++) {
            if (at->state == GM_BLOCK_LIVE && address - at->address < at->usable)
                return at;
        }
    }
    return block;
}

static void mark(uint64_t address, bool exported)
{
    /* Write-combined memory has a second address on the device, which only the driver can match. */
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_HOST_POINTER;
    uint64_t on_host = 0;
    GM_CALL(PointerGetAttributes, 1, &question, (void *[]){&on_host}, address);
    gm_core_lock();
    struct gm_block *block = find_containing(on_host ? on_host : address);
    if (block && block->state == GM_BLOCK_LIVE) {
        block->shared = true;
        block->site->shared |= exported;
        gm_ledger_classify(block->site);
    }
    gm_core_unlock();
}

void gm_mark_exported(uint64_t address)
{
    mark(address, true);
}

void gm_mark_altered(uint64_t address)
{
    mark(address, false);
}

void gm_record_import(const char *api, uint64_t address, bool dies_with_context)
{
    struct gm_place place = gm_locate(address);
    gm_record(&(struct gm_attempt){.api = api,
                                   .kind = GM_KIND_IMPORTED,
                                   .device = GM_CURRENT_DEVICE,
                                   .bytes = place.bytes,
                                   .outlives_context = !dies_with_context},
              address);
    /* Opening memory on another device can turn on peer access to it without a word. */
    struct gm_context *current = gm_lock_with_context();
    for (struct gm_context *context = gm_core.contexts; context; context = context->next) {
        if (current && context->device != current->device && context->peers == 0 &&
            (context->device == place.device || !place.is_known))
            context->peers = 1;
    }
    gm_core_unlock();
}
