/* What happens when an allocation finally fails, or a free is invalid. */
#ifndef GM_CORE_FAILURE_H
#define GM_CORE_FAILURE_H

#include "core/core.h"

/* Records it, says so and writes the report, before the program hears and perhaps aborts. */
void gm_out_of_memory(const struct gm_site_key *key, uint64_t bytes);

/* Locked. Keeps the last few frees, so that a second free can name the first. */
void gm_remember_free(const struct gm_block *block);
void gm_invalid_free(enum gm_kind kind, const char *api, uint64_t address);

#endif
