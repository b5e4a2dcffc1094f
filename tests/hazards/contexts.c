/* The end of a context, by every route, and faults in one. */
#include "hazards.h"

struct remains {
    CUdeviceptr live, live_pinned;
};

static struct remains use_the_pool(void)
{
    struct remains remains = {allocated(LARGE), pinned(LARGE, 0)};
    cached(SMALL);
    cached_pinned(SMALL, 0);
    return remains;
}

static void expect_cache_intact(void)
{
    OK(cuMemFree(FROM_POOL(allocated(SMALL))));
    OK(free_pinned(FROM_POOL(pinned(SMALL, 0))));
}

static uint64_t driver_free_calls(void)
{
    return gpusim_calls("cuMemFree") + gpusim_calls("cuMemFreeHost");
}

/* For a new context with the old one's handle. It leaves nothing live. */
static void expect_fresh_start(struct remains remains, uint64_t free_calls_before)
{
    EXPECT_EQ(driver_free_calls(), free_calls_before);
    EXPECT_EQ(gpusim_stats().device.live_blocks + gpusim_stats().pinned.live_blocks, 0);
    EXPECT_EQ(cuMemFree(remains.live), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(free_pinned(remains.live_pinned), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemFree(FROM_DRIVER(allocated(SMALL))));
    OK(free_pinned(FROM_DRIVER(pinned(SMALL, 0))));
    expect_cache_intact();
    EXPECT_EQ(gpusim_stats().dead_context_uses, 0);
}

/* ENDED_BY names the symbol. */
static void a_primary_context_ends(void)
{
    CUcontext context = use_device(0);
    struct remains remains = use_the_pool();
    uint64_t free_calls = driver_free_calls();
    OK(CALL(getenv("ENDED_BY"), 0));
    CUdeviceptr block;
    EXPECT_EQ(cuMemAlloc(&block, SMALL), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    EXPECT(use_device(0) == context);
    expect_fresh_start(remains, free_calls);
    EXPECT_EQ(gpusim_calls("cuDevicePrimaryCtxRetain"), 2);
}

static void a_created_context_ends(void)
{
    CUcontext context = created_context(0);
    struct remains remains = use_the_pool();
    uint64_t free_calls = driver_free_calls();
    OK(CALL(getenv("ENDED_BY"), context));
    /* Unseen, as otherwise the repeated handle alone would tell the library. */
    CUcontext successor;
    OK(CALL_UNSEEN("cuCtxCreate_v2", &successor, 0, 0));
    EXPECT(successor == context);
    expect_fresh_start(remains, free_calls);
}

static void a_handle_comes_back_after_an_unseen_end(void)
{
    CUcontext context = created_context(0);
    struct remains remains = use_the_pool();
    uint64_t free_calls = driver_free_calls();
    OK(CALL_UNSEEN("cuCtxDestroy_v2", context));
    EXPECT(created_context(0) == context);
    expect_fresh_start(remains, free_calls);
}

static void *green_context(CUdevice device)
{
    void *green;
    OK(cuInit(0));
    OK(CALL("cuGreenCtxCreate", &green, &green, device, 1));
    return green;
}

static void a_green_context_holds_the_last_retain(void)
{
    void *green = green_context(0);
    use_device(0);
    struct remains remains = use_the_pool();
    OK(cuDevicePrimaryCtxRelease(0));
    expect_cache_intact();
    uint64_t free_calls = driver_free_calls();
    OK(CALL("cuGreenCtxDestroy", green));
    use_device(0);
    expect_fresh_start(remains, free_calls);
}

static void end_green_context(void *green, CUcontext as_context)
{
    CUcontext primary = current_context();
    OK(cuCtxSetCurrent(as_context));
    OK(cuMemFree(allocated(SMALL)));
    OK(cuCtxSetCurrent(primary));
    OK(CALL("cuGreenCtxDestroy", green));
    /* A pinned free visits every context that the library knows, and a trim each one's cache. */
    cached_pinned(SMALL, 0);
    OK(cuMemFree(allocated(free_memory() / 100 * 99)));
    EXPECT_EQ(gpusim_stats().dead_context_uses, 0);
}

static void a_green_context_ends_alone(void)
{
    use_device(0);
    /* Of device 1 the library knows no primary context, to ask in the green one's place. */
    CUcontext context;
    OK(CALL_UNSEEN("cuDevicePrimaryCtxRetain", &context, 1));
    for (CUdevice device = 1; device >= 0; device--) {
        void *green = green_context(device);
        OK(CALL("cuCtxFromGreenCtx", &context, green));
        end_green_context(green, context);
    }
}

static void a_green_context_known_through_its_stream_ends(void)
{
    use_device(0);
    void *green = green_context(0);
    CUstream stream;
    CUcontext context;
    OK(CALL("cuGreenCtxStreamCreate", &stream, green, CU_STREAM_NON_BLOCKING, 0));
    OK(cuStreamGetCtx(stream, &context));
    end_green_context(green, context);
}

static void only_the_last_release_ends_it(void)
{
    CUcontext context = use_device(0);
    struct remains remains = use_the_pool();
    /* A count of our own would be too low here, and too high below. */
    OK(CALL_UNSEEN("cuDevicePrimaryCtxRetain", &context, 0));
    OK(cuDevicePrimaryCtxRelease(0));
    expect_cache_intact();
    use_device(0);
    use_device(0);
    OK(CALL_UNSEEN("cuDevicePrimaryCtxRelease_v2", 0));
    OK(CALL_UNSEEN("cuDevicePrimaryCtxRelease_v2", 0));
    uint64_t free_calls = driver_free_calls();
    OK(cuDevicePrimaryCtxRelease(0));
    use_device(0);
    expect_fresh_start(remains, free_calls);
}

static void detach_twice(CUcontext context)
{
    struct remains remains = use_the_pool();
    OK(CALL("cuCtxDetach", context));
    expect_cache_intact();
    uint64_t free_calls = driver_free_calls();
    OK(CALL("cuCtxDetach", context));
    use_device(0);
    expect_fresh_start(remains, free_calls);
}

static void only_the_last_detach_ends_it(void)
{
    CUcontext context = created_context(0);
    OK(CALL("cuCtxAttach", &context, 0));
    detach_twice(context);
}

static void only_the_last_detach_ends_a_primary_context(void)
{
    use_device(0);
    detach_twice(use_device(0));
}

static void other_contexts_keep_their_caches(void)
{
    CUcontext others[] = {use_device(1), created_context(0)};
    for (int i = 0; i < 2; i++) {
        OK(cuCtxSetCurrent(others[i]));
        use_the_pool();
    }
    use_device(0);
    use_the_pool();
    OK(cuDevicePrimaryCtxReset(0));
    for (int i = 0; i < 2; i++) {
        OK(cuCtxSetCurrent(others[i]));
        expect_cache_intact();
    }
}

static void a_peer_ends_while_a_block_waits_for_it(void)
{
    CUcontext owner = use_device(1);
    CUdeviceptr block = allocated(SMALL);
    CUcontext peer = created_context(0);
    OK(cuCtxEnablePeerAccess(owner, 0));
    write_slowly(independent_stream(), block, 1);
    OK(cuMemFree(block));
    OK(cuCtxDestroy(peer));
    FROM_POOL(allocated(SMALL));
    expect_pooling();
}

static void the_current_context_was_destroyed_by_another_thread(void)
{
    CUcontext context = created_context(0);
    OK(cuCtxPushCurrent(context));
    use_the_pool();
    OK(cuCtxDestroy(context));
    CUdeviceptr block;
    EXPECT(current_context() == context);
    EXPECT_EQ(cuMemAlloc(&block, SMALL), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cuCtxPopCurrent(NULL));
    EXPECT_EQ(cuMemAlloc(&block, SMALL), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT_EQ(gpusim_stats().dead_context_uses, 0);
}

static void launch_faulty_kernel(CUresult fault, uint64_t ns)
{
    OK(gpusim_launch(independent_stream(), &(struct gpusim_kernel){.ns = ns, .fault = fault}));
}

static void expect_allocations_to_fail(CUresult fault)
{
    CUdeviceptr block;
    void *on_host;
    EXPECT_EQ(cuMemAlloc(&block, SMALL), fault);
    EXPECT_EQ(cuMemHostAlloc(&on_host, SMALL, 0), fault);
}

static void a_free_reports_a_fault(void)
{
    static const int sticky[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
    for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++) {
        use_device(0);
        struct remains remains = use_the_pool();
        launch_faulty_kernel(sticky[i], GPUSIM_SECOND);
        EXPECT_EQ(i % 2 ? cuMemFree(remains.live) : free_pinned(remains.live_pinned), sticky[i]);
        expect_allocations_to_fail(sticky[i]);
        EXPECT_EQ(cuMemFree(remains.live), sticky[i]);
        OK(cuDevicePrimaryCtxReset(0));
    }
    use_device(0);
    expect_pooling();
}

static void a_fault_stays_in_its_context(void)
{
    use_device(0);
    CUdeviceptr block = use_the_pool().live;
    launch_faulty_kernel(CUDA_ERROR_ILLEGAL_ADDRESS, GPUSIM_SECOND);
    use_device(1);
    expect_pooling();
    created_context(0);
    EXPECT_EQ(cuMemFree(block), CUDA_ERROR_ILLEGAL_ADDRESS);
    use_device(0);
    expect_allocations_to_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
    use_device(1);
    expect_pooling();
}

/* Prints whether an allocation succeeded after a fault. The library also asks the driver about
 * memory every few milliseconds, which reveals the fault, so this has several goes. */
static void a_fault_that_no_hook_has_seen(void)
{
    bool hidden = false;
    for (int go = 0; go < 20; go++) {
        use_device(0);
        CUdeviceptr first = allocated(SMALL), second = allocated(SMALL), block;
        OK(cuMemFree(first));
        OK(cuMemFree(second));
        launch_faulty_kernel(CUDA_ERROR_ILLEGAL_ADDRESS, 0);
        if (go % 2)
            hidden |= cuMemAlloc(&block, SMALL) == CUDA_SUCCESS;
        char byte;
        EXPECT_EQ(cuMemcpyDtoH(&byte, first, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
        expect_allocations_to_fail(CUDA_ERROR_ILLEGAL_ADDRESS);
        OK(cuDevicePrimaryCtxReset(0));
    }
    puts(hidden ? "hidden" : "reported");
}

SCENARIO_MAIN(SCENARIO(a_primary_context_ends), SCENARIO(a_created_context_ends),
              SCENARIO(a_handle_comes_back_after_an_unseen_end),
              SCENARIO(a_green_context_holds_the_last_retain), SCENARIO(a_green_context_ends_alone),
              SCENARIO(a_green_context_known_through_its_stream_ends),
              SCENARIO(only_the_last_release_ends_it), SCENARIO(only_the_last_detach_ends_it),
              SCENARIO(only_the_last_detach_ends_a_primary_context),
              SCENARIO(other_contexts_keep_their_caches),
              SCENARIO(a_peer_ends_while_a_block_waits_for_it),
              SCENARIO(the_current_context_was_destroyed_by_another_thread),
              SCENARIO(a_free_reports_a_fault), SCENARIO(a_fault_stays_in_its_context),
              SCENARIO(a_fault_that_no_hook_has_seen))
