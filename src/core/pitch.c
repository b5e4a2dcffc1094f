#include "core/pitch.h"

#include "pool/budget.h"

/* A fixed table, in which a new shape pushes out the oldest of its set. */
enum {
    SET_BITS = 9,
    WAYS = 4,
    USUAL_ALIGNMENT = 512
};

static struct answer {
    struct gm_shape shape;
    int device;
    size_t pitch;
} answers[1 << SET_BITS][WAYS];

static struct answer *set_of(int device, const struct gm_shape *shape)
{
    uint64_t mixed = (shape->width << 24) + (shape->height << 6) + (uint64_t)device;
    return answers[mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SET_BITS)];
}

size_t gm_pitch_recall(int device, const struct gm_shape *shape)
{
    const struct answer *set = set_of(device, shape);
    for (int i = 0; i < WAYS; i++) {
        if (set[i].device == device && set[i].shape.width == shape->width &&
            set[i].shape.height == shape->height &&
            set[i].shape.element_bytes == shape->element_bytes)
            return set[i].pitch;
    }
    return 0;
}

void gm_pitch_learn(int device, const struct gm_shape *shape, size_t pitch)
{
    if (gm_pitch_recall(device, shape) == pitch)
        return;
    struct answer *set = set_of(device, shape);
    for (int i = WAYS - 1; i > 0; i--)
        set[i] = set[i - 1];
    set[0] = (struct answer){*shape, device, pitch};
}

uint64_t gm_shape_estimate(const struct gm_shape *shape)
{
    uint64_t bytes, row = gm_round_up(GM_MIN(shape->width, GM_LARGEST_REQUEST), USUAL_ALIGNMENT);
    return __builtin_mul_overflow(row, shape->height, &bytes) ? UINT64_MAX : bytes;
}
