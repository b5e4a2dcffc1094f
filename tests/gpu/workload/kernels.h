/* The only device code in the GPU checks. kernels.cu runs it on a GPU; kernels_sim.c gives the
 * simulator the same effects, so that CI tries everything around it. */
#ifndef WORKLOAD_KERNELS_H
#define WORKLOAD_KERNELS_H

#include <cuda_runtime_api.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* After about delay_us, words[i] = first + i. */
cudaError_t launch_fill(cudaStream_t stream, uint32_t *words, size_t count, uint32_t first,
                        unsigned delay_us);
/* words[i] += amount. */
cudaError_t launch_add(cudaStream_t stream, uint32_t *words, size_t count, uint32_t amount);
cudaError_t launch_nothing(cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
