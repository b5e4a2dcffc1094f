#include "expect.h"
#include "kernels.h"
#include "sim/gpusim.h"

struct arguments {
    uint32_t *words;
    size_t count;
    uint32_t value;
};

static void fill(void *data)
{
    const struct arguments *arguments = data;
    for (size_t i = 0; i < arguments->count; i++)
        arguments->words[i] = arguments->value + (uint32_t)i;
}

static void add(void *data)
{
    const struct arguments *arguments = data;
    for (size_t i = 0; i < arguments->count; i++)
        arguments->words[i] += arguments->value;
}

static cudaError_t launch(cudaStream_t stream, void (*effect)(void *), struct arguments arguments,
                          unsigned delay_us)
{
    /* Never reused: a graph may replay the kernel at any later time. */
    static struct arguments kept[1 << 16];
    static size_t used;
    size_t slot = __atomic_fetch_add(&used, 1, __ATOMIC_RELAXED);
    EXPECT(slot < sizeof kept / sizeof *kept);
    kept[slot] = arguments;
    struct gpusim_kernel kernel = {
        .ns = (delay_us + 5) * UINT64_C(1000), .effect = effect, .argument = &kept[slot]};
    return (cudaError_t)gpusim_launch(stream, &kernel);
}

cudaError_t launch_fill(cudaStream_t stream, uint32_t *words, size_t count, uint32_t first,
                        unsigned delay_us)
{
    return launch(stream, fill, (struct arguments){words, count, first}, delay_us);
}

cudaError_t launch_add(cudaStream_t stream, uint32_t *words, size_t count, uint32_t amount)
{
    return launch(stream, add, (struct arguments){words, count, amount}, 0);
}

cudaError_t launch_nothing(cudaStream_t stream)
{
    return (cudaError_t)gpusim_launch(stream, &(struct gpusim_kernel){.ns = 1000});
}
