/* Every count that the report gives. One lock guards it and the pool together, which keeps the two
 * exact against each other. The lock is never held over a call to the driver, the loader or the
 * unwinder, or over I/O; every function here needs it. */
#ifndef GM_TRACE_LEDGER_H
#define GM_TRACE_LEDGER_H

#include "base/clock.h"
#include "base/lock.h"
#include "trace/site.h"
#include "trace/timeline.h"

enum {
    GM_MOST_SITES = 100000,
    GM_PRECISE_WORK = 1 << 16
};

struct gm_device {
    uint64_t live_bytes, peak_live_bytes;
    uint64_t unpooled_bytes; /* the part of live_bytes that is neither pooled nor managed */
    uint64_t managed_bytes;
    uint64_t other_bytes;         /* in use beyond our records when last asked, or GM_UNKNOWN */
    uint64_t most_resident_bytes; /* of managed memory, going by the same answer */
    uint64_t total_bytes;
    const uint64_t *cached_bytes; /* NULL until the device is first used */
    char name[128];
    bool has_uuid;
    unsigned char uuid[16];
    struct gm_device_sample samples[GM_SAMPLES];
};

/* Managed memory that the driver's count of used bytes has no room for. */
static inline uint64_t gm_nonresident_bytes(const struct gm_device *device)
{
    return gm_less(device->managed_bytes, device->most_resident_bytes);
}

/* What the driver would call free, with the pool holding `reserved`. */
static inline uint64_t gm_free_bytes(const struct gm_device *device, uint64_t reserved)
{
    uint64_t other = device->other_bytes == GM_UNKNOWN ? 0 : device->other_bytes;
    return gm_less(device->total_bytes + gm_nonresident_bytes(device),
                   reserved + device->unpooled_bytes + device->managed_bytes + other);
}

struct gm_ledger {
    _Alignas(64) struct gm_lock lock;
    unsigned shift;
    uint64_t now; /* when the last change was made */
    uint64_t work, next_step, next_sample_ns;
    uint64_t first_of_frees, last_of_frees; /* the work at each end of the last unbroken run */
    uint64_t allocations;                   /* of memory */
    uint64_t uses; /* frees of memory, and launches: what loading a model does not do */
    uint64_t live_bytes, high_bytes, peak_bytes, peak_number, peak_ns;
    uint64_t class_bytes[GM_CLASS_COUNT], host_bytes, resident_bytes;
    struct gm_site **sites;
    uint32_t site_count, site_capacity;
    bool overflowed;
    int device_count;
    uint64_t step_ns[GM_STEPS]; /* when each step of the sites' series ended */
    struct gm_timeline timeline;
    struct gm_device devices[GM_MOST_DEVICES];
};

extern struct gm_ledger gm_ledger;

/* A busy program gets the cheap clock. Differences of it are still right on average, since a span
 * is as likely to hold a tick as it is long. */
static inline uint64_t gm_ledger_clock(void)
{
    return gm_ledger.work < GM_PRECISE_WORK ? gm_now() : gm_now_coarse();
}

void gm_ledger_roll(uint64_t now);

/* Moves time on. Call it before a change. */
static inline void gm_ledger_set_time(uint64_t now)
{
    if (gm_unlikely(now >= gm_ledger.next_sample_ns || gm_ledger.work >= gm_ledger.next_step))
        gm_ledger_roll(now);
    gm_ledger.now = GM_MAX(gm_ledger.now, now);
}

/* The same, for a call of the program's. */
static inline void gm_ledger_tick(uint64_t now)
{
    gm_ledger.work++;
    gm_ledger_set_time(now);
}

struct gm_steps gm_ledger_steps(void);

static inline struct gm_site *gm_ledger_find_site(const struct gm_site_key *key)
{
    struct gm_site *site = key->stack->sites;
    while (site && !(site->key.api == key->api && site->key.device == key->device &&
                     site->key.kind == key->kind && site->key.region == key->region &&
                     site->key.pushed_class == key->pushed_class))
        site = site->next_at_stack;
    return site;
}

/* Finds or adds it; past GM_MOST_SITES, its overflow site. NULL if there is no memory. */
struct gm_site *gm_ledger_add_site(const struct gm_site_key *key, enum gm_class by_rule);

/* Brings the site's class up to date, and returns it. */
static inline enum gm_class gm_ledger_classify(struct gm_site *site)
{
    enum gm_class class = gm_site_class(site, gm_ledger.allocations);
    if (gm_unlikely(class != site->class) && gm_kind_is_memory(site->key.kind)) {
        gm_ledger.class_bytes[site->class] -= site->live_bytes;
        gm_ledger.class_bytes[class] += site->live_bytes;
        site->class = class;
    }
    return class;
}

static inline uint64_t gm_ledger_bytes_at_peak(const struct gm_site *site)
{
    return site->peak_number == gm_ledger.peak_number ? site->bytes_at_peak : site->live_bytes;
}

#endif
