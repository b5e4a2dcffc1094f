/* What the library adds to a process: threads, descriptors, libraries and signal settings. */
#include "interpose/interpose.h"
#include "sim/checks/common.h"

#include <glob.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>

static size_t count_of(const char *pattern)
{
    glob_t found;
    OK(glob(pattern, 0, NULL, &found));
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static int print_library(struct dl_phdr_info *image, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!strstr(image->dlpi_name, "libgpumem"))
        puts(image->dlpi_name);
    return 0;
}

static void before_first_call(void)
{
    EXPECT(dlsym(RTLD_DEFAULT, "cuInit"));
    OK(dlclose(opened("libm.so.6", 0)));
    printf("%zu threads, %zu descriptors\n", count_of("/proc/self/task/*"),
           count_of("/proc/self/fd/*"));
    dl_iterate_phdr(print_library, NULL);
}

static void queries_only(void)
{
    size_t available, total;
    use_device(0);
    OK(cuMemGetInfo(&available, &total));
    OK(cuStreamDestroy(independent_stream()));
    EXPECT_EQ(count_of("/proc/self/task/*"), 1);
}

/* ---- Signals ---- */

static void ignore(int number)
{
    (void)number;
}

/* glibc installs handlers for its two private signals when the first thread starts. */
static void signal_settings(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    OK(pthread_sigmask(SIG_BLOCK, &mask, NULL));
    signal(SIGINT, ignore);
    use_device(0);
    CUdeviceptr block = allocated(KiB);
    OK(cuMemcpyHtoD(block, "a", 1));
    EXPECT_EQ(cuMemAlloc(&block, 1000 * GiB), CUDA_ERROR_OUT_OF_MEMORY);

    stack_t stack;
    OK(sigaltstack(NULL, &stack));
    OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    printf("alternate stack %d\n", stack.ss_flags);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            printf("%d: default %d, own %d, flags %x, blocked %d\n", number,
                   action.sa_handler == SIG_DFL, action.sa_handler == ignore, action.sa_flags,
                   sigismember(&mask, number));
    }
}

/* The signals are blocked only after the library's threads have started. Any other thread that
 * took one would end the process. */
static void signals_awaited(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGALRM, SIGPROF};
    use_device(0);
    OK(cuMemcpyHtoD(allocated(KiB), "a", 1));
    await_file("report.json");
    EXPECT(count_of("/proc/self/task/*") > 1);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, numbers[i]);
        OK(pthread_sigmask(SIG_BLOCK, &only, NULL));
        OK(kill(getpid(), numbers[i]));
        EXPECT_EQ(sigwaitinfo(&only, NULL), numbers[i]);
    }
}

/* ---- The snapshot thread ---- */

static __thread bool is_program;
static atomic_bool watching;

static void expect_program(const char *function)
{
    if (watching && !is_program)
        dprintf(STDOUT_FILENO, "another thread called %s\n", function);
}

static void watch_driver(const char *symbol, uint32_t correlation)
{
    (void)correlation;
    expect_program(symbol);
}

#define WATCHED(type, name, parameters, ...)       \
    type name parameters                           \
    {                                              \
        static __typeof__(name) *next;             \
        expect_program(#name);                     \
        if (!next)                                 \
            next = libc_dlsym()(RTLD_NEXT, #name); \
        return next(__VA_ARGS__);                  \
    }
WATCHED(void *, dlopen, (const char *file, int flags), file, flags)
WATCHED(int, dladdr, (const void *address, Dl_info *info), address, info)
WATCHED(int, dl_iterate_phdr, (int (*visit)(struct dl_phdr_info *, size_t, void *), void *data),
        visit, data)

/* Each round has new code on its stack, for the next snapshot to name. */
static void forks_during_snapshots(void)
{
    static const struct gpusim_observer observer = {.call_began = watch_driver};
    is_program = true;
    watching = true;
    gpusim_observe(&observer);
    use_device(0);
    for (int round = 0; round < 10; round++) {
        void *plugin = opened("driver_user.so", 0);
        unlink("report.json");
        do {
            ((CUdeviceptr(*)(size_t))found_in(plugin, "plugin_allocate"))(KiB);
            pid_t child = fork();
            if (child == 0)
                _exit(!dlopen("libhost_runtime.so", RTLD_NOW));
            OK(status_of(child));
        } while (access("report.json", F_OK) != 0);
        OK(dlclose(plugin));
    }
    watching = false;
}

/* Prints how often the driver was asked for its free memory. */
static void many_hits(void)
{
    use_device(0);
    for (int round = 0; round < 20000; round++)
        OK(cuMemFree(allocated(KiB)));
    printf("%d\n", (int)gpusim_calls("cuMemGetInfo"));
}

SCENARIO_MAIN(SCENARIO(before_first_call), SCENARIO(queries_only), SCENARIO(signal_settings),
              SCENARIO(signals_awaited), SCENARIO(forks_during_snapshots), SCENARIO(many_hits))
