/* Allocating the pooled kinds: device memory, plain or pitched, and pinned memory. These and the
 * other entry points of src/core are called between gm_enter and gm_leave, with a driver found. */
#ifndef GM_CORE_ALLOCATE_H
#define GM_CORE_ALLOCATE_H

#include "core/core.h"

CUresult gm_allocate_device(CUdeviceptr *out, size_t bytes);
CUresult gm_allocate_pitched(CUdeviceptr *out, size_t *pitch, size_t width, size_t height,
                             unsigned element_bytes);

/* In place of flags, for cuMemAllocHost, which takes none. */
#define GM_NO_HOST_FLAGS 0x6e6f6e65U
CUresult gm_allocate_pinned(void **out, size_t bytes, unsigned flags);

#endif
