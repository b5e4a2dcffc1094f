/* The pitches that the driver has chosen. It does not promise any rule, so a shape is served from
 * the pool only once the driver has answered for that very shape. */
#ifndef GM_CORE_PITCH_H
#define GM_CORE_PITCH_H

#include <stddef.h>
#include <stdint.h>

struct gm_shape {
    size_t width, height;
    unsigned element_bytes;
};

/* Locked. 0 if it is not known. */
size_t gm_pitch_recall(int device, const struct gm_shape *shape);
void gm_pitch_learn(int device, const struct gm_shape *shape, size_t pitch);

/* About how many bytes it will take. */
uint64_t gm_shape_estimate(const struct gm_shape *shape);

#endif
