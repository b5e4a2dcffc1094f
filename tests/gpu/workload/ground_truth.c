/* Programs whose report compare.py checks against another tool's view of the same work. */
#include "workload.h"

void leaks(void)
{
    void *lost;
    for (int step = 0; step < 3; step++) {
        OK(cudaFree(new_words(MiB)));
        OK(cudaMalloc(&lost, 4096));
    }
    OK(cudaMalloc(&lost, 1536 * KiB));
    OK(cudaMalloc(&lost, 4 * MiB));
    /* Older releases of compute-sanitizer look for leaks only when the context is destroyed. */
    OK(cudaDeviceReset());
}

/* Prints the bytes and nanoseconds of its copies to the device, as events time them. */
void timed_copies(void)
{
    enum {
        COPIES = 8
    };
    const size_t bytes = 64 * MiB;
    cudaStream_t stream = new_stream();
    cudaEvent_t start, end;
    void *host, *device = new_words(bytes / WORD);
    OK(cudaMallocHost(&host, bytes));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    /* CUPTI starts at the first copy, and that must not fall between the events. */
    OK(cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost));

    /* The copies queue up behind this kernel, so the events time no gaps between them. */
    OK(launch_fill(stream, device, 1, 0, 50000));
    OK(cudaEventRecord(start, stream));
    for (int i = 0; i < COPIES; i++)
        OK(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream));
    OK(cudaEventRecord(end, stream));
    OK(cudaEventSynchronize(end));

    float ms;
    OK(cudaEventElapsedTime(&ms, start, end));
    printf("%zu %.0f\n", COPIES * bytes, ms * 1e6);
    OK(cudaFree(device));
    OK(cudaFreeHost(host));
}
