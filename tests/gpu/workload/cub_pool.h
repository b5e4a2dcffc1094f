/* CUB's caching allocator, callable from C: growth factor 2, and no limit on its cache. */
#ifndef WORKLOAD_CUB_POOL_H
#define WORKLOAD_CUB_POOL_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t cub_allocate(void **block, size_t bytes);
cudaError_t cub_free(void *block);

#ifdef __cplusplus
}
#endif

#endif
