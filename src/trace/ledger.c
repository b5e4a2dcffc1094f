#include "trace/ledger.h"

#include "base/log.h"
#include "trace/counting.h"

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

struct gm_steps gm_ledger_steps(void)
{
    struct gm_steps steps = {.count = (unsigned)(gm_ledger.work >> gm_ledger.shift) + 1,
                             .shift = gm_ledger.shift,
                             .work = gm_ledger.work,
                             .now_ns = gm_ledger.now};
    bool ends_in_frees = gm_ledger.last_of_frees == steps.work;
    steps.before_teardown =
        ends_in_frees ? (unsigned)(gm_ledger.first_of_frees >> steps.shift) + 1 : steps.count;
    for (unsigned i = 0; i < steps.count; i++)
        steps.end_ns[i] = i + 1 < steps.count ? gm_ledger.step_ns[i] : steps.now_ns;
    return steps;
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

void gm_ledger_note_rise(struct gm_site *site, uint64_t bytes)
{
    if (site->allocations == 0) {
        site->first_allocation = gm_ledger.allocations;
        site->first_ns = gm_ledger.now;
        site->first_uses = gm_ledger.uses;
        site->min_size = bytes;
    } else if (bytes >= site->max_size + site->max_size / 2 && bytes > site->max_size &&
               site->live_bytes >= site->peak_bytes + site->peak_bytes / 2) {
        site->doublings++;
    }
    site->peak_bytes = site->live_bytes;
    site->rise_ns = gm_ledger.now;
    site->rise_work = gm_ledger.work;
    site->rise_uses = gm_ledger.uses;
}
