#include "core/failure.h"

#include "core/device.h"
#include "core/reporting.h"
#include "core/site.h"
#include "trace/failures.h"
#include "trace/threads.h"

#define LONGEST_ARRIVAL_NS (200 * GM_MILLISECOND)

/* Another thread may have been given the last of the memory, and not yet be among its holders. */
static void await_arrivals(void)
{
    uint64_t deadline = gm_now() + LONGEST_ARRIVAL_NS;
    gm_core_lock();
    while (gm_core.arriving > 0 && gm_now() < deadline)
        gm_core_pause();
    gm_core_unlock();
}

void gm_out_of_memory(const struct gm_site_key *key, uint64_t bytes)
{
    gm_activate();
    if (!gm_thread.number)
        gm_thread.number = gm_threads_join();
    struct gm_failure failure = {.error = GM_OUT_OF_MEMORY,
                                 .stack = key->stack,
                                 .api = key->api,
                                 .kind = key->kind,
                                 .device = key->device,
                                 .bytes = bytes,
                                 .thread = gm_thread.number,
                                 .free_bytes = GM_UNKNOWN};
    await_arrivals();
    struct gm_context *context = gm_lock_with_context();
    gm_ledger_tick(gm_now());
    if (context && context->device == key->device) {
        gm_context_hold(context);
        gm_device_sample(context);
        gm_context_drop(context);
    }
    if (key->device != GM_NO_DEVICE && gm_ledger.devices[key->device].other_bytes != GM_UNKNOWN)
        failure.free_bytes = gm_free_bytes(&gm_ledger.devices[key->device],
                                           gm_budget_reserved(gm_budget_of(key->device)));
    gm_failure_add(&failure);
    gm_thread.has_failure = true;
    gm_core_unlock();
    if (!gm_thread.has_fallback)
        gm_report_failure(&failure);
}

void gm_remember_free(const struct gm_block *block)
{
    gm_failures.recent_frees[gm_failures.recent_count++ % GM_RECENT_FREES] =
        (struct gm_recent_free){block->address, block->bytes, block->site, block->freed_at};
}

void gm_invalid_free(enum gm_kind kind, const char *api, uint64_t address)
{
    gm_activate();
    struct gm_site_key key = gm_site_key(kind, api);
    struct gm_failure failure = {.error = GM_INVALID_FREE,
                                 .stack = key.stack,
                                 .api = key.api,
                                 .kind = kind,
                                 .device = GM_NO_DEVICE,
                                 .address = address};
    gm_core_lock();
    gm_ledger_tick(gm_ledger_clock());
    /* A block that is still live was given to the wrong kind of free. */
    const struct gm_block *live = gm_block_find(&gm_pool.blocks, kind, address);
    if (live && live->state == GM_BLOCK_LIVE) {
        failure.bytes = live->bytes;
        failure.site = live->site;
    }
    uint64_t count = gm_failures.recent_count;
    for (uint64_t age = 1; !failure.site && age <= GM_MIN(count, GM_RECENT_FREES); age++) {
        const struct gm_recent_free *old =
            &gm_failures.recent_frees[(count - age) % GM_RECENT_FREES];
        if (old->address == address) {
            failure.bytes = old->bytes;
            failure.site = old->site;
            failure.earlier_free = old->stack;
        }
    }
    if (failure.site)
        failure.device = failure.site->key.device;
    gm_failure_add(&failure);
    gm_core_unlock();
}
