/* What the shim's records add to resident memory. Each scenario prints bytes. */
#include "bench/stacks.h"
#include "expect.h"

#include <cuda.h>
#include <unistd.h>

enum {
    BLOCKS = 200000,
    SITE_BITS = 12,
    SITES = 1 << SITE_BITS,
    SLOTS = 1000
};

static long resident(void)
{
    char text[128];
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(text, sizeof text, file));
    fclose(file);
    char *rest = strchr(text, ' ');
    long all = strtol(rest, &rest, 10), from_files = strtol(rest, NULL, 10);
    return (all - from_files) * sysconf(_SC_PAGESIZE);
}

static void take_block(void *keep)
{
    CUdeviceptr block;
    OK(cuMemAlloc(&block, 512));
    if (!keep)
        OK(cuMemFree(block));
}

static void per_block(void)
{
    take_block(NULL);
    long before = resident();
    for (int i = 0; i < BLOCKS; i++)
        take_block(&before);
    printf("%ld\n", (resident() - before) / BLOCKS);
}

/* With the frames above and below the path, each stack is 16 deep or a little more. */
static void per_site(void)
{
    take_block(NULL);
    long before = resident();
    for (unsigned site = 0; site < SITES; site++)
        call_from(site, SITE_BITS, take_block, NULL);
    printf("%ld\n", (resident() - before) / SITES);
}

/* The growth from the 10 millionth call to the 100 millionth. */
static void long_run(void)
{
    static CUdeviceptr blocks[SLOTS];
    unsigned seed = 1;
    long early = 0;
    for (long pair = 0; pair < 50000000; pair++) {
        CUdeviceptr *block = &blocks[rand_r(&seed) % SLOTS];
        OK(cuMemFree(*block));
        OK(cuMemAlloc(block, (size_t)512 << rand_r(&seed) % 12));
        if (pair == 5000000)
            early = resident();
    }
    printf("%ld\n", resident() - early);
}

SCENARIO_MAIN(SCENARIO(per_block), SCENARIO(per_site), SCENARIO(long_run))
