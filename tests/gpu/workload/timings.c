/* Each scenario prints lines of "label<TAB>median microseconds" for the runner to tabulate. */
#include "cub_pool.h"
#include "workload.h"

#include <cuda.h>
#include <dlfcn.h>
#include <time.h>

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* One run to warm up, then from 3 to 1,001, as many as fit in 50 ms. */
static double median_us(void (*work)(size_t), size_t argument)
{
    double samples[1001];
    size_t count = 0;
    work(argument);
    double began = now_us(), last = began;
    while (count < 3 || (count < sizeof samples / sizeof *samples && last - began < 50e3)) {
        work(argument);
        double now = now_us();
        samples[count++] = now - last;
        last = now;
    }
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[count / 2];
}

static void time_each_size(void (*pair)(size_t))
{
    for (size_t bytes = 4 * KiB; bytes <= GiB; bytes *= 8) {
        size_t unit = bytes < MiB ? KiB : MiB;
        double us = median_us(pair, bytes);
        printf("%zu %s\t%.2f\n", bytes / unit, unit == KiB ? "KiB" : "MiB", us);
        fflush(stdout);
    }
}

#define DEFINE_PAIR(name, allocate, release) \
    static void name##_pair(size_t bytes)    \
    {                                        \
        void *block;                         \
        OK(allocate);                        \
        OK(release);                         \
    }

DEFINE_PAIR(device, cudaMalloc(&block, bytes), cudaFree(block))
DEFINE_PAIR(pinned, cudaMallocHost(&block, bytes), cudaFreeHost(block))
DEFINE_PAIR(cub, cub_allocate(&block, bytes), cub_free(block))
DEFINE_PAIR(async, cudaMallocAsync(&block, bytes, NULL), cudaFreeAsync(block, NULL))

void time_device(void)
{
    time_each_size(device_pair);
}

void time_pinned(void)
{
    time_each_size(pinned_pair);
}

void time_cub(void)
{
    time_each_size(cub_pair);
}

/* Nothing here synchronises, so the driver's pool keeps its memory: its best case. */
void time_async(void)
{
    int supported;
    OK(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, 0));
    if (!supported)
        skip("this GPU has no stream-ordered allocator", "");
    time_each_size(async_pair);
}

static cudaStream_t streams[128];
static cudaEvent_t event;
static CUcontext context;
static CUresult (*record_context)(CUcontext, CUevent);

static void launch_on(size_t busy_streams)
{
    for (size_t i = 0; i < busy_streams; i++)
        OK(launch_nothing(streams[i]));
}

static void wait_by_synchronize(size_t busy_streams)
{
    launch_on(busy_streams);
    OK(cudaDeviceSynchronize());
}

static void wait_by_event(size_t busy_streams)
{
    launch_on(busy_streams);
    OK(record_context(context, event));
    OK(cudaEventSynchronize(event));
}

static void print_waits(size_t count, size_t busy_streams)
{
    const char *state = busy_streams ? "a launch on each" : "idle";
    printf("streams %zu, %s: cuCtxSynchronize\t%.2f\n", count, state,
           median_us(wait_by_synchronize, busy_streams));
    if (record_context)
        printf("streams %zu, %s: cuCtxRecordEvent\t%.2f\n", count, state,
               median_us(wait_by_event, busy_streams));
}

/* The two ways in which a pooled free can wait for its context. The second needs driver 12.5. */
void time_waits(void)
{
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    EXPECT(driver);
    CUresult (*get_context)(CUcontext *) = dlsym(driver, "cuCtxGetCurrent");
    record_context = dlsym(driver, "cuCtxRecordEvent");
    OK(get_context(&context));

    for (size_t count = 1, made = 0; count <= 128; count *= 128) {
        while (made < count)
            streams[made++] = new_stream();
        print_waits(count, count);
        print_waits(count, 0);
    }
}

void time_launches(void)
{
    enum {
        BATCH = 128
    };
    /* CUPTI starts at the first copy. */
    uint32_t word = 0, *device = new_words(1);
    OK(cudaMemcpy(device, &word, WORD, cudaMemcpyHostToDevice));
    streams[0] = new_stream();
    for (size_t i = 1; i < BATCH; i++)
        streams[i] = streams[0];
    printf("empty kernel\t%.2f\n", median_us(wait_by_synchronize, BATCH) / BATCH);
    OK(cudaFree(device));
}
