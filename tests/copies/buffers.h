/* One buffer of each sort, for the programs that try every form of copy. Each prints what the
 * report should say of a copy, then a checksum of the buffers. */
#ifndef COPIES_BUFFERS_H
#define COPIES_BUFFERS_H

#include "expect.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    WIDTH = 256,
    HEIGHT = 8,
    DEPTH = 4,
    BYTES = WIDTH * HEIGHT * DEPTH
};

static inline void announce(const char *api, const char *direction, bool pageable, size_t bytes)
{
    printf("%s %s %s %s %zu\n", api, direction, pageable ? "true" : "false",
           strstr(api, "Async") ? "true" : "false", bytes);
}

/* No two copies are of the same width, so none can be taken for another. */
static inline size_t next_width(void)
{
    static size_t width = 8;
    EXPECT(width < WIDTH);
    return ++width;
}

static inline void fill_distinctly(void *buffer)
{
    static uint32_t state = 1;
    for (size_t i = 0; i < BYTES; i++)
        ((uint8_t *)buffer)[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
}

static inline void print_checksum(const void *buffer)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < BYTES; i++)
        sum = sum * 31 + ((const uint8_t *)buffer)[i];
    printf("# %08x\n", sum);
}

#endif
