/* profiled LIBRARY WHEN MANNER: copies while the profiler in a plugin runs, and fails unless that
 * gets every record. It starts "before" the first copy or "after" some, "during" another thread's,
 * or "never". */
#include "copies/profiler.h"
#include "sim/checks/common.h"

#include <dlfcn.h>
#include <stdatomic.h>

static CUdeviceptr device, peer;
static char host[100];
static atomic_bool started;

static size_t copy(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        OK(cuMemcpyDtoH(host, device, 100));
        OK(cuMemcpy(peer, device, 10));
    }
    OK(cuCtxSynchronize());
    return (size_t)rounds * 110;
}

static void *copy_until_started(void *unused)
{
    use_device(0);
    while (!started)
        copy(1);
    return unused;
}

int main(int argc, char **argv)
{
    EXPECT_EQ(argc, 4);
    const char *when = argv[2];
    use_device(1);
    peer = allocated(100);
    use_device(0);
    device = allocated(100);

    pthread_t other;
    bool during = strcmp(when, "during") == 0;
    if (strcmp(when, "after") == 0)
        copy(500);
    if (during)
        OK(pthread_create(&other, NULL, copy_until_started, NULL));
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    EXPECT(plugin);
    if (strcmp(when, "never") == 0)
        return copy(1) == 0;
    const struct profiler *loaded = dlsym(plugin, "profiler");
    loaded->start(argv[3]);
    started = true;
    if (during)
        OK(pthread_join(other, NULL));

    size_t before = loaded->stop(), copied = copy(50);
    EXPECT(during || before == 0);
    EXPECT_EQ(loaded->stop() - before, copied);
    return 0;
}
