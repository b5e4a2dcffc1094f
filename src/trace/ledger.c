#include "trace/ledger.h"

#include "base/log.h"
#include "trace/recorder.h"

#include <stdlib.h>

struct gm_ledger gm_ledger;

static void end_step(void)
{
    gm_ledger.step_ns[(gm_ledger.work - 1) >> gm_ledger.shift] = gm_ledger.now;
    if (gm_ledger.work >> gm_ledger.shift == GM_STEPS) {
        for (size_t i = 0; i < GM_STEPS / 2; i++)
            gm_ledger.step_ns[i] = gm_ledger.step_ns[2 * i + 1];
        gm_ledger.shift++;
    }
    gm_ledger.next_step = gm_ledger.work + (UINT64_C(1) << gm_ledger.shift);
}

void gm_ledger_roll(uint64_t now)
{
    if (!gm_ledger.now)
        gm_ledger.now = now;
    if (gm_ledger.work > 0 && gm_ledger.work >= gm_ledger.next_step)
        end_step();
    if (now >= gm_ledger.next_sample_ns) {
        gm_timeline_sample();
        uint64_t interval = gm_ledger.timeline.interval_ns;
        gm_ledger.next_sample_ns = (now / interval + 1) * interval;
    }
}

static struct gm_site *create_site(const struct gm_site_key *key, enum gm_class by_rule)
{
    if (gm_ledger.site_count == gm_ledger.site_capacity) {
        uint32_t capacity = gm_ledger.site_capacity * 2 + 64;
        struct gm_site **sites = realloc(gm_ledger.sites, capacity * sizeof(struct gm_site *));
        if (!sites)
            return NULL;
        gm_ledger.sites = sites;
        gm_ledger.site_capacity = capacity;
    }
    struct gm_site *site = calloc(1, sizeof *site);
    if (!site)
        return NULL;
    site->key = *key;
    site->shared = gm_kind_is_host(key->kind) || key->kind == GM_KIND_IMPORTED;
    if (key->pushed_class != GM_CLASS_UNSET) {
        site->class = key->pushed_class;
        site->class_source = GM_CLASS_BY_API;
    } else if (by_rule != GM_CLASS_UNSET) {
        site->class = by_rule;
        site->class_source = GM_CLASS_BY_RULE;
    }
    site->id = gm_ledger.site_count++;
    gm_ledger.sites[site->id] = site;
    site->next_at_stack = key->stack->sites;
    key->stack->sites = site;
    return site;
}

struct gm_site *gm_ledger_add_site(const struct gm_site_key *key, enum gm_class by_rule)
{
    struct gm_site_key overflow = {gm_stack_overflow(), "(all further sites)", NULL, key->device,
                                   key->kind,           GM_CLASS_UNSET};
    struct gm_site *site = gm_ledger_find_site(key);
    if (!site && (gm_ledger.site_count >= GM_MOST_SITES || key->stack == overflow.stack)) {
        gm_ledger.overflowed = true;
        key = &overflow;
        by_rule = GM_CLASS_UNSET;
        site = gm_ledger_find_site(key);
    }
    if (!site)
        site = create_site(key, by_rule);
    if (!site)
        gm_note_no_memory();
    return site;
}

/* Saves what the site held at the last peak, and through the steps since its last change. Doing
 * both only now keeps a new peak and a new step from touching every site. */
static inline void before_change(struct gm_site *site)
{
    site->bytes_at_peak = gm_ledger_bytes_at_peak(site);
    site->peak_number = gm_ledger.peak_number;
    if (gm_unlikely(gm_ledger.work >= site->series.step_end))
        gm_series_advance(&site->series, gm_ledger.work, gm_ledger.shift, site->level);
}

