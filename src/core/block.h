/* A block's record from start to end, keeping the ledger and the pool in step. */
#ifndef GM_CORE_BLOCK_H
#define GM_CORE_BLOCK_H

#include "core/core.h"

/* Locked. A record for what the driver has just made, or NULL if there is no memory. A record
 * already at that address is of something freed where no hook saw it, and is dropped. */
struct gm_block *gm_block_open(enum gm_kind kind, struct gm_context *context, uint64_t address);

/* Locked. Gives a new or idle block to the program. */
void gm_block_hand_out(struct gm_block *block, struct gm_site *site, uint64_t bytes);

/* Locked. Takes a block off its site's and its budget's counts. */
void gm_block_take_back(struct gm_block *block, bool freed_by_program);

/* Locked. Drops a record whose counts are settled. */
void gm_block_close(struct gm_block *block);

#endif
