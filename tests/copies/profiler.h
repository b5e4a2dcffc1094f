/* Another client of CUPTI, as torch.profiler is. */
#ifndef COPIES_PROFILER_H
#define COPIES_PROFILER_H

#include <stddef.h>

struct profiler {
    /* `manner` is "subscribes", "enables-first" or "registers-first". */
    void (*start)(const char *manner);
    /* Returns the bytes of the timed copies that it was told of. */
    size_t (*stop)(void);
};

extern const struct profiler profiler;

#endif
