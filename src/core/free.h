/* Freeing: into the pool where that is safe, and otherwise in the driver. */
#ifndef GM_CORE_FREE_H
#define GM_CORE_FREE_H

#include "core/core.h"

/* cuMemFree for GM_KIND_DEVICE, and cuMemFreeHost for GM_KIND_PINNED. */
CUresult gm_free(enum gm_kind kind, uint64_t address);

/* A free or destroy that the caller passes to the driver. */
struct gm_parting {
    enum gm_kind kind;
    const char *api;
    uint64_t address;
    struct gm_block *block; /* set by gm_parting_begin */
};

/* False if the block is one that the program has freed already. The driver must not hear of that
 * free, since it would succeed; the answer is CUDA_ERROR_INVALID_VALUE. */
bool gm_parting_begin(struct gm_parting *parting);
void gm_parting_end(struct gm_parting *parting, CUresult result);

#endif
