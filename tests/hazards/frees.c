/* Frees that are wrong, stream-ordered, or made where the library cannot see them. */
#include "hazards.h"

static void expect_distinct_allocations(void)
{
    CUdeviceptr blocks[] = {allocated(SMALL), allocated(SMALL), pinned(SMALL, 0), pinned(SMALL, 0)};
    EXPECT(blocks[0] != blocks[1] && blocks[2] != blocks[3]);
    for (int i = 0; i < 4; i++)
        EXPECT(gpusim_is_allocated(blocks[i]));
    for (int i = 0; i < 4; i++)
        OK(i < 2 ? cuMemFree(blocks[i]) : free_pinned(blocks[i]));
}

static void expect_every_free_refused(CUdeviceptr block)
{
    EXPECT_EQ(cuMemFree(block), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(free_pinned(block), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemFreeAsync(block, NULL), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(CALL("cuMemFreeAsync_ptsz", block, NULL), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuIpcCloseMemHandle(block), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(cuMemHostUnregister((void *)block), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

static void double_frees(void)
{
    use_device(0);
    CUdeviceptr blocks[] = {cached(SMALL), cached_pinned(SMALL, 0)};
    for (int i = 0; i < 2; i++) {
        expect_every_free_refused(blocks[i]);
        EXPECT_KEPT(blocks[i]);
    }
    expect_distinct_allocations();
}

static void a_double_free_of_a_pending_block(void)
{
    use_device(0);
    CUdeviceptr block = allocated(SMALL);
    write_slowly(stream_on_other_device(true), block, 1);
    OK(cuMemFree(block));
    expect_every_free_refused(block);
    EXPECT_KEPT(block);
    finish_all_work();
    expect_distinct_allocations();
}

#define EXPECT_FORWARDED(function, call, code)        \
    do {                                              \
        uint64_t calls = gpusim_calls(function);      \
        EXPECT_EQ(call, code);                        \
        EXPECT_EQ(gpusim_calls(function), calls + 1); \
    } while (0)

static void other_bad_frees(void)
{
    use_device(0);
    CUdeviceptr block = allocated(SMALL), on_host = pinned(SMALL, 0), idle = cached(2 * SMALL);
    EXPECT_FORWARDED("cuMemFree", cuMemFree(0), CUDA_SUCCESS);
    EXPECT_FORWARDED("cuMemFreeHost", free_pinned(0), CUDA_SUCCESS);
    CUdeviceptr unknown = (CUdeviceptr)&block;
    CUdeviceptr not_device[] = {block + 512, idle + 512, unknown, on_host};
    CUdeviceptr not_pinned[] = {on_host + 512, idle + 512, unknown, block};
    for (int i = 0; i < 4; i++) {
        EXPECT_FORWARDED("cuMemFree", cuMemFree(not_device[i]), CUDA_ERROR_INVALID_VALUE);
        EXPECT_FORWARDED("cuMemFreeHost", free_pinned(not_pinned[i]), CUDA_ERROR_INVALID_VALUE);
    }
    expect_distinct_allocations();
    OK(cuMemFree(block));
    OK(free_pinned(on_host));
    EXPECT_KEPT(block);
    EXPECT_KEPT(on_host);
}

/* Leaves one stream-ordered block of 3 MiB live. */
static void a_stream_ordered_free_of_ordinary_memory(void)
{
    use_device(0);
    const char *symbols[] = {"cuMemFreeAsync", "cuMemFreeAsync_ptsz"};
    for (int i = 0; i < 2; i++) {
        CUdeviceptr block = FROM_DRIVER(allocated(4 * MiB)), again;
        OK(CALL(symbols[i], block, NULL));
        OK(cuCtxSynchronize());
        EXPECT_RETURNED(block);
        /* With a stale record, the free of this smaller block would put it in the cache. */
        OK(CALL_UNSEEN("cuMemAlloc_v2", &again, 3 * MiB));
        EXPECT_EQ(again, block);
        OK(cuMemFree(again));
        EXPECT_RETURNED(again);
    }
    CUdeviceptr live;
    OK(cuMemAllocAsync(&live, 3 * MiB, NULL));
}

static void a_failed_stream_ordered_free(void)
{
    use_device(0);
    CUdeviceptr block = allocated(SMALL);
    gpusim_fail("cuMemFreeAsync", 1, 1, CUDA_ERROR_INVALID_HANDLE);
    EXPECT_EQ(cuMemFreeAsync(block, NULL), CUDA_ERROR_INVALID_HANDLE);
    OK(cuMemFree(block));
    EXPECT_KEPT(block);
}

/* Leaves one block of 3 MiB live. */
static void an_address_comes_back_after_an_unseen_free(void)
{
    use_device(0);
    CUdeviceptr block = allocated(4 * MiB);
    OK(CALL_UNSEEN("cuMemFree_v2", block));
    EXPECT_EQ(allocated(4 * MiB - 1), block);
    OK(cuMemFree(block));
    /* Now it is a cached block that goes. */
    if (under_shim())
        OK(CALL_UNSEEN("cuMemFree_v2", block));
    CUdeviceptr managed;
    OK(cuMemAllocManaged(&managed, 4 * MiB, CU_MEM_ATTACH_GLOBAL));
    EXPECT_EQ(managed, block);
    EXPECT(FROM_DRIVER(allocated(3 * MiB)) != managed);
    OK(cuMemFree(managed));
}

SCENARIO_MAIN(SCENARIO(double_frees), SCENARIO(a_double_free_of_a_pending_block),
              SCENARIO(other_bad_frees), SCENARIO(a_stream_ordered_free_of_ordinary_memory),
              SCENARIO(a_failed_stream_ordered_free),
              SCENARIO(an_address_comes_back_after_an_unseen_free))
