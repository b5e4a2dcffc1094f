/* Entering an allocation or a free in the ledger. Inline, and told the site's kind, so that the
 * path of a cache hit keeps only what device memory needs. All of it needs the ledger's lock. */
#ifndef GM_TRACE_COUNTING_H
#define GM_TRACE_COUNTING_H

#include "trace/ledger.h"
#include "trace/recorder.h"

/* For an allocation that is the site's first, or takes it past its own peak. */
void gm_ledger_note_rise(struct gm_site *site, uint64_t bytes);

/* Saves what the site held at the last peak, and through the steps since its last change. Doing
 * both only now keeps a new peak and a new step from touching every site. */
static GM_ALWAYS_INLINE void gm_ledger_before_change(struct gm_site *site)
{
    if (site->peak_number != gm_ledger.peak_number) {
        site->bytes_at_peak = site->live_bytes;
        site->peak_number = gm_ledger.peak_number;
    }
    if (gm_unlikely(gm_ledger.work >= site->series.step_end))
        gm_series_advance(&site->series, gm_ledger.work, gm_ledger.shift, site->level);
}

/* `change` wraps around for a decrease. */
static GM_ALWAYS_INLINE void gm_ledger_move(const struct gm_site *site, enum gm_kind kind,
                                            uint64_t change, bool is_increase)
{
    gm_ledger.live_bytes += change;
    gm_ledger.class_bytes[site->class] += change;
    if (gm_kind_is_host(kind))
        gm_ledger.host_bytes += change;
    if (site->key.device == GM_NO_DEVICE || kind == GM_KIND_IMPORTED)
        return;
    struct gm_device *device = &gm_ledger.devices[site->key.device];
    device->live_bytes += change;
    if (is_increase && gm_unlikely(device->live_bytes > device->peak_live_bytes))
        device->peak_live_bytes = device->live_bytes;
    if (kind != GM_KIND_DEVICE)
        *(kind == GM_KIND_MANAGED ? &device->managed_bytes : &device->unpooled_bytes) += change;
}

/* Returns the allocation's number, which gm_ledger_free and gm_ledger_sweep take back. */
static GM_ALWAYS_INLINE uint64_t gm_ledger_allocate(struct gm_site *site, enum gm_kind kind,
                                                    uint64_t bytes)
{
    gm_ledger_before_change(site);
    if (gm_unlikely(site->live_bytes < site->series.floor_now))
        site->series.floor_now = site->live_bytes;
    site->level = site->live_bytes += bytes;
    if (gm_unlikely(site->live_bytes > site->peak_bytes || site->allocations == 0))
        gm_ledger_note_rise(site, bytes);
    site->allocations++;
    site->allocated_bytes += bytes;
    if (gm_unlikely(bytes < site->min_size))
        site->min_size = bytes;
    if (gm_unlikely(bytes > site->max_size))
        site->max_size = bytes;
    if (!gm_kind_is_memory(kind))
        return 0;

    gm_ledger_move(site, kind, bytes, true);
    if (gm_ledger.live_bytes > gm_ledger.high_bytes) {
        gm_ledger.high_bytes = gm_ledger.live_bytes;
        if (gm_ledger.live_bytes > gm_ledger.peak_bytes) {
            gm_ledger.peak_bytes = gm_ledger.live_bytes;
            gm_ledger.peak_number++;
            gm_ledger.peak_ns = gm_ledger.now;
        }
    }
    uint64_t number = ++gm_ledger.allocations;
    if (gm_unlikely(gm_is_recording()) && kind == GM_KIND_DEVICE)
        gm_record_allocation(number, bytes, site->id);
    return number;
}

static GM_ALWAYS_INLINE void gm_ledger_drop(struct gm_site *site, enum gm_kind kind, uint64_t bytes,
                                            uint64_t number)
{
    gm_ledger_before_change(site);
    site->live_bytes -= bytes;
    if (gm_kind_is_memory(kind))
        gm_ledger_move(site, kind, -bytes, false);
    if (gm_unlikely(gm_is_recording()) && kind == GM_KIND_DEVICE)
        gm_record_free(number);
}

static GM_ALWAYS_INLINE void gm_ledger_free(struct gm_site *site, enum gm_kind kind, uint64_t bytes,
                                            uint64_t number)
{
    gm_ledger_drop(site, kind, bytes, number);
    site->level -= bytes;
    site->series.floor_now = GM_MIN(site->series.floor_now, site->level);
    site->lifetime_sum += gm_ledger.allocations - number;
    if (gm_unlikely(++site->lifetime_count == GM_LIFETIMES_REMEMBERED)) {
        site->lifetime_sum /= 2;
        site->lifetime_count /= 2;
    }
    site->frees++;
    if (gm_ledger.last_of_frees + 1 < gm_ledger.work)
        gm_ledger.first_of_frees = gm_ledger.work;
    gm_ledger.last_of_frees = gm_ledger.work;
    gm_ledger.uses += gm_kind_is_memory(kind);
}

/* For a block that ended with its context: it is gone, but the program never freed it. */
static inline void gm_ledger_sweep(struct gm_site *site, enum gm_kind kind, uint64_t bytes,
                                   uint64_t number)
{
    gm_ledger_drop(site, kind, bytes, number);
    site->swept_blocks++;
    site->swept_bytes += bytes;
}

#endif
