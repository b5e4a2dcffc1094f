/* The exported runtime functions. */
#ifndef GM_HOOK_RUNTIME_H
#define GM_HOOK_RUNTIME_H

#include "core/runtimes.h"

#include <stddef.h>

struct gm_forwarder {
    const char *name;
    void *function;
};

extern const struct gm_forwarder gm_forwarders[];
extern const size_t gm_forwarder_count;

#endif
