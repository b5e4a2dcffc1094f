/* The calls that make and end contexts, and that open one context's memory to another. */
#ifndef GM_CORE_LIFETIME_H
#define GM_CORE_LIFETIME_H

#include "core/context.h"

/* After the driver has made or retained one. */
void gm_context_made(const char *api, CUcontext handle, int device, enum gm_origin origin);
void gm_green_context_made(void *green, int device);
void gm_context_attached(CUcontext handle);

/* Around a retain, which must not come between a last release and our finding that it was. */
void gm_primary_lock(int device);
void gm_primary_unlock(int device);

/* Around a release or a reset. */
void gm_primary_may_end(int device, bool resets);
void gm_primary_settle(int device, bool was_reset);
/* Locked. */
bool gm_primary_is_ending(int device);

/* GM_NO_DEVICE for any other context. */
int gm_device_if_primary(CUcontext handle);

/* Around a destroy or a detach. */
struct gm_context *gm_context_may_end(CUcontext handle);
void gm_context_settle(struct gm_context *context, CUresult result, bool detached);

struct gm_green_ending {
    struct gm_context *context;
    uint64_t devices; /* a bit for each whose primary it may release */
};

/* Around the end of a green context, which releases its device's primary. */
struct gm_green_ending gm_green_may_end(void *green);
void gm_green_settle(struct gm_green_ending ending, CUresult result);

/* The current context may now, or may no longer, use `owner`'s memory. */
void gm_peer_access(CUcontext owner, bool enabled);

void gm_lifetime_after_fork(void);

#endif
