/* The dynamic loader as a program sees it. This one is not linked with the driver. */
#include "interpose/interpose.h"
#include "sim/gpusim.h"

#include <errno.h>

void plugin_start(void);
CUdeviceptr plugin_allocate(size_t bytes);
void plugin_free(CUdeviceptr block);
void plugin_reset(void);

static void *driver;

static void start_driver(int flags)
{
    CUcontext context;
    driver = opened("libcuda.so.1", flags);
    OK(CALL_IN(driver, cuInit, 0));
    OK(CALL_IN(driver, cuDevicePrimaryCtxRetain, &context, 0));
    OK(CALL_IN(driver, cuCtxSetCurrent, context));
}

static CUdeviceptr allocated(size_t bytes)
{
    CUdeviceptr block;
    OK(CALL_IN(driver, cuMemAlloc, &block, bytes));
    return block;
}

static void release(CUdeviceptr block)
{
    OK(CALL_IN(driver, cuMemFree, block));
}

/* ---- Other preloads ---- */

static void odd_malloc(void)
{
    void *volatile block = malloc(12345);
    free(block);
}

static void watched_look_up(void)
{
    EXPECT(!dlsym(RTLD_DEFAULT, "watched_name"));
}

/* Different sizes, so that the pool cannot hide a call from a tool behind it. */
static void allocate_with(__typeof__(cuMemAlloc) *allocate)
{
    CUdeviceptr block;
    OK(allocate(&block, 2 * MiB));
    OK(allocate(&block, 4 * MiB));
    EXPECT_EQ(CALL_IN(driver, gpusim_calls, "cuMemAlloc"), 2);
}

static void allocate_by_handle(void)
{
    start_driver(RTLD_LOCAL);
    allocate_with(found_in(driver, "cuMemAlloc_v2"));
}

static void allocate_by_global_name(void)
{
    start_driver(RTLD_GLOBAL);
    allocate_with(found_in(RTLD_DEFAULT, "cuMemAlloc_v2"));
}

static void allocate_by_driver_look_up(void)
{
    void *allocate;
    start_driver(RTLD_LOCAL);
    OK(CALL_IN(driver, cuGetProcAddress, "cuMemAlloc", &allocate, 12000, 0, NULL));
    allocate_with(allocate);
}

static void next_is_drivers(void)
{
    start_driver(RTLD_GLOBAL);
    void *(*next_for_tool)(const char *) = found_in(RTLD_DEFAULT, "next_function");
    EXPECT(is_in(next_for_tool("cuMemAlloc_v2"), "libcuda.so"));
}

/* ---- dlerror and errno ---- */

static const char *const shim_names[] = {"cuMemAlloc_v2", "cuGetProcAddress_v2", "cudaMalloc",
                                         "cuptiSubscribe"};

static void probes_without_cuda(void)
{
    void *handles[] = {RTLD_DEFAULT, dlopen(NULL, RTLD_NOW), opened("libc.so.6", 0)};
    for (size_t h = 0; h < sizeof handles / sizeof *handles; h++) {
        for (size_t i = 0; i < sizeof shim_names / sizeof *shim_names; i++) {
            errno = EDOM;
            EXPECT(!dlsym(handles[h], shim_names[i]));
            EXPECT_EQ(errno, EDOM);
            expect_dlerror_about(shim_names[i]);
        }
    }
}

static void look_up_cleanly(void *handle, const char *name)
{
    errno = EDOM;
    EXPECT(dlsym(handle, name));
    EXPECT_EQ(errno, EDOM);
    EXPECT(!dlerror());
}

/* For a driver without green contexts. */
static void look_ups_with_cuda(void)
{
    driver = opened("libcuda.so.1", RTLD_GLOBAL);
    look_up_cleanly(driver, "cuMemAlloc_v2");
    look_up_cleanly(RTLD_DEFAULT, "cuMemFree_v2");
    look_up_cleanly(RTLD_DEFAULT, "puts");
    look_up_cleanly(opened("libhost_runtime.so", RTLD_GLOBAL), "cudaMalloc");
    look_up_cleanly(RTLD_DEFAULT, "cudaMalloc");
    static const char *const missing[] = {"cuGreenCtxDestroy", "cuNothing", "cudaHostAlloc"};
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++) {
        EXPECT(!dlsym(driver, missing[i]));
        expect_dlerror_about(missing[i]);
        EXPECT(!dlsym(RTLD_DEFAULT, missing[i]));
        expect_dlerror_about(missing[i]);
    }
}

#pragma weak cuMemAlloc_v2

static void weak_reference(void)
{
    CUdeviceptr block;
    printf("%d\n", cuMemAlloc ? (int)cuMemAlloc(&block, 1) : -1);
}

/* ---- Before any constructor ---- */

static volatile bool libc_is_unready;

