#include "core/fence.h"

#include <stdlib.h>

struct mark {
    struct gm_context *context;
    CUevent event;
};

struct gm_fence {
    unsigned references, count;
    unsigned passed; /* the first so many marks */
    struct mark marks[];
};

/* Events are reused rather than destroyed, which would take a driver call under the lock. */
static void keep_event(struct gm_context *context, CUevent event)
{
    if (context->spare_count == context->spare_capacity) {
        unsigned capacity = context->spare_capacity * 2 + 8;
        CUevent *events = realloc(context->spare_events, capacity * sizeof(CUevent));
        if (!events) {
            gm_note_no_memory();
            return;
        }
        context->spare_events = events;
        context->spare_capacity = capacity;
    }
    context->spare_events[context->spare_count++] = event;
}

void gm_fence_drop(struct gm_fence *fence)
{
    if (--fence->references > 0)
        return;
    for (struct mark *mark = fence->marks; mark < fence->marks + fence->count; mark++) {
        if (mark->event)
            keep_event(mark->context, mark->event);
        gm_context_drop(mark->context);
    }
    free(fence);
}

static CUresult create_event(struct mark *mark)
{
    struct gm_visit visit;
    CUresult result = gm_visit_begin(&visit, mark->context->handle, false);
    unsigned flags = 0;
    CUevent event = NULL;
    if (result == CUDA_SUCCESS) {
        /* A wait for it should spin or sleep as the context's own waits do. */
        GM_CALL(CtxGetFlags, &flags);
        bool sleeps = (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_BLOCKING_SYNC;
        result = GM_CALL(EventCreate, &event,
                         CU_EVENT_DISABLE_TIMING | (sleeps ? CU_EVENT_BLOCKING_SYNC : 0));
    }
    gm_visit_end(&visit);
    mark->event = result == CUDA_SUCCESS ? event : NULL;
    return result;
}

/* A primary context's event or wait takes in the work of its green contexts. */
static bool is_covered(const struct gm_context *context)
{
    const struct gm_context *primary =
        context->origin == GM_CONTEXT_GREEN ? gm_primary_of(context->device) : NULL;
    return primary && primary->made_at;
}

static bool is_wanted(const struct gm_context *context, const struct gm_context *owner,
                      unsigned whom)
{
    return whom & (context == owner ? GM_OWNER : GM_OTHERS) && !is_covered(context);
}

/* NULL if one of the contexts is not ours to touch. */
static struct gm_fence *plan(const struct gm_context *owner, unsigned whom)
{
    unsigned count = 0;
    for (struct gm_context *context = gm_core.contexts; context; context = context->next) {
        if (is_wanted(context, owner, whom) && (context->ending || context->faulted))
            return NULL;
        count += is_wanted(context, owner, whom);
    }
    struct gm_fence *fence = malloc(sizeof *fence + count * sizeof(struct mark));
    if (!fence) {
        gm_note_no_memory();
        return NULL;
    }
    *fence = (struct gm_fence){.references = 1};
    for (struct gm_context *context = gm_core.contexts; context; context = context->next) {
        if (!is_wanted(context, owner, whom))
            continue;
        gm_context_hold(context);
        CUevent spare = context->spare_count ? context->spare_events[--context->spare_count] : NULL;
        fence->marks[fence->count++] = (struct mark){context, spare};
    }
    return fence;
}

static void pin_all(struct gm_fence *fence, int change)
{
    gm_core.gate_users += (unsigned)change;
    for (unsigned i = 0; i < fence->count; i++)
        fence->marks[i].context->pins += (unsigned)change;
}

struct gm_fence *gm_fence_create(struct gm_context *owner, unsigned whom, CUresult *result)
{
    *result = CUDA_ERROR_NOT_SUPPORTED;
    bool possible = gm_driver.CtxRecordEvent && !gm_core.captures && !owner->ended;
    struct gm_fence *fence = possible ? plan(owner, whom) : NULL;
    if (!fence)
        return NULL;

    pin_all(fence, +1);
    gm_core_unlock();
    struct mark *mark = fence->marks;
    for (*result = CUDA_SUCCESS; mark < fence->marks + fence->count; mark++) {
        if (!mark->event)
            *result = create_event(mark);
        if (*result == CUDA_SUCCESS)
            *result = GM_CALL(CtxRecordEvent, mark->context->handle, mark->event);
        if (*result != CUDA_SUCCESS)
            break;
    }
    gm_core_lock();
    pin_all(fence, -1);
    if (*result == CUDA_SUCCESS)
        return fence;

    mark->context->faulted |= gm_is_sticky(*result);
    if (mark->context != owner)
        *result = CUDA_ERROR_NOT_SUPPORTED; /* another context's error is not the owner's */
    gm_fence_drop(fence);
    return NULL;
}

/* Relaxed, since a capture may begin at any moment and would bar the call otherwise. */
static CUresult ask(const struct mark *mark, bool wait)
{
    gm_core_unlock();
    struct gm_visit visit;
    CUresult result = gm_visit_begin(&visit, NULL, true);
    if (result == CUDA_SUCCESS)
        result = wait ? GM_CALL(EventSynchronize, mark->event) : GM_CALL(EventQuery, mark->event);
    gm_visit_end(&visit);
    gm_core_lock();
    mark->context->faulted |= gm_is_sticky(result);
    return result;
}

bool gm_fence_has_passed(struct gm_fence *fence)
{
    for (unsigned at; (at = fence->passed) < fence->count;) {
        struct gm_context *context = fence->marks[at].context;
        if (!context->ended) {
            if (context->ending || gm_core.captures)
                return false;
            context->pins++;
            CUresult result = ask(&fence->marks[at], false);
            context->pins--;
            if (result != CUDA_SUCCESS)
                return false;
        }
        fence->passed = GM_MAX(fence->passed, at + 1);
    }
    return true;
}

CUresult gm_fence_wait(struct gm_fence *fence)
{
    return ask(&fence->marks[0], true);
}

/* Whether the first parked block may be reused. One with no fence lacked only a bin. */
static bool first_is_ready(struct gm_cache *cache)
{
    struct gm_fence *fence = cache->parked->fence;
    if (!fence)
        return true;
    fence->references++;
    /* Another thread may take the block meanwhile. */
    bool ready = gm_fence_has_passed(fence) && cache->parked && cache->parked->fence == fence;
    if (ready) {
        cache->parked->fence = NULL;
        fence->references--;
    }
    gm_fence_drop(fence);
    return ready;
}

void gm_unpark(struct gm_cache *cache)
{
    while (cache->parked && first_is_ready(cache)) {
        struct gm_block *block = cache->parked;
        gm_cache_remove(cache, block);
        if (!gm_cache_put(cache, block)) {
            gm_cache_park(cache, block);
            return;
        }
    }
}
