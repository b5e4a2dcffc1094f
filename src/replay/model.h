/* What gpumem-replay puts around the library's own code in place of a GPU and a program. */
#ifndef GM_REPLAY_MODEL_H
#define GM_REPLAY_MODEL_H

#include <stdbool.h>
#include <stdint.h>

/* One idle device of this size, which packs small blocks perfectly. */
void gm_model_install(uint64_t total_bytes);

/* Makes the following calls come from a stack of their own, whose one frame is named site_N.
 * False if there is no memory. */
bool gm_model_enter_site(uint64_t number);

#endif
