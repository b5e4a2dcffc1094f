// What nvcc's generated code needs of the simulated runtime.
#include "expect.h"

__device__ int table[4];
__managed__ int shared_count;

__global__ void add(int *total)
{
    *total += table[0] + shared_count;
}

int main()
{
    int *total, sent = 7, received = 0;
    shared_count = 1;
    for (int life = 0; life < 2; life++) {
        OK(cudaMalloc(&total, sizeof *total));
        OK(cudaMemcpyToSymbol(table, &sent, sizeof sent, sizeof sent));
        add<<<2, 32>>>(total);
        add<<<2, 32>>>(total);
        OK(cudaGetLastError());
        OK(cudaMemcpyFromSymbol(&received, table, sizeof sent, sizeof sent));
        EXPECT_EQ(received, sent);
        EXPECT_EQ(cudaMemcpyToSymbol(table, &sent, sizeof sent, sizeof table),
                  cudaErrorInvalidValue);
        OK(cudaDeviceReset());
    }
}
