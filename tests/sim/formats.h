#ifndef SIM_FORMATS_H
#define SIM_FORMATS_H

#include <cuda.h>

/* 0 for a format that the simulator lacks. */
static inline size_t array_element_bytes(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    if (shape->NumChannels != 1 && shape->NumChannels != 2 && shape->NumChannels != 4)
        return 0;
    switch (shape->Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return shape->NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return (size_t)2 * shape->NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return (size_t)4 * shape->NumChannels;
    default:
        return 0;
    }
}

#endif
