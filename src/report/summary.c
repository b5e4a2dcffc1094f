#include "report/summary.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "report/origin.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TOP_LEAKS = 5,
    TOP_GROWTH = 3
};

#define SAY(...) gm_log(GM_LOG_INFO, __VA_ARGS__)

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_usage(const char *name, const struct gm_usage *usage)
{
    SAY("%-13s %11" PRIu64 " %11" PRIu64 " %11s %11s %8" PRIu64, name, usage->allocations,
        usage->frees, gm_size(usage->bytes_at_peak).text, gm_size(usage->leaked_bytes).text,
        usage->leaked_blocks);
}

/* Growth first, memory before objects, then by size. */
static bool is_worse(const struct gm_site_view *a, const struct gm_site_view *b)
{
    bool a_grows = a->judgement.verdict == GM_GROWING, b_grows = b->judgement.verdict == GM_GROWING;
    if (a_grows != b_grows)
        return a_grows;
    if (gm_is_memory_site(a) != gm_is_memory_site(b))
        return gm_is_memory_site(a);
    return a->usage.leaked_bytes > b->usage.leaked_bytes;
}

/* Fills `worst`, and returns how many sites qualify in all. Objects count only if they grow. */
static size_t find_worst(const struct gm_view *view, enum gm_verdict at_least,
                         const struct gm_site_view **worst, size_t room)
{
    size_t count = 0;
    for (const struct gm_site_view *entry = view->sites; entry < view->sites + view->site_count;
         entry++) {
        if (entry->judgement.verdict < (gm_is_memory_site(entry) ? at_least : GM_GROWING))
            continue;
        size_t at = GM_MIN(count, room);
        for (; at > 0 && is_worse(entry, worst[at - 1]); at--) {
            if (at < room)
                worst[at] = worst[at - 1];
        }
        if (at < room)
            worst[at] = entry;
        count++;
    }
    return count;
}

static void print_leak(const struct gm_view *view, const struct gm_site_view *entry,
                       const char *note)
{
    const struct gm_site_key *key = &entry->site.key;
    const char *verdict = gm_verdict_name(entry->judgement.verdict);
    struct gm_origin_text origin = gm_describe_origin(key->stack, view->detail);
    uint64_t blocks = entry->usage.leaked_blocks;
    if (gm_is_memory_site(entry))
        SAY("  %-7s %10s in %" PRIu64 " %s block%s from %s%s", verdict,
            gm_size(entry->usage.leaked_bytes).text, blocks, gm_kind_name(key->kind),
            plural(blocks), origin.text, note);
    else
        SAY("  %-7s %10" PRIu64 " %s%s from %s", verdict, blocks, gm_kind_name(key->kind),
            plural(blocks), origin.text);
}

static void print_failures(const struct gm_view *view)
{
    const struct gm_failure *standing = NULL, *invalid = NULL;
    uint64_t invalid_frees = 0;
    for (unsigned i = 0; i < view->failures.count; i++) {
        const struct gm_failure *failure = &view->failures.entries[i];
        if (failure->error == GM_INVALID_FREE) {
            invalid = failure;
            invalid_frees += failure->count;
        } else if (!failure->recovered) {
            standing = failure;
        }
    }
    if (standing)
        SAY("ran out of memory at %" PRIu64 " s, asking for %s in %s",
            (uint64_t)gm_process_seconds(standing->time_ns), gm_size(standing->bytes).text,
            gm_describe_origin(standing->stack, view->detail).text);
    if (invalid)
        SAY("%" PRIu64 " invalid free%s, the last in %s", invalid_frees, plural(invalid_frees),
            gm_describe_origin(invalid->stack, view->detail).text);
}

void gm_print_summary(const struct gm_view *view, const char *path)
{
    SAY("%-13s %11s %11s %11s %11s %8s", "class", "allocations", "frees", "at peak", "leaked",
        "blocks");
    for (int i = 0; i < GM_CLASS_COUNT; i++) {
        if (view->classes[i].allocations > 0)
            print_usage(gm_class_names[i], &view->classes[i]);
    }
    print_usage("total", &view->totals);
    if (view->hits + view->misses > 0)
        SAY("the pool served %" PRIu64 " of %" PRIu64 " requests and reserved at most %s",
            view->hits, view->hits + view->misses, gm_size(view->peak_reserved_bytes).text);

    const struct gm_site_view *worst[TOP_LEAKS];
    size_t count = find_worst(view, GM_STEADY, worst, TOP_LEAKS);
    SAY("%s", count ? "not freed at exit:" : "no leaks");
    for (size_t i = 0; i < GM_MIN(count, (size_t)TOP_LEAKS); i++)
        print_leak(view, worst[i], "");
    if (count > TOP_LEAKS)
        SAY("  and %zu more site%s", count - TOP_LEAKS, plural(count - TOP_LEAKS));
    print_failures(view);
    if (*path)
        SAY("for more: gpumem-report %s%s", count ? "leaks " : "", path);
}

static void describe_rate(char *text, size_t size, double per_second, double seconds_to_full)
{
    int used = snprintf(text, size, ": %s a minute", gm_size((uint64_t)(per_second * 60)).text);
    uint64_t seconds = seconds_to_full < 1e15 ? (uint64_t)GM_MAX(seconds_to_full, 0.0) : 0;
    uint64_t unit = seconds >= 7200 ? 3600 : seconds >= 120 ? 60 : 1;
    if (seconds > 0)
        snprintf(text + used, size - (size_t)used, ", device full in %" PRIu64 " %s",
                 seconds / unit,
                 unit == 3600 ? "h"
                 : unit == 60 ? "min"
                              : "s");
}

bool gm_print_growth(const struct gm_view *view, const char *path)
{
    const struct gm_site_view *worst[TOP_GROWTH];
    size_t count = find_worst(view, GM_GROWING, worst, TOP_GROWTH);
    if (count == 0)
        return false;
    SAY("process %d is still growing after %" PRIu64 " s:", (int)gm_process.pid,
        (uint64_t)gm_process_seconds(view->steps.now_ns));
    for (size_t i = 0; i < GM_MIN(count, (size_t)TOP_GROWTH); i++) {
        char rate[80];
        describe_rate(rate, sizeof rate, worst[i]->judgement.per_second,
                      gm_seconds_to_full(view, worst[i]));
        print_leak(view, worst[i], rate);
    }
    if (*path)
        SAY("for more: gpumem-report growth %s", path);
    return true;
}

void gm_print_failure(const struct gm_failure *failure, enum gm_detail detail)
{
    char place[64] = "";
    if (failure->free_bytes != GM_UNKNOWN)
        snprintf(place, sizeof place, " with %s free on device %d",
                 gm_size(failure->free_bytes).text, failure->device);
    gm_log(GM_LOG_WARNING, "out of memory: %s asked for %s%s, in %s",
           gm_api_name(failure->api, failure->stack, detail),
           failure->bytes ? gm_size(failure->bytes).text : "memory", place,
           gm_describe_origin(failure->stack, detail).text);
    for (const struct gm_holder *holder = failure->holders;
         holder < failure->holders + GM_HOLDERS && holder->site; holder++)
        gm_log(GM_LOG_WARNING, "  %10s in %" PRIu64 " block%s held by %s",
               gm_size(holder->bytes).text, holder->blocks, plural(holder->blocks),
               gm_describe_origin(holder->site->key.stack, detail).text);
}
