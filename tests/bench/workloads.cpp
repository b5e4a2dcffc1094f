// workloads cub|driver trace|pinned|pitched|busy: runs a workload on the simulator, whose counters
// (GPUSIM_STATS) are the result. A trace comes on standard input.
#include "bench/allocators.hpp"
#include "bench/stacks.h"
#include "sim/gpusim.h"

#include <string>
#include <unordered_map>

namespace
{

constexpr int STEPS = 1000, SITE_BITS = 12;

template <typename Allocator> void trace(Allocator &allocator)
{
    struct Request {
        Allocator &allocator;
        size_t bytes;
        void *block;
    };
    std::unordered_map<uint64_t, void *> live;
    for (char line[256]; fgets(line, sizeof line, stdin);) {
        char *rest = line + 1;
        uint64_t id = strtoull(rest, &rest, 10);
        if (line[0] == 'f') {
            allocator.release(live.extract(id).mapped());
        } else if (line[0] == 'a') {
            Request request{allocator, strtoull(rest, &rest, 10), nullptr};
            auto task = [](void *argument) {
                auto *asked = static_cast<Request *>(argument);
                asked->block = asked->allocator.allocate(asked->bytes);
            };
            call_from(strtoul(rest, nullptr, 10), SITE_BITS, task, &request);
            live[id] = request.block;
        }
    }
}

// CUB pools neither of these two, so its users make the plain calls.
void pinned()
{
    void *device;
    OK(cudaMalloc(&device, 4 * MiB));
    for (int step = 0; step < STEPS; step++) {
        void *staging;
        OK(cudaMallocHost(&staging, 4 * MiB));
        OK(cudaMemcpy(device, staging, 4 * KiB, cudaMemcpyHostToDevice));
        OK(cudaFreeHost(staging));
    }
}

void pitched()
{
    for (int step = 0; step < STEPS; step++) {
        void *colour, *grey;
        size_t pitch;
        OK(cudaMallocPitch(&colour, &pitch, 1920 * 3, 1080));
        OK(cudaMallocPitch(&grey, &pitch, 1920, 1080));
        OK(cudaFree(colour));
        OK(cudaFree(grey));
    }
}

// A small buffer for a long kernel: the free's wait is nearly all of the time, pool or no pool.
template <typename Allocator> void busy(Allocator &allocator)
{
    gpusim_kernel kernel{};
    kernel.ns = GPUSIM_MILLISECOND;
    for (int step = 0; step < STEPS; step++) {
        void *buffer = allocator.allocate(4 * KiB);
        OK(gpusim_launch(nullptr, &kernel));
        allocator.release(buffer);
    }
}

template <typename Allocator> void run(const std::string &workload)
{
    Allocator allocator;
    if (workload == "trace")
        trace(allocator);
    else if (workload == "busy")
        busy(allocator);
    else
        (workload == "pinned" ? pinned : pitched)();
}

} // namespace

// Prints the simulated nanoseconds that the workload took, then those until the device is idle.
int main(int argc, char **argv)
{
    EXPECT_EQ(argc, 3);
    OK(cudaFree(nullptr));
    uint64_t began = gpusim_now();
    (strcmp(argv[1], "cub") == 0 ? run<Cub> : run<Driver>)(argv[2]);
    uint64_t returned = gpusim_now();
    OK(cudaDeviceSynchronize());
    printf("%lu %lu\n", returned - began, gpusim_now() - began);
}
