/* Copies through lone_runtime.c. */
#include "expect.h"

#include <cuda_runtime_api.h>

int main(void)
{
    static char pageable[100];
    void *device, *pinned;
    OK(cudaMalloc(&device, 100));
    OK(cudaMallocHost(&pinned, 100));
    OK(cudaMemcpy(device, pageable, 1, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(device, pinned, 2, cudaMemcpyDefault));
    OK(cudaMemcpy(pageable, device, 3, cudaMemcpyDefault));
    OK(cudaMemcpy(pinned, device, 4, cudaMemcpyDeviceToHost));
    return 0;
}
