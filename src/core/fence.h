/* A mark behind all the work given so far to some contexts, which tells without waiting when that
 * work is done. It takes cuCtxRecordEvent, so driver 12.5 or later. */
#ifndef GM_CORE_FENCE_H
#define GM_CORE_FENCE_H

#include "core/context.h"

enum {
    GM_OWNER = 1,
    GM_OTHERS = 2
};

struct gm_fence;

/* Relocks. Marks the owner, every other context, or both. NULL with *result set if it cannot. */
struct gm_fence *gm_fence_create(struct gm_context *owner, unsigned whom, CUresult *result);

/* Relocks. False too while a capture is open. */
bool gm_fence_has_passed(struct gm_fence *fence);

/* Relocks. For a fence on the owner alone, and only where the program would have waited too. */
CUresult gm_fence_wait(struct gm_fence *fence);

/* Locked. */
void gm_fence_drop(struct gm_fence *fence);

/* Relocks. Makes idle the parked blocks whose fences have passed. Its context must be held. */
void gm_unpark(struct gm_cache *cache);

/* Locked. Whether contexts other than the owner may be using blocks of this cache. */
static inline bool gm_cache_is_open_to_others(const struct gm_cache *cache)
{
    return (cache->budget->is_host || cache->context->peers > 0) && gm_core.contexts &&
           gm_core.contexts->next;
}

#endif
