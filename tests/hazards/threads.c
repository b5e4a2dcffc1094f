/* No lock is held over a call that can block or come back. */
#include "hazards.h"

static CUdeviceptr block, successor;

static void free_the_block(void)
{
    OK(cuMemFree(block));
}

static void a_hit_beside_a_blocked_free(void)
{
    use_device(0);
    block = allocated(LARGE);
    cached(SMALL);
    launch_collective(independent_stream());
    struct task *freer = start(free_the_block);
    gpusim_await_blocked_threads(1);
    FROM_POOL(allocated(SMALL));
    EXPECT(FROM_DRIVER(allocated(LARGE)) != block);
    launch_partner();
    join(freer);
}

/* The library's own release of a block waits for a peer, as the program's free would have. */
static struct task *block_a_real_free(void)
{
    use_device(0);
    block = allocated(LARGE);
    launch_collective(stream_on_other_device(true));
    struct task *freer = start(free_the_block);
    gpusim_await_blocked_threads(1);
    return freer;
}

static void running_out_beside_a_blocked_release(void)
{
    struct task *freer = block_a_real_free();
    for (int device = 1; device >= 0; device--) {
        use_device(device);
        EXPECT_EQ(cuMemAlloc(&successor, 2 * free_memory()), CUDA_ERROR_OUT_OF_MEMORY);
    }
    launch_partner();
    join(freer);
}

static void a_release_that_is_not_the_last_beside_a_blocked_free(void)
{
    struct task *freer = block_a_real_free();
    use_device(0);
    OK(cuDevicePrimaryCtxRelease(0));
    launch_partner();
    join(freer);
}

static CUcontext heir;

static void *green_context_on(CUdevice device, CUcontext *as_context)
{
    void *green;
    OK(CALL("cuGreenCtxCreate", &green, &green, device, 1));
    OK(CALL("cuCtxFromGreenCtx", as_context, green));
    return green;
}

static void allocate_in_a_new_context(void)
{
    heir = created_context(0);
    successor = allocated(LARGE);
}

static void take_the_handle_in_another_thread(void)
{
    OK(cuCtxSetCurrent(NULL));
    join(start(allocate_in_a_new_context));
}

/* The first block is swept away. The second outlives its green context, and is freed. */
static void a_handle_comes_back_during_its_destroy(void)
{
    use_device(0);
    for (int round = 0; round < 2; round++) {
        CUcontext context = round == 0 ? created_context(0) : NULL;
        void *green = round == 0 ? NULL : green_context_on(0, &context);
        OK(cuCtxSetCurrent(context));
        block = allocated(LARGE);
        AFTER_DRIVER_CALL("cuCtxDestroy_v2 cuGreenCtxDestroy", take_the_handle_in_another_thread);
        OK(green ? CALL("cuGreenCtxDestroy", green) : cuCtxDestroy(context));
        EXPECT(heir == context);
        OK(cuCtxSetCurrent(heir));
        OK(cuMemFree(successor));
        EXPECT_KEPT(successor);
    }
    free_the_block();
}

static void allocate_the_successor(void)
{
    successor = allocated(LARGE);
}

static void take_the_address_in_another_thread(void)
{
    join(start(allocate_the_successor));
}

/* FREED_BY names the symbol. It leaves the last of its four blocks live. */
static void an_address_comes_back_during_its_free(void)
{
    use_device(0);
    for (int round = 0; round < 2; round++) {
        OK(cuMemFree(successor));
        block = allocated(LARGE);
        AFTER_DRIVER_CALL(getenv("FREED_BY"), take_the_address_in_another_thread);
        OK(CALL(getenv("FREED_BY"), block, NULL));
        EXPECT_INTERRUPTED();
        EXPECT_EQ(successor, block);
    }
}

static void use_the_pool(void)
{
    OK(cuMemFree(allocated(2 * SMALL)));
}

static void use_the_pool_in_another_thread(void)
{
    join(start(use_the_pool));
}

static void a_call_from_inside_the_driver(void)
{
    use_device(0);
    BEFORE_DRIVER_CALL("cuMemAlloc_v2", use_the_pool);
    block = allocated(SMALL);
    EXPECT_INTERRUPTED();
    BEFORE_DRIVER_CALL("cuMemFree_v2 cuCtxSynchronize", use_the_pool);
    free_the_block();
    EXPECT_INTERRUPTED();
    /* The nested calls went straight to the driver. */
    EXPECT_EQ(gpusim_stats().device.live_blocks, under_shim());
    expect_pooling();
}

static _Thread_local bool is_watched;
static unsigned pauses;

/* Hangs if the caller holds the pool's lock. */
static void pause_for_another_thread(const char *symbol, uint32_t correlation)
{
    (void)symbol;
    (void)correlation;
    if (!is_watched)
        return;
    is_watched = false;
    pauses++;
    use_the_pool_in_another_thread();
    is_watched = true;
}

static void another_thread_runs_during_every_driver_call(void)
{
    static const struct gpusim_observer observer = {.call_began = pause_for_another_thread};
    use_device(0);
    stream_on_other_device(true);
    gpusim_observe(&observer);
    is_watched = true;
    for (size_t bytes = SMALL; bytes < GiB; bytes *= 16) {
        OK(cuMemFree(allocated(bytes)));
        OK(cuMemFree(allocated(bytes)));
        OK(free_pinned(pinned(bytes, 0)));
    }
    EXPECT_EQ(cuMemAlloc(&block, 2 * free_memory()), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT(pauses > 30);
}

static atomic_bool loading_is_over;

/* Each depth is a new stack, which takes the unwinder and the loader's list. */
__attribute__((noinline)) static void allocate_at_depth(unsigned depth)
{
    if (depth == 0)
        use_the_pool();
    else
        allocate_at_depth(depth - 1);
    __asm__ volatile("");
}

static void allocate_until_told(void)
{
    for (unsigned i = 0; !loading_is_over; i++)
        allocate_at_depth(i % 24);
}

static void load_and_unload(void)
{
    for (int i = 0; i < 100; i++) {
        void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
        EXPECT(plugin);
        OK(dlclose(plugin));
    }
}

static void allocations_beside_a_loader_that_allocates(void)
{
    use_device(0);
    struct task *loaders[] = {start(load_and_unload), start(load_and_unload)};
    struct task *allocators[] = {start(allocate_until_told), start(allocate_until_told)};
    join(loaders[0]);
    join(loaders[1]);
    loading_is_over = true;
    join(allocators[0]);
    join(allocators[1]);
}

SCENARIO_MAIN(SCENARIO(a_hit_beside_a_blocked_free), SCENARIO(running_out_beside_a_blocked_release),
              SCENARIO(an_address_comes_back_during_its_free),
              SCENARIO(a_call_from_inside_the_driver),
              SCENARIO(a_handle_comes_back_during_its_destroy),
              SCENARIO(a_release_that_is_not_the_last_beside_a_blocked_free),
              SCENARIO(another_thread_runs_during_every_driver_call),
              SCENARIO(allocations_beside_a_loader_that_allocates))
