#include "trace/failures.h"

#include "trace/ledger.h"

struct gm_failures gm_failures;

static bool competes(const struct gm_site *site, const struct gm_failure *failure)
{
    enum gm_kind kind = site->key.kind;
    if (!gm_kind_is_memory(kind) || kind == GM_KIND_IMPORTED ||
        gm_kind_is_host(kind) != gm_kind_is_host(failure->kind))
        return false;
    return failure->device == GM_NO_DEVICE || site->key.device == failure->device;
}

static void find_holders(struct gm_failure *failure)
{
    for (uint32_t i = 0; i < gm_ledger.site_count; i++) {
        const struct gm_site *site = gm_ledger.sites[i];
        if (!competes(site, failure))
            continue;
        struct gm_holder holder = {site, site->live_bytes,
                                   site->allocations - site->frees - site->swept_blocks};
        for (int rank = 0; rank < GM_HOLDERS; rank++) {
            struct gm_holder displaced = failure->holders[rank];
            if (holder.bytes > displaced.bytes) {
                failure->holders[rank] = holder;
                holder = displaced;
            }
        }
    }
}

/* Takes the entry out, and moves the later ones up so that the list stays in order of time. */
static struct gm_failure take_out(unsigned index)
{
    struct gm_failure failure = gm_failures.entries[index];
    for (gm_failures.count--; index < gm_failures.count; index++)
        gm_failures.entries[index] = gm_failures.entries[index + 1];
    return failure;
}

static void file(struct gm_failure failure)
{
    for (unsigned i = 0; i < gm_failures.count; i++) {
        const struct gm_failure *old = &gm_failures.entries[i];
        if (old->error == failure.error && old->stack == failure.stack &&
            old->recovered == failure.recovered) {
            failure.count += take_out(i).count;
            break;
        }
    }
    if (gm_failures.count == GM_MOST_FAILURES)
        take_out(0);
    gm_failures.entries[gm_failures.count++] = failure;
}

void gm_failure_add(struct gm_failure *failure)
{
    failure->count = 1;
    failure->time_ns = gm_ledger.now;
    if (failure->error == GM_OUT_OF_MEMORY)
        find_holders(failure);
    else
        gm_failures.any_invalid_free = true;
    file(*failure);
}

bool gm_failure_recover(uint32_t thread, const struct gm_site *site, uint64_t bytes)
{
    for (unsigned i = gm_failures.count; i-- > 0;) {
        const struct gm_failure *last = &gm_failures.entries[i];
        if (last->error != GM_OUT_OF_MEMORY || last->thread != thread || last->recovered)
            continue;
        bool same_place = site->key.stack == last->stack && last->stack->depth > 0;
        if (!same_place && !(competes(site, last) && last->bytes > 0 && bytes >= last->bytes))
            return true;
        struct gm_failure failure = take_out(i);
        failure.recovered = true;
        file(failure);
        break;
    }
    return false;
}
