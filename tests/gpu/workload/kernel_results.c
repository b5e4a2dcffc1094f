/* Programs whose results go wrong if a block is reused too soon, or kept too long. */
#include "workload.h"

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* A block is freed while a slow kernel has yet to write it. The next owner must not see that. */
void late_writes(void)
{
    cudaStream_t slow = new_stream(), quick = new_stream();
    for (uint32_t round = 0; round < 24; round++) {
        size_t count = (size_t)256 << round % 4 * 4;
        uint32_t *old = new_words(count);
        OK(launch_fill(slow, old, count, 0xBAD00000, 5000));
        OK(cudaFree(old));

        uint32_t *new = new_words(count);
        OK(launch_fill(quick, new, count, round, 0));
        OK(cudaDeviceSynchronize());
        expect_words(quick, new, count, round, 1);
        OK(cudaFree(new));
    }
}

static void *run_pipeline_stage(void *seed)
{
    cudaStream_t stream = new_stream();
    for (int step = 0; step < 100; step++) {
        size_t count = (size_t)1024 << rand_r(seed) % 8;
        uint32_t first = (uint32_t)rand_r(seed), *host;
        OK(cudaMallocHost((void **)&host, count * WORD));
        for (size_t i = 0; i < count; i++)
            host[i] = first + (uint32_t)i;

        uint32_t *input = new_words(count), *output = new_words(count);
        OK(cudaMemcpyAsync(input, host, count * WORD, cudaMemcpyHostToDevice, stream));
        OK(launch_add(stream, input, count, 7));
        OK(cudaMemcpyAsync(output, input, count * WORD, cudaMemcpyDeviceToDevice, stream));
        /* Both are still in use: only the free's own wait protects them from the other threads. */
        OK(cudaFree(input));
        OK(cudaFreeHost(host));
        expect_words(stream, output, count, first + 7, 1);
        OK(cudaFree(output));
    }
    OK(cudaStreamDestroy(stream));
    return NULL;
}

void pipeline(void)
{
    unsigned seeds[] = {1, 2, 3, 4};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, run_pipeline_stage, &seeds[i]));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
}

void pitched(void)
{
    enum {
        HEIGHT = 120
    };
    cudaStream_t stream = new_stream();
    for (uint32_t round = 0; round < 12; round++) {
        size_t width = 333 + 100 * (round % 3), row = width * WORD, pitch;
        uint32_t *source = new_words(width * HEIGHT), *result = new_words(width * HEIGHT);
        void *image;
        OK(cudaMallocPitch(&image, &pitch, row, HEIGHT));
        OK(launch_fill(stream, source, width * HEIGHT, round, 0));
        OK(cudaMemcpy2DAsync(image, pitch, source, row, row, HEIGHT, cudaMemcpyDefault, stream));
        OK(launch_add(stream, image, pitch / WORD * HEIGHT, 5));
        OK(cudaMemcpy2DAsync(result, row, image, pitch, row, HEIGHT, cudaMemcpyDefault, stream));
        expect_words(stream, result, width * HEIGHT, round + 5, 1);
        OK(cudaFree(image));
        OK(cudaFree(source));
        OK(cudaFree(result));
    }
}

static bool captures_done;
static unsigned pairs_done;

static void *allocate_and_free(void *unused)
{
    while (!__atomic_load_n(&captures_done, __ATOMIC_RELAXED)) {
        OK(cudaFree(new_words(MiB)));
        __atomic_fetch_add(&pairs_done, 1, __ATOMIC_RELAXED);
    }
    return unused;
}

static void await_other_threads_free(void)
{
    unsigned seen = __atomic_load_n(&pairs_done, __ATOMIC_RELAXED);
    while (__atomic_load_n(&pairs_done, __ATOMIC_RELAXED) - seen < 2)
        usleep(100);
}

/* Another thread frees before, during and after each capture, and none may be lost. */
void capture(void)
{
    enum {
        COUNT = 4096,
        REPLAYS = 3
    };
    cudaStream_t stream = new_stream();
    uint32_t *words = new_words(COUNT);
    /* A kernel is loaded at its first launch, which is better kept out of a capture. */
    OK(launch_add(stream, words, COUNT, 0));
    pthread_t other;
    OK(pthread_create(&other, NULL, allocate_and_free, NULL));

    for (uint32_t round = 1; round <= 50; round++) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        await_other_threads_free();
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        OK(launch_add(stream, words, COUNT, round));
        await_other_threads_free();
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&executable, graph, 0));

        OK(launch_fill(stream, words, COUNT, 0, 0));
        for (int replay = 0; replay < REPLAYS; replay++)
            OK(cudaGraphLaunch(executable, stream));
        expect_words(stream, words, COUNT, REPLAYS * round, 1);
        OK(cudaGraphExecDestroy(executable));
        OK(cudaGraphDestroy(graph));
    }
    __atomic_store_n(&captures_done, true, __ATOMIC_RELAXED);
    OK(pthread_join(other, NULL));
    OK(cudaFree(words));
}

/* A block cached before a reset no longer exists after it. */
void reset(void)
{
    for (uint32_t round = 0; round < 3; round++) {
        cudaStream_t stream = new_stream();
        for (int use = 0; use < 3; use++) {
            uint32_t *words = new_words(MiB);
            OK(launch_fill(stream, words, MiB, round, 0));
            expect_words(stream, words, MiB, round, 1);
            OK(cudaFree(words));
        }
        OK(cudaDeviceReset());
    }
}

/* What was freed in small pieces must be available as one, and after a real failure too. */
void full_device(void)
{
    enum {
        PIECES = 12
    };
    int integrated;
    OK(cudaDeviceGetAttribute(&integrated, cudaDevAttrIntegrated, 0));
    if (integrated)
        skip("filling an integrated GPU would starve the host", "");
    size_t available, total;
    OK(cudaMemGetInfo(&available, &total));
    size_t piece = available / 16;

    for (int round = 0; round < 2; round++) {
        void *blocks[PIECES], *whole;
        for (int i = 0; i < PIECES; i++)
            OK(cudaMalloc(&blocks[i], piece));
        OK(cudaFree(blocks[0]));
        OK(cudaDeviceSynchronize());
        OK(cudaMalloc(&blocks[0], piece));
        for (int i = 0; i < PIECES; i++)
            OK(cudaFree(blocks[i]));

        OK(cudaMalloc(&whole, PIECES * piece));
        OK(cudaGetLastError());
        EXPECT_EQ(cudaMalloc(&blocks[0], total), cudaErrorMemoryAllocation);
        EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
        OK(cudaFree(whole));
    }
}
