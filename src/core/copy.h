/* Recording a copy: gm_copy_init, gm_copy_add for each transfer in the call, gm_copy_begin, the
 * driver's call, then gm_copy_end. */
#ifndef GM_CORE_COPY_H
#define GM_CORE_COPY_H

#include "core/sharing.h"
#include "trace/copies.h"

/* One end of a transfer, as the call describes it. */
struct gm_end {
    CUmemorytype type;
    uint64_t address;  /* none for an array */
    CUcontext context; /* where the call names one */
};

struct gm_transfer {
    struct gm_end to, from;
    uint64_t bytes;
};

/* A batch counts as one call for each direction in it, pageable or not. */
enum {
    GM_COPY_PARTS = 8
};

struct gm_copy {
    const char *api;
    CUstream stream;
    bool is_async;
    bool captured, several_contexts;
    bool is_guess; /* that there is one context, on `device`; the caller sets it to allow that */
    int device;
    clockid_t clock;
    CUcontext runs_in;
    unsigned part_count;
    uint64_t began_ns;
    uint64_t ticket; /* 0 unless the device is timing it */
    bool pushed;
    struct gm_copy_part parts[GM_COPY_PARTS];
};

void gm_copy_init(struct gm_copy *copy, const char *api, CUstream stream, bool is_async);
void gm_copy_add(struct gm_copy *copy, const struct gm_transfer *transfer);
/* False if the contexts have changed, and the caller must start again from gm_copy_init. */
bool gm_copy_begin(struct gm_copy *copy);
void gm_copy_end(struct gm_copy *copy, CUresult result);

/* As gm_locate; with no driver to ask, it knows only the start of each recorded block. */
struct gm_place gm_copy_locate(uint64_t address);

/* For a copy that a runtime made without the driver's hooks seeing it. */
void gm_copy_record(const char *api, struct gm_copy_part what, bool is_async, uint64_t host_ns);

#endif
