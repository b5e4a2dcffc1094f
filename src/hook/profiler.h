/* The exported CUPTI functions, by which we learn that another client wants it. */
#ifndef GM_HOOK_PROFILER_H
#define GM_HOOK_PROFILER_H

#include "hook/runtime.h"

extern const struct gm_forwarder gm_profiler_forwarders[];
extern const size_t gm_profiler_forwarder_count;

#endif
