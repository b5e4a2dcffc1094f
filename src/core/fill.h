#ifndef GM_CORE_FILL_H
#define GM_CORE_FILL_H

#include "core/core.h"

/* A NaN as any floating-point type, and -1 as any integer. */
enum {
    GM_POISON_BYTE = 0xff
};

/* Does what GPUMEM_FILL asks to a block of the current context, and waits until it is done. */
void gm_fill(enum gm_kind kind, uint64_t address, uint64_t bytes);

#endif