#define NOT_EARLY(type, name, parameters, ...)     \
    type name parameters                           \
    {                                              \
        if (libc_is_unready)                       \
            __builtin_trap();                      \
        static __typeof__(name) *next;             \
        if (!next)                                 \
            next = libc_dlsym()(RTLD_NEXT, #name); \
        return next(__VA_ARGS__);                  \
    }
#ifndef __SANITIZE_ADDRESS__
NOT_EARLY(void *, malloc, (size_t bytes), bytes)
NOT_EARLY(int, strcmp, (const char *a, const char *b), a, b)
NOT_EARLY(int, strncmp, (const char *a, const char *b, size_t most), a, b, most)
NOT_EARLY(size_t, strlen, (const char *text), text)
NOT_EARLY(char *, getenv, (const char *name), name)
#endif

static void *found_early[3];

/* As a sanitizer does when it sets up its own wrappers. */
static void look_up_early(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] != 'e')
        return;
    libc_is_unready = true;
    found_early[0] = dlsym(RTLD_NEXT, "puts");
    found_early[1] = dlsym(RTLD_NEXT, "cuserid");
    found_early[2] = dlsym(RTLD_DEFAULT, "puts");
    libc_is_unready = false;
}
__attribute__((section(".preinit_array"),
               used)) static void (*const preinit)(int, char **) = look_up_early;

static void early(void)
{
    for (size_t i = 0; i < sizeof found_early / sizeof *found_early; i++)
        EXPECT(found_early[i]);
}

/* ---- Calls that no hook sees ---- */

static void deep_bound(void)
{
    start_driver(RTLD_GLOBAL);
    void *plugin = opened("driver_user.so", RTLD_DEEPBIND);
    CUdeviceptr theirs = CALL_IN(plugin, plugin_allocate, 2 * MiB);
    release(theirs);
    EXPECT(!CALL_IN(driver, gpusim_is_allocated, theirs));

    CUdeviceptr ours = allocated(2 * MiB);
    CALL_IN(plugin, plugin_free, ours);
    EXPECT_EQ(allocated(2 * MiB), ours);
    release(ours);
    EXPECT(allocated(2 * MiB) != allocated(2 * MiB));
}

/* Prints whether the next block is one that the driver holds. */
static void hidden_reset(void)
{
    start_driver(RTLD_GLOBAL);
    release(allocated(2 * MiB));
    CALL_IN(opened("driver_user.so", RTLD_DEEPBIND), plugin_reset, );
    puts(CALL_IN(driver, gpusim_is_allocated, allocated(2 * MiB)) ? "sound" : "stale");
}

static void other_namespace(void)
{
    void *plugin = dlmopen(LM_ID_NEWLM, "driver_user.so", RTLD_NOW);
    EXPECT(plugin);
    CALL_IN(plugin, plugin_start, );
    CALL_IN(plugin, plugin_free, CALL_IN(plugin, plugin_allocate, KiB));
}

/* ---- A constructor that waits for a thread ---- */

void (*in_constructor)(void);

static __typeof__(cuDevicePrimaryCtxRetain) *retain;
static __typeof__(cuCtxSetCurrent) *set_current;
static __typeof__(cuMemAlloc) *allocate_later;
static __typeof__(cuMemcpyHtoD) *copy;

static void *make_first_calls(void *unused)
{
    CUcontext context;
    CUdeviceptr block;
    OK(retain(&context, 0));
    OK(set_current(context));
    OK(allocate_later(&block, KiB));
    OK(copy(block, "a", 1));
    return unused;
}

static void wait_for_first_calls(void)
{
    joined(started(make_first_calls, NULL));
}

static void constructor_waits(void)
{
    driver = opened("libcuda.so.1", 0);
    OK(CALL_IN(driver, cuInit, 0));
    retain = found_in(driver, "cuDevicePrimaryCtxRetain");
    set_current = found_in(driver, "cuCtxSetCurrent");
    allocate_later = found_in(driver, "cuMemAlloc_v2");
    copy = found_in(driver, "cuMemcpyHtoD_v2");
    in_constructor = wait_for_first_calls;
    opened("driver_user.so", 0);
    for (int round = 0; round < 20; round++) {
        usleep(10000);
        make_first_calls(NULL);
    }
}

static void shim_closed(void)
{
    OK(dlclose(opened(getenv("SHIM"), 0)));
    EXPECT(under_shim());
}

SCENARIO_MAIN(SCENARIO(odd_malloc), SCENARIO(watched_look_up), SCENARIO(allocate_by_handle),
              SCENARIO(allocate_by_global_name), SCENARIO(allocate_by_driver_look_up),
              SCENARIO(probes_without_cuda), SCENARIO(look_ups_with_cuda), SCENARIO(weak_reference),
              SCENARIO(next_is_drivers), SCENARIO(early), SCENARIO(deep_bound),
              SCENARIO(hidden_reset), SCENARIO(other_namespace), SCENARIO(constructor_waits),
              SCENARIO(shim_closed))
