/* Blocks that others come to know of. A block that was exported keeps its old handle and its
 * importers, and one whose attributes were set keeps them, so neither may be reused. */
#ifndef GM_CORE_SHARING_H
#define GM_CORE_SHARING_H

#include "core/core.h"

/* What the driver says of an address. */
struct gm_place {
    bool is_known; /* false for pageable memory */
    bool on_host;
    int device;
    uint64_t base, bytes;
};

struct gm_place gm_locate(uint64_t address);

/* These take any address within the block. */
void gm_mark_exported(uint64_t address);
void gm_mark_altered(uint64_t address);

/* Records memory that another process exported. */
void gm_record_import(const char *api, uint64_t address, bool dies_with_context);

#endif
