#include "trace/failures.h"

#include "trace/ledger.h"

/* A second try may halve its request, or halve it twice. Anything less is something else. */
enum {
    LEAST_RETRY_SHARE = 4
};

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
static struct gm_failure take_out(struct gm_failures *failures, unsigned index)
{
    struct gm_failure failure = failures->entries[index];
    for (failures->count--; index < failures->count; index++)
        failures->entries[index] = failures->entries[index + 1];
    return failure;
}

static bool stands(const struct gm_failure *failure)
{
    return failure->error == GM_OUT_OF_MEMORY && !failure->recovered;
}

static bool are_alike(const struct gm_failure *a, const struct gm_failure *b)
{
    return a->error == b->error && a->stack == b->stack && a->recovered == b->recovered;
}

/* The oldest, unless that is the last one that the program did not recover from. */
static unsigned least_needed(void)
{
    unsigned standing = 0;
    for (unsigned i = 0; i < gm_failures.count; i++)
        standing += stands(&gm_failures.entries[i]);
    return standing == 1 && stands(&gm_failures.entries[0]);
}

/* While there is room, each thread's failures are kept apart, as it recovers only from its own. */
static void file(struct gm_failure failure)
{
    bool by_thread = stands(&failure) && gm_failures.count < GM_MOST_FAILURES / 2;
    for (unsigned i = 0; i < gm_failures.count; i++) {
        const struct gm_failure *old = &gm_failures.entries[i];
        if (are_alike(old, &failure) && (!by_thread || old->thread == failure.thread)) {
            failure.count += take_out(&gm_failures, i).count;
            break;
        }
    }
    if (gm_failures.count == GM_MOST_FAILURES)
        take_out(&gm_failures, least_needed());
    gm_failures.entries[gm_failures.count++] = failure;
}

static enum gm_novelty novelty(const struct gm_failure *failure)
{
    for (unsigned i = gm_failures.count; i-- > 0;) {
        const struct gm_failure *old = &gm_failures.entries[i];
        if (old->error == failure->error && old->stack == failure->stack)
            return old->bytes == failure->bytes ? GM_REPEAT : GM_NEW_SIZE;
    }
    return GM_NEW_PLACE;
}

void gm_failure_add(struct gm_failure *failure)
{
    failure->count = 1;
    failure->time_ns = gm_ledger.now;
    failure->novelty = novelty(failure);
    if (failure->error == GM_OUT_OF_MEMORY)
        find_holders(failure);
    else
        gm_failures.any_invalid_free = true;
    file(*failure);
}

static bool is_second_try(const struct gm_failure *failure, const struct gm_site *site,
                          uint64_t bytes)
{
    return (site->key.stack == failure->stack && failure->stack->depth > 0) ||
           (competes(site, failure) && failure->bytes > 0 &&
            bytes >= failure->bytes / LEAST_RETRY_SHARE);
}

bool gm_failure_recover(uint32_t thread, const struct gm_site *site, uint64_t bytes)
{
    bool one_stands = false;
    for (unsigned i = 0; i < gm_failures.count;) {
        const struct gm_failure *old = &gm_failures.entries[i];
        bool is_own = stands(old) && old->thread == thread;
        if (!is_own || !is_second_try(old, site, bytes)) {
            one_stands |= is_own;
            i++;
            continue;
        }
        struct gm_failure failure = take_out(&gm_failures, i);
        failure.recovered = true;
        file(failure);
        i = 0;
    }
    return one_stands;
}

void gm_failures_join_threads(struct gm_failures *failures)
{
    for (unsigned i = failures->count; i-- > 0;) {
        unsigned later = i + 1;
        while (later < failures->count &&
               !are_alike(&failures->entries[i], &failures->entries[later]))
            later++;
        if (later < failures->count) {
            failures->entries[later].count += failures->entries[i].count;
            take_out(failures, i);
        }
    }
}
