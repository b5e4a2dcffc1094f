#ifndef SIM_COPY_H
#define SIM_COPY_H

#include "sim.h"

#pragma GCC visibility push(hidden)

/* One end of a copy, as the caller names it. */
struct place {
    CUmemorytype type;
    CUdeviceptr address;
    CUarray array;
    size_t x, y, z; /* x is in bytes */
    size_t pitch, rows;
};

struct extent {
    size_t width, height, depth;
};

enum timing {
    BLOCKING,
    QUEUED
};

CUresult copy_box(struct place to_place, struct place from_place, struct extent extent,
                  CUstream handle, enum timing timing);
/* The width counts elements of `pattern_bytes` each. */
CUresult fill_box(struct place place, uint32_t pattern, uint32_t pattern_bytes,
                  struct extent extent, CUstream handle, enum timing timing);

#pragma GCC visibility pop

#endif
