// churn cub|driver LIVE THREADS PAIRS: each thread frees a random one of its share of LIVE blocks
// and allocates another, 16 frames deep. Prints the wall-clock nanoseconds for each pair.
#include "bench/allocators.hpp"
#include "bench/stacks.h"

#include <chrono>
#include <execinfo.h>
#include <functional>
#include <pthread.h>
#include <thread>
#include <vector>

namespace
{

constexpr int FRAMES = 16;
pthread_barrier_t barrier;

struct Random {
    uint64_t state;
    uint32_t below(uint32_t bound)
    {
        state = state * 6364136223846793005U + 1442695040888963407U;
        return static_cast<uint32_t>((state >> 32) * bound >> 32);
    }
};

template <typename Allocator>
__attribute__((noinline)) void churn(Allocator &allocator, std::vector<void *> &blocks,
                                     Random &random, long pairs)
{
    for (long i = 0; i < pairs; i++) {
        void *&block = blocks[random.below(blocks.size())];
        allocator.release(block);
        block = allocator.allocate(size_t{512} << random.below(12));
    }
}

// Calls `work` so that a function which it calls directly is FRAMES deep.
void at_depth(const std::function<void()> &work)
{
    void *frames[64];
    constexpr int FRAMES_BETWEEN = 3;
    int missing = FRAMES - FRAMES_BETWEEN - backtrace(frames, 64);
    call_from(
        0, missing, [](void *task) { (*static_cast<std::function<void()> *>(task))(); },
        const_cast<std::function<void()> *>(&work));
}

template <typename Allocator> void work(Allocator &allocator, size_t live, long pairs, int seed)
{
    Random random{static_cast<uint64_t>(seed)};
    std::vector<void *> blocks(live);
    for (void *&block : blocks)
        block = allocator.allocate(size_t{512} << random.below(12));
    at_depth([&] {
        for (long count : {std::max(pairs / 4, 3 * static_cast<long>(live)), pairs}) {
            churn(allocator, blocks, random, count);
            pthread_barrier_wait(&barrier);
        }
    });
}

template <typename Allocator> double measure(size_t live, int threads, long pairs)
{
    Allocator allocator;
    pthread_barrier_init(&barrier, nullptr, threads + 1);
    std::vector<std::thread> workers(threads);
    for (int i = 0; i < threads; i++)
        workers[i] = std::thread([&, i] { work(allocator, live / threads, pairs / threads, i); });
    pthread_barrier_wait(&barrier);
    auto began = std::chrono::steady_clock::now();
    pthread_barrier_wait(&barrier);
    std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - began;
    for (std::thread &worker : workers)
        worker.join();
    return took.count() / static_cast<double>(pairs);
}

} // namespace

int main(int argc, char **argv)
{
    EXPECT_EQ(argc, 5);
    auto *chosen = strcmp(argv[1], "cub") == 0 ? measure<Cub> : measure<Driver>;
    printf("%.1f\n", chosen(atol(argv[2]), atoi(argv[3]), atol(argv[4])));
}
