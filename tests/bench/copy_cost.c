/* Prints the nanoseconds of a copy, and of an allocation with its free, from the same depth. */
#include "base/clock.h"
#include "base/compiler.h"
#include "bench/stacks.h"
#include "expect.h"

#include <cuda.h>
#include <execinfo.h>

enum {
    FRAMES = 16,
    BYTES = 4096,
    CALLS = 20000,
    ROUNDS = 100
};

static void copy(void *device)
{
    static char host[BYTES];
    for (int i = 0; i < CALLS; i++)
        OK(cuMemcpyHtoD(*(CUdeviceptr *)device, host, BYTES));
}

static void allocate_and_free(void *unused)
{
    (void)unused;
    CUdeviceptr block;
    for (int i = 0; i < CALLS; i++) {
        OK(cuMemAlloc(&block, BYTES));
        OK(cuMemFree(block));
    }
}

int main(void)
{
    bench_task *tasks[] = {copy, allocate_and_free};
    uint64_t best[] = {UINT64_MAX, UINT64_MAX};
    void *frames[FRAMES];
    int depth = FRAMES - 2 - backtrace(frames, FRAMES);
    CUdeviceptr device;
    OK(cuMemAlloc(&device, BYTES));
    /* They take turns, so that a busy spell on the machine touches both. */
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        uint64_t began = gm_now();
        call_from(0, depth, tasks[turn % 2], &device);
        uint64_t took = gm_now() - began;
        best[turn % 2] = GM_MIN(best[turn % 2], took);
    }
    printf("%f %f\n", (double)best[0] / CALLS, (double)best[1] / CALLS);
    return 0;
}
