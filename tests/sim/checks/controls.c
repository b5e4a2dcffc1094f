/* The simulator's capacities, injected failures and versions. */
#include "common.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t used(void)
{
    return gpusim_stats().devices[0].used_bytes;
}

static void a_full_device_takes_no_host_memory(void)
{
    CUdeviceptr block;
    struct rusage usage;
    use_device(0);
    for (int i = 0; i < 2048; i++)
        allocated(MiB);
    for (int i = 0; i < 78; i++)
        allocated(GiB);
    EXPECT_EQ(cuMemAlloc(&block, 1), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQ(cuMemAlloc(&block, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    OK(getrusage(RUSAGE_SELF, &usage));
    EXPECT(usage.ru_maxrss * KiB < 200 * MiB);
}

static void small_blocks_never_overlap(void)
{
    enum {
        LIVE = 200
    };
    struct {
        CUdeviceptr base;
        size_t size;
    } live[LIVE] = {{0}};
    unsigned seed = 1;
    use_device(0);
    for (int step = 0; step < 5000; step++) {
        int slot = rand_r(&seed) % LIVE;
        OK(cuMemFree(live[slot].base));
        size_t size = live[slot].size = 1 + (size_t)rand_r(&seed) % (MiB >> rand_r(&seed) % 12);
        CUdeviceptr base = live[slot].base = allocated(size);
        EXPECT_EQ(base / (2 * MiB), (base + size - 1) / (2 * MiB));
        for (int other = 0; other < LIVE; other++)
            EXPECT(other == slot || base >= live[other].base + live[other].size ||
                   live[other].base >= base + size);
        EXPECT(byte_at(base) == 0 && byte_at(base + size - 1) == 0);
        *(char *)base = *(char *)(base + size - 1) = 1;
    }
    for (int slot = 0; slot < LIVE; slot++)
        OK(cuMemFree(live[slot].base));
    EXPECT_EQ(used(), 0);
}

static void first_byte(void)
{
    use_device(0);
    printf("%02X\n", byte_at(allocated(1)));
}

#define EXPECT_TAKES_2_MIB(call)                         \
    do {                                                 \
        size_t before = used();                          \
        CUdeviceptr rest = allocated(64 * MiB - before); \
        EXPECT_EQ(call, CUDA_ERROR_OUT_OF_MEMORY);       \
        OK(cuMemFree(rest));                             \
        OK(call);                                        \
        EXPECT_EQ(used() - before, 2 * MiB);             \
    } while (0)

/* For a device of 64 MiB on which each of these takes 2 MiB. */
static void hidden_users_of_memory_can_run_out(void)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {512, 512, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CUmemAllocationProp properties = {.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemGenericAllocationHandle physical;
    CUmipmappedArray mipmap;
    CUdeviceptr ordered;
    CUstream stream;
    CUmodule module;
    CUfunction function;
    CUgraph graph;
    CUgraphExec executable;
    use_device(0);
    EXPECT_EQ(used(), 2 * MiB);
    OK(cuGraphCreate(&graph, 0));
    EXPECT_TAKES_2_MIB(cuStreamCreate(&stream, 0));
    EXPECT_TAKES_2_MIB(cuModuleLoadData(&module, "image"));
    EXPECT_TAKES_2_MIB(cuModuleGetFunction(&function, module, "kernel"));
    EXPECT_TAKES_2_MIB(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    EXPECT_TAKES_2_MIB(cuGraphInstantiateWithFlags(&executable, graph, 0));
    EXPECT_TAKES_2_MIB(cuGraphLaunch(executable, stream));
    EXPECT_TAKES_2_MIB(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 10 * MiB));
    EXPECT_TAKES_2_MIB(cuMipmappedArrayCreate(&mipmap, &shape, 3));
    EXPECT_TAKES_2_MIB(cuMemCreate(&physical, 2 * MiB, &properties, 0));
    EXPECT_TAKES_2_MIB(cuMemAllocAsync(&ordered, MiB, stream));
    OK(cuDevicePrimaryCtxRelease(0));
    /* The last two outlive their context. */
    EXPECT_EQ(used(), 4 * MiB);
}

static void a_pool_keeps_memory_up_to_its_threshold(void)
{
    CUmemoryPool pool;
    CUdeviceptr block;
    cuuint64_t threshold = 8 * MiB;
    use_device(0);
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold));
    OK(cuMemAllocAsync(&block, 20 * MiB, NULL));
    OK(cuMemFreeAsync(block, NULL));
    EXPECT_EQ(used(), 20 * MiB);
    OK(cuCtxSynchronize());
    EXPECT_EQ(used(), 8 * MiB);
    allocated(80 * GiB);
}

static void processes_share_a_device(void)
{
    int ready[2];
    char byte;
    CUdeviceptr block;
    OK(pipe(ready));
    pid_t neighbour = fork();
    use_device(0);
    if (neighbour == 0) {
        allocated(60 * GiB);
        EXPECT_EQ(write(ready[1], "", 1), 1);
        sleep(60);
        _exit(0);
    }
    EXPECT_EQ(read(ready[0], &byte, 1), 1);
    CUresult beside = cuMemAlloc(&block, 30 * GiB);
    OK(kill(neighbour, SIGKILL));
    EXPECT_EQ(waitpid(neighbour, NULL, 0), neighbour);
    EXPECT_EQ(beside, CUDA_ERROR_OUT_OF_MEMORY);
    allocated(80 * GiB);
}

/* Three calls start the driver; this prints the codes of five allocations after them. */
static void five_allocations(void)
{
    CUdeviceptr block;
    use_device(0);
    for (int i = 0; i < 5; i++)
        printf("%d%c", cuMemAlloc(&block, 1000), i < 4 ? ' ' : '\n');
}

static void failures_are_injected_at_run_time(void)
{
    use_device(0);
    CUdeviceptr first = allocated(1), second = allocated(1);
    gpusim_fail("cuMemFree", 2, GPUSIM_FOREVER, CUDA_ERROR_UNKNOWN);
    OK(cuMemFree(first));
    EXPECT_EQ(cuMemFree(second), CUDA_ERROR_UNKNOWN);
    gpusim_clear_failures();
    OK(cuMemFree(second));
    EXPECT(gpusim_calls("cuMemFree") == 3 && gpusim_symbol_calls("cuMemFree") == 0);
}

static void use_a_destroyed_context(void)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = dlsym(RTLD_DEFAULT, "cuCtxCreate_v2");
    CUcontext context;
    OK(cuInit(0));
    OK(create(&context, 0, 0));
    OK(cuCtxDestroy(context));
    printf("%d\n", cuCtxPushCurrent(context));
}

static void a_green_context_holds_the_primary(void)
{
    CUresult (*create)(void **, void *, CUdevice, unsigned) =
        dlsym(RTLD_DEFAULT, "cuGreenCtxCreate");
    CUresult (*convert)(CUcontext *, void *) = dlsym(RTLD_DEFAULT, "cuCtxFromGreenCtx");
    CUresult (*destroy)(void *) = dlsym(RTLD_DEFAULT, "cuGreenCtxDestroy");
    void *green;
    CUcontext context, primary = use_device(0);
    CUdeviceptr block = allocated(1);
    OK(create(&green, NULL, 0, 1));
    OK(convert(&context, green));
    OK(cuCtxSetCurrent(context));
    write_slowly(independent_stream(), block, 1);
    OK(cuCtxSetCurrent(primary));
    OK(cuCtxSynchronize());
    EXPECT_EQ(byte_at(block), 1);
    OK(cuDevicePrimaryCtxRelease(0));
    EXPECT(gpusim_is_allocated(block));
    OK(destroy(green));
    EXPECT(!gpusim_is_allocated(block));
}

static void a_queued_free_outlives_the_owning_context(void)
{
    use_device(1);
    CUstream elsewhere = independent_stream();
    write_slowly(elsewhere, allocated(1), 1);
    use_device(0);
    OK(cuMemFreeAsync(allocated(1), elsewhere));
    OK(cuDevicePrimaryCtxReset(0));
    use_device(0);
    OK(cuStreamSynchronize(elsewhere));
    EXPECT_EQ(used(), 0);
}

static void describe_devices(void)
{
    OK(cuInit(0));
    for (CUdevice device = 0; device < 2; device++) {
        int major, minor, integrated;
        OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
        OK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
        OK(cuDeviceGetAttribute(&integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, device));
        printf("%d.%d %d;", major, minor, integrated);
    }
}

static void visible_symbols(void)
{
    static const char *const symbols[] = {"cuGetProcAddress", "cuGetProcAddress_v2",
                                          "cuGreenCtxCreate", "cuCtxRecordEvent"};
    int version;
    OK(cuDriverGetVersion(&version));
    printf("%d", version);
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        bool found = dlsym(RTLD_DEFAULT, symbols[i]);
        EXPECT_EQ(dlerror() == NULL, found);
        printf(" %d", found);
    }
    puts("");
}

