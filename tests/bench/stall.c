/* How long an allocating thread is held up while snapshots of 10,000 sites are taken. Prints the
 * worst stall during each snapshot in microseconds, first as it was and then without the time that
 * either thread spent waiting for a processor. With snapshots off it does the same for fixed
 * spans, which shows the machine's own noise. */
#include "bench/stacks.h"
#include "expect.h"

#include <cuda.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SITES = 10000,
    SNAPSHOTS = 21,
    CONTROL_NS = 400000000,
    PAIRS_IN_A_BATCH = 100
};

static void take_block(void *keep)
{
    CUdeviceptr block;
    OK(cuMemAlloc(&block, 512));
    if (!keep)
        OK(cuMemFree(block));
}

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* The second figure of schedstat is the nanoseconds spent ready to run. */
static long long time_preempted(const int *files, size_t count)
{
    long long sum = 0;
    for (size_t i = 0; i < count; i++) {
        char text[96] = "";
        EXPECT(pread(files[i], text, sizeof text - 1, 0) > 0);
        sum += strtoll(strchr(text, ' '), NULL, 10);
    }
    return sum;
}

static long long longest_pair(void)
{
    long long longest = 0, before = now();
    for (int i = 0; i < PAIRS_IN_A_BATCH; i++) {
        take_block(NULL);
        long long after = now();
        longest = after - before > longest ? after - before : longest;
        before = after;
    }
    return longest;
}

static long long written_at(void)
{
    struct stat status = {0};
    stat(getenv("GPUMEM_REPORT"), &status);
    return status.st_mtim.tv_sec * 1000000000LL + status.st_mtim.tv_nsec;
}

int main(void)
{
    for (unsigned site = 0; site < SITES; site++)
        call_from(site, 14, take_block, &site);
    glob_t threads;
    OK(glob("/proc/self/task/*/schedstat", 0, NULL, &threads));
    size_t count = threads.gl_pathc;
    EXPECT(count <= 2);
    int files[2] = {open(threads.gl_pathv[0], O_RDONLY),
                    open(threads.gl_pathv[count - 1], O_RDONLY)};

    /* The first two may have been begun before all the sites were there. */
    for (int snapshot = -2; snapshot < SNAPSHOTS; snapshot++) {
        long long worst = 0, worst_net = 0, preempted = time_preempted(files, count);
        long long written = written_at(), end = now() + CONTROL_NS;
        while (count == 1 ? now() < end : written_at() == written) {
            long long longest = longest_pair(), before = preempted;
            preempted = time_preempted(files, count);
            long long net = longest - (preempted - before);
            worst = longest > worst ? longest : worst;
            worst_net = net > worst_net ? net : worst_net;
        }
        if (snapshot >= 0)
            printf("%lld %lld\n", worst / 1000, worst_net / 1000);
    }
    return 0;
}
