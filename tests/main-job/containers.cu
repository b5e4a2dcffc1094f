// A program as people write them: Thrust's vectors, CUB's caching allocator and a kernel.
#include "expect.h"

#include <cub/util_allocator.cuh>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

__global__ void scale(float *values, int count)
{
    int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count)
        values[i] *= 2;
}

int main()
{
    cub::CachingDeviceAllocator scratch;
    for (int step = 0; step < 50; step++) {
        int count = 1000 * (1 + step % 5);
        thrust::host_vector<float> input(count, static_cast<float>(step));
        thrust::device_vector<float> values = input;
        void *workspace;
        OK(scratch.DeviceAllocate(&workspace, 4 * MiB));
        scale<<<20, 256>>>(thrust::raw_pointer_cast(values.data()), count);
        OK(scratch.DeviceFree(workspace));
        thrust::host_vector<float> output = values;
        EXPECT(output[count - 1] >= static_cast<float>(step));
    }
    auto *forgotten = new thrust::device_vector<int>(777); // the leak
    printf("%zu\n", forgotten->size());
}