static void a_future_free_has_another_abi(void)
{
    void *present;
    CUresult (*future)(uintptr_t, CUdeviceptr);
    use_device(0);
    OK(cuGetProcAddress("cuMemFree", &present, 13000, 0, NULL));
    OK(cuGetProcAddress("cuMemFree", (void **)&future, GPUSIM_FUTURE_VERSION, 0, NULL));
    EXPECT(present != future);
    CUdeviceptr block = allocated(1);
    EXPECT_EQ(future(block, 0), CUDA_ERROR_INVALID_VALUE);
    OK(future(GPUSIM_FUTURE_TAG, block));
    EXPECT(!gpusim_is_allocated(block));
}

SCENARIO_MAIN(SCENARIO(a_full_device_takes_no_host_memory), SCENARIO(small_blocks_never_overlap),
              SCENARIO(first_byte), SCENARIO(hidden_users_of_memory_can_run_out),
              SCENARIO(a_pool_keeps_memory_up_to_its_threshold), SCENARIO(processes_share_a_device),
              SCENARIO(five_allocations), SCENARIO(failures_are_injected_at_run_time),
              SCENARIO(use_a_destroyed_context), SCENARIO(a_green_context_holds_the_primary),
              SCENARIO(a_queued_free_outlives_the_owning_context), SCENARIO(describe_devices),
              SCENARIO(visible_symbols), SCENARIO(a_future_free_has_another_abi))
