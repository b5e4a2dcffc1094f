/* How much the pool keeps and lends. These expect a device of 1 GiB. */
#include "hazards.h"

/* Prints the MiB of device and of pinned memory that stay cached, out of 32 freed of each. */
static void what_stays_cached(void)
{
    use_device(0);
    CUdeviceptr blocks[8], on_host[8];
    for (int i = 0; i < 8; i++) {
        blocks[i] = allocated(4 * MiB);
        on_host[i] = pinned(4 * MiB, 0);
    }
    for (int i = 0; i < 8; i++) {
        OK(cuMemFree(blocks[i]));
        OK(free_pinned(on_host[i]));
    }
    struct gpusim_stats stats = gpusim_stats();
    printf("%zu %zu\n", stats.device.live_bytes / MiB, stats.pinned.live_bytes / MiB);
}

static void reserved_memory_stays_near_the_programs_peak(void)
{
    use_device(0);
    for (size_t bytes = 20 * MiB; bytes <= 200 * MiB; bytes += 20 * MiB)
        OK(cuMemFree(allocated(bytes)));
    EXPECT(gpusim_stats().devices[0].peak_used_bytes <= 250 * MiB);
}

static void idle_pinned_memory_is_a_twentieth_of_the_hosts(void)
{
    use_device(0);
    size_t host = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    CUdeviceptr blocks[10];
    for (int i = 0; i < 10; i++)
        blocks[i] = pinned(host / 100, 0);
    for (int i = 0; i < 10; i++)
        OK(free_pinned(blocks[i]));
    EXPECT(gpusim_stats().pinned.live_bytes <= host / 20);
}

/* Returns the slack in a set of live blocks, from a site that has shown that its blocks come back
 * and vary in size. Each request leaves a larger idle block to borrow, and can be rounded up. */
static size_t slack_after_churn(void)
{
    enum {
        BLOCKS = 60
    };
    CUdeviceptr blocks[BLOCKS];
    size_t slack = 0;
    for (volatile int round = 0; round < 4; round++) {
        size_t bytes = round % 2 ? 520 * KiB : MiB;
        slack = 0;
        for (int i = 0; i < BLOCKS; i++) {
            blocks[i] = allocated(bytes);
            slack += range_of(blocks[i]) - bytes;
        }
        EXPECT(slack < GiB / 100);
        for (int i = 0; i < BLOCKS; i++)
            OK(cuMemFree(blocks[i]));
    }
    return slack;
}

static void print_slack(void)
{
    puts(slack_after_churn() ? "some" : "none");
}

static void slack_on_an_empty_device(void)
{
    use_device(0);
    print_slack();
}

static void slack_on_a_device_over_nine_tenths_full(void)
{
    use_device(0);
    allocated(924 * MiB);
    for (volatile int round = 0; round < 20; round++) {
        size_t bytes = round % 2 ? 520 * KiB : MiB;
        CUdeviceptr block = allocated(bytes);
        EXPECT_EQ(range_of(block), bytes);
        OK(cuMemFree(block));
        EXPECT_KEPT(block);
    }
}

static void blocks_that_never_come_back_get_no_slack(void)
{
    use_device(0);
    allocated(100 * MiB);
    cached(MiB);
    for (size_t bytes = 520 * KiB; bytes < 600 * KiB; bytes += KiB)
        EXPECT_EQ(range_of(allocated(bytes)), bytes);
}

static void expect_room_for_unseen_allocations(void)
{
    CUdeviceptr unseen;
    OK(CALL_UNSEEN("cuMemAlloc_v2", &unseen, GiB / 20 - 2 * MiB));
}

static void a_free_on_a_nearly_full_device(void)
{
    use_device(0);
    allocated(960 * MiB);
    CUdeviceptr block = allocated(40 * MiB);
    OK(cuMemFree(block));
    EXPECT_RETURNED(block);
    expect_room_for_unseen_allocations();
}

static void a_miss_nearly_fills_the_device(void)
{
    use_device(0);
    cached(100 * MiB);
    allocated(900 * MiB);
    expect_room_for_unseen_allocations();
}

static void unpooled_memory_nearly_fills_the_device(void)
{
    use_device(0);
    CUdeviceptr block;
    cached(100 * MiB);
    OK(cuMemAllocAsync(&block, 900 * MiB, NULL));
    expect_room_for_unseen_allocations();
}

static void hidden_memory_nearly_fills_the_device(void)
{
    use_device(0);
    cached(100 * MiB);
    OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 900 * MiB));
    expect_room_for_unseen_allocations();
}

SCENARIO_MAIN(SCENARIO(what_stays_cached), SCENARIO(reserved_memory_stays_near_the_programs_peak),
              SCENARIO(idle_pinned_memory_is_a_twentieth_of_the_hosts),
              SCENARIO(slack_on_an_empty_device), SCENARIO(slack_on_a_device_over_nine_tenths_full),
              SCENARIO(blocks_that_never_come_back_get_no_slack),
              SCENARIO(a_free_on_a_nearly_full_device), SCENARIO(a_miss_nearly_fills_the_device),
              SCENARIO(unpooled_memory_nearly_fills_the_device),
              SCENARIO(hidden_memory_nearly_fills_the_device))
