/* Each runtime call that the shim pools, built as a program with either runtime and as a plugin. */
#include "expect.h"

#include <cuda_runtime_api.h>

int main(void)
{
    for (int round = 0; round < 10; round++) {
        void *plain, *image, *staging, *mapped;
        size_t pitch;
        OK(cudaMalloc(&plain, 3000));
        OK(cudaMallocPitch(&image, &pitch, 1000, 30));
        OK(cudaMallocHost(&staging, 3000));
        OK(cudaHostAlloc(&mapped, 3000, cudaHostAllocMapped));
        EXPECT_EQ(pitch, 1024);

        memset(staging, round, 3000);
        OK(cudaMemcpy(plain, staging, 3000, cudaMemcpyHostToDevice));
        OK(cudaMemcpy2D(image, pitch, plain, 100, 100, 30, cudaMemcpyDeviceToDevice));
        OK(cudaMemcpy2DAsync(mapped, 100, image, pitch, 100, 30, cudaMemcpyDefault, NULL));
        OK(cudaStreamSynchronize(NULL));
        OK(memcmp(staging, mapped, 3000));

        OK(cudaFree(plain));
        OK(cudaFree(image));
        OK(cudaFreeHost(staging));
        OK(cudaFreeHost(mapped));
    }
    return 0;
}
