/* Sizes of CUDA arrays, from their descriptors. The driver's padding is not included. */
#ifndef GM_HOOK_ARRAY_H
#define GM_HOOK_ARRAY_H

#include "base/kind.h"
#include "cuda/driver.h"

/* Both take NULL. */
uint64_t gm_array_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels);
uint64_t gm_flat_array_bytes(const CUDA_ARRAY_DESCRIPTOR *shape);

uint64_t gm_array_element_bytes(CUarray array);

static inline int gm_location_device(const CUmemLocation *location)
{
    return location->type == CU_MEM_LOCATION_TYPE_DEVICE ? location->id : GM_NO_DEVICE;
}

#endif
