/* Things that programs do and that an unwinder inside them could spoil. */
#include "stacks/cuda_start.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static void on_thread(void *(*run)(void *), size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, stack_bytes));
    OK(pthread_create(&thread, &attributes, run, nullptr));
    OK(pthread_join(thread, nullptr));
}

static int destroyed;

struct Counted {
    ~Counted()
    {
        destroyed++;
    }
};

static void *exit_with_live_object(void *)
{
    Counted object;
    start_cuda();
    leak(1);
    pthread_exit(nullptr);
}

static void thread_exit()
{
    on_thread(exit_with_live_object, MiB);
    EXPECT_EQ(destroyed, 1);
    /* Code that is loaded later must not find libunwind's exception handling either. */
    EXPECT(!dlsym(RTLD_DEFAULT, "unw_backtrace"));
}

namespace deep
{
/* Each N is new code on a new page of stack, which libunwind has to examine. */
template <int N> __attribute__((noinline)) void leak_below(size_t bytes)
{
    char padding[5000];
    __asm__ volatile("" : : "r"(padding) : "memory");
    if constexpr (N % 10 == 0)
        leak(bytes);
    else
        leak_below<N - 1>(bytes);
    __asm__ volatile("" : : "r"(padding) : "memory");
}
} // namespace deep

template <int N> static void reuse_descriptors(int count)
{
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT_EQ(pwrite(file, "0123456789", 10, 0), 10);
    for (int fd = 4; fd < count; fd++)
        EXPECT_EQ(dup(file), fd);
    deep::leak_below<N>(N);
    for (int fd = 3; fd < count; fd++)
        EXPECT_EQ(lseek(fd, 0, SEEK_CUR), 0);
    char text[32] = "";
    EXPECT_EQ(pread(file, text, sizeof text - 1, 0), 10);
    EXPECT(strcmp(text, "0123456789") == 0);
}

static void descriptors_reused()
{
    start_cuda();
    leak(1);
    reuse_descriptors<19>(20);
    reuse_descriptors<29>(20);
    reuse_descriptors<39>(1016);
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
}

static void descriptor_numbers()
{
    int before = dup(0);
    close(before);
    start_cuda();
    leak(1);
    EXPECT_EQ(dup(0), before);
}

static void *leak_and_exit(void *)
{
    start_cuda();
    deep::leak_below<2>(1);
    exit(0);
}

static void small_stack()
{
    size_t least = sysconf(_SC_THREAD_STACK_MIN);
    on_thread(leak_and_exit, least > 64 * KiB ? least : 64 * KiB);
}

static void *leak_on_worker(void *)
{
    start_cuda();
    leak(1);
    return nullptr;
}

/* The plugin's constructor calls this, with the loader's lock held. */
extern "C" void plugin_constructed()
{
    on_thread(leak_on_worker, MiB);
}

static void constructor_waits()
{
    start_cuda();
    EXPECT(dlopen("./constructor.so", RTLD_NOW));
}

static void pending_dlerror()
{
    start_cuda();
    leak(1);
    EXPECT(!dlsym(RTLD_DEFAULT, "no_such_function"));
    deep::leak_below<2>(2);
    const char *message = dlerror();
    EXPECT(message && strstr(message, "undefined symbol: no_such_function"));
}

SCENARIO_MAIN(SCENARIO(thread_exit), SCENARIO(descriptors_reused), SCENARIO(descriptor_numbers),
              SCENARIO(small_stack), SCENARIO(constructor_waits), SCENARIO(pending_dlerror))
