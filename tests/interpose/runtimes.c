/* The runtime's functions, called by plugins. The program itself is linked with no runtime. */
#include "interpose/interpose.h"

#include <cuda_runtime_api.h>
#include <stdint.h>

typedef int allocator(void **out, size_t bytes);
int plugin_last_error(void);

static const char direct[] = "plugin_malloc", tail[] = "plugin_malloc_by_tail_call";

static int allocate(void *plugin, const char *how, size_t bytes)
{
    void *block;
    volatile int result = ((allocator *)found_in(plugin, how))(&block, bytes);
    return result;
}

/* Each runtime keeps its own last error, so a failure shows which one a call has reached. */
static void expect_own_runtime(void *plugin, const char *how)
{
    EXPECT_EQ(allocate(plugin, how, 1000 * GiB), cudaErrorMemoryAllocation);
    EXPECT_EQ(CALL_IN(plugin, plugin_last_error, ), cudaErrorMemoryAllocation);
    OK(allocate(plugin, how, 100));
}

static void take_turns(void *one, void *other)
{
    for (int round = 0; round < 2; round++) {
        expect_own_runtime(one, direct);
        expect_own_runtime(one, tail);
        expect_own_runtime(other, direct);
        expect_own_runtime(other, tail);
    }
}

static void two_local(void)
{
    take_turns(opened("runtime_user.so", 0), opened("runtime_user_other.so", 0));
}

static void global_and_local(void)
{
    void *global = opened("runtime_user.so", RTLD_GLOBAL);
    void *local = opened("runtime_user_other.so", 0);
    expect_own_runtime(local, direct);
    expect_own_runtime(global, direct);
}

static void only_runtime(void)
{
    expect_own_runtime(opened("runtime_user_other.so", 0), tail);
}

/* Prints whether a tail call reaches its own runtime when another one served the thread last. */
static void tail_call_after_other(void)
{
    void *one = opened("runtime_user.so", 0), *other = opened("runtime_user_other.so", 0);
    OK(allocate(one, direct, 100));
    EXPECT_EQ(allocate(other, tail, 1000 * GiB), cudaErrorMemoryAllocation);
    puts(CALL_IN(other, plugin_last_error, ) ? "own" : "last");
}

static void replaced(void)
{
    void *plugin = opened("runtime_user_host.so", 0);
    OK(allocate(plugin, tail, 100));
    OK(dlclose(plugin));
    EXPECT(!is_loaded("libhost_runtime.so"));
    expect_own_runtime(opened("runtime_user.so", 0), tail);
}

static void pending_dlerror(void)
{
    void *block;
    opened("runtime_user.so", 0);
    allocator *function = found_in(opened("runtime_user_host.so", 0), direct);
    EXPECT(!dlopen("libmissing.so", RTLD_NOW));
    OK(function(&block, 0));
    expect_dlerror_about("libmissing.so");
}

static void by_version(void)
{
    void *block;
    char name[32];
    snprintf(name, sizeof name, "libcudart.so.%d", CUDART_VERSION / 1000);
    opened(name, RTLD_GLOBAL);
    allocator *function = dlvsym(RTLD_DEFAULT, "cudaMalloc", name);
    EXPECT(is_in(function, name));
    OK(function(&block, 100));
}

/* What a call by name from this program would be bound to. */
#define LINKED(function) ((__typeof__(function) *)libc_dlsym()(RTLD_DEFAULT, #function))

static void bypassing(void)
{
    void *kept, *freed;
    char text[4] = "";
    opened("libhost_runtime.so", RTLD_GLOBAL);
    OK(LINKED(cudaMalloc)(&kept, 100));
    OK(LINKED(cudaMalloc)(&freed, 20));
    OK(LINKED(cudaMemcpy)(kept, "abc", 4, cudaMemcpyHostToDevice));
    OK(LINKED(cudaMemcpy)(text, kept, 3, cudaMemcpyDefault));
    OK(LINKED(cudaFree)(freed));
    OK(LINKED(cudaFree)(NULL));
    EXPECT_EQ(LINKED(cudaMalloc)(&freed, GiB), cudaErrorMemoryAllocation);
    puts(text);
}

static void nine_arguments(void)
{
    const uintptr_t high = UINT64_C(1) << 60;
    opened("libhost_runtime.so", RTLD_GLOBAL);
    int (*copy)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                uintptr_t, uintptr_t) = libc_dlsym()(RTLD_DEFAULT, "cudaMemcpyBatchAsync");
    EXPECT_EQ(copy(high + 1, 2, 3, 4, 5, high + 6, 7, 8, high + 9), 999);
}

SCENARIO_MAIN(SCENARIO(two_local), SCENARIO(global_and_local), SCENARIO(only_runtime),
              SCENARIO(tail_call_after_other), SCENARIO(replaced), SCENARIO(pending_dlerror),
              SCENARIO(by_version), SCENARIO(bypassing), SCENARIO(nine_arguments))