/* `change` wraps around for a decrease. */
static inline void count_memory(const struct gm_site *site, uint64_t change)
{
    gm_ledger.live_bytes += change;
    gm_ledger.class_bytes[site->class] += change;
    if (site->key.device == GM_NO_DEVICE) {
        gm_ledger.host_bytes += gm_kind_is_host(site->key.kind) ? change : 0;
    } else if (site->key.kind != GM_KIND_IMPORTED) {
        struct gm_device *device = &gm_ledger.devices[site->key.device];
        device->live_bytes += change;
        device->peak_live_bytes = GM_MAX(device->peak_live_bytes, device->live_bytes);
        if (gm_unlikely(site->key.kind != GM_KIND_DEVICE))
            *(site->key.kind == GM_KIND_MANAGED ? &device->managed_bytes
                                                : &device->unpooled_bytes) += change;
    }
}

static void note_rise(struct gm_site *site, uint64_t bytes)
{
    if (site->allocations == 0) {
        site->first_allocation = gm_ledger.allocations;
        site->first_ns = gm_ledger.now;
        site->first_frees = gm_ledger.frees;
        site->min_size = bytes;
    } else if (bytes >= site->max_size + site->max_size / 2 && bytes > site->max_size &&
               site->live_bytes >= site->peak_bytes + site->peak_bytes / 2) {
        site->doublings++;
    }
    site->peak_bytes = site->live_bytes;
    site->rise_ns = gm_ledger.now;
    site->rise_work = gm_ledger.work;
    site->rise_frees = gm_ledger.frees;
}

uint64_t gm_ledger_allocate(struct gm_site *site, uint64_t bytes)
{
    before_change(site);
    site->live_bytes += bytes;
    site->level = site->live_bytes;
    site->series.floor_now = GM_MIN(site->series.floor_now, site->level - bytes);
    if (gm_unlikely(site->live_bytes > site->peak_bytes || site->allocations == 0))
        note_rise(site, bytes);
    site->allocations++;
    site->allocated_bytes += bytes;
    site->min_size = GM_MIN(site->min_size, bytes);
    site->max_size = GM_MAX(site->max_size, bytes);
    if (!gm_kind_is_memory(site->key.kind))
        return 0;

    count_memory(site, bytes);
    gm_ledger.high_bytes = GM_MAX(gm_ledger.high_bytes, gm_ledger.live_bytes);
    if (gm_ledger.live_bytes > gm_ledger.peak_bytes) {
        gm_ledger.peak_bytes = gm_ledger.live_bytes;
        gm_ledger.peak_number++;
        gm_ledger.peak_ns = gm_ledger.now;
    }
    gm_ledger.allocations++;
    if (gm_unlikely(gm_recording) && site->key.kind == GM_KIND_DEVICE)
        gm_record_allocation(gm_ledger.allocations, bytes, site->id);
    return gm_ledger.allocations;
}

static inline void drop(struct gm_site *site, uint64_t bytes, uint64_t number)
{
    before_change(site);
    site->live_bytes -= bytes;
    if (gm_kind_is_memory(site->key.kind))
        count_memory(site, -bytes);
    if (gm_unlikely(gm_recording) && site->key.kind == GM_KIND_DEVICE)
        gm_record_free(number);
}

void gm_ledger_free(struct gm_site *site, uint64_t bytes, uint64_t number)
{
    drop(site, bytes, number);
    site->level -= bytes;
    site->series.floor_now = GM_MIN(site->series.floor_now, site->level);
    float lifetime = (float)(int64_t)(gm_ledger.allocations - number);
    /* The constant keeps a mean of zeros from decaying into slow, denormal numbers. */
    site->lifetime = site->frees ? site->lifetime * 0.875F + (lifetime * 0.125F + 1e-9F) : lifetime;
    site->frees++;
    gm_ledger.frees += gm_kind_is_memory(site->key.kind);
}

void gm_ledger_sweep(struct gm_site *site, uint64_t bytes, uint64_t number)
{
    drop(site, bytes, number);
    site->swept_blocks++;
    site->swept_bytes += bytes;
}
