/* Shared by the scenarios. Most run both with and without the library: the plain run shows that
 * the scenario is a working program, and EXPECT_KEPT that the pool took part in the other. */
#ifndef TESTS_HAZARDS_H
#define TESTS_HAZARDS_H

#include "sim/checks/common.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SMALL (4 * KiB)
#define LARGE (8 * MiB)

static inline bool under_shim(void)
{
    return dlopen("libgpumem.so.0", RTLD_LAZY | RTLD_NOLOAD);
}

/* ---- Blocks ---- */

#define EXPECT_KEPT(block) EXPECT_EQ(gpusim_is_allocated(block), under_shim())
#define EXPECT_RETURNED(block) EXPECT(!gpusim_is_allocated(block))

static inline CUdeviceptr pinned(size_t bytes, unsigned flags)
{
    void *block;
    OK(cuMemHostAlloc(&block, bytes, flags));
    return (CUdeviceptr)block;
}

static inline CUresult free_pinned(CUdeviceptr block)
{
    return cuMemFreeHost((void *)block);
}

static inline CUdeviceptr cached(size_t bytes)
{
    CUdeviceptr block = allocated(bytes);
    OK(cuMemFree(block));
    EXPECT_KEPT(block);
    return block;
}

static inline CUdeviceptr cached_pinned(size_t bytes, unsigned flags)
{
    CUdeviceptr block = pinned(bytes, flags);
    OK(free_pinned(block));
    EXPECT_KEPT(block);
    return block;
}

static inline uint64_t driver_allocations(void)
{
    struct gpusim_stats stats = gpusim_stats();
    return stats.device.allocations + stats.pinned.allocations;
}

#define EXPECT_DRIVER_ALLOCATIONS(count, expression)      \
    ({                                                    \
        uint64_t earlier = driver_allocations();          \
        CUdeviceptr given = (expression);                 \
        EXPECT_EQ(driver_allocations() - earlier, count); \
        given;                                            \
    })
#define FROM_POOL(expression) EXPECT_DRIVER_ALLOCATIONS(!under_shim(), expression)
#define FROM_DRIVER(expression) EXPECT_DRIVER_ALLOCATIONS(1, expression)

static inline void expect_pooling(void)
{
    cached(SMALL);
    OK(cuMemFree(FROM_POOL(allocated(SMALL))));
}

static inline bool is_filled(CUdeviceptr block, size_t bytes, unsigned char value)
{
    return byte_at(block) == value && memcmp((void *)block, (char *)block + 1, bytes - 1) == 0;
}

static inline size_t range_of(CUdeviceptr block)
{
    CUdeviceptr base;
    size_t bytes;
    OK(cuMemGetAddressRange(&base, &bytes, block));
    EXPECT_EQ(base, block);
    return bytes;
}

static inline size_t free_memory(void)
{
    size_t available, total;
    OK(cuMemGetInfo(&available, &total));
    return available;
}

/* ---- Calls by symbol, for variants that cuda.h hides or that an older toolkit lacks ---- */

typedef CUresult any_function(uintptr_t, ...);

static inline any_function *symbol_named(const char *symbol)
{
    void *function = dlsym(RTLD_DEFAULT, symbol);
    EXPECT(function);
    return function;
}

/* The driver's own, found in a way that no hook sees. */
static inline any_function *unhooked(const char *symbol)
{
    void *(*look_up)(void *, const char *) = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
    if (!look_up)
        look_up = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.17");
    return look_up(dlopen("libcuda.so.1", RTLD_LAZY), symbol);
}

#define CALL(symbol, first, ...) symbol_named(symbol)((uintptr_t)(first), ##__VA_ARGS__)
#define CALL_UNSEEN(symbol, first, ...) unhooked(symbol)((uintptr_t)(first), ##__VA_ARGS__)

/* ---- Contexts and kernels ---- */

static inline CUcontext created_context(unsigned flags)
{
    CUcontext context;
    OK(cuInit(0));
    OK(CALL("cuCtxCreate_v2", &context, flags, 0));
    return context;
}

static inline CUcontext current_context(void)
{
    CUcontext context;
    OK(cuCtxGetCurrent(&context));
    return context;
}

/* A stream on device 1, which leaves the current context as it was. */
static inline CUstream stream_on_other_device(bool as_peer)
{
    CUcontext own = current_context();
    use_device(1);
    if (as_peer)
        OK(cuCtxEnablePeerAccess(own, 0));
    CUstream stream = independent_stream();
    OK(cuCtxSetCurrent(own));
    return stream;
}

static int partner_arrived;

/* As a collective does, the kernel runs until a later launch. Any wait for it before then hangs. */
static inline void launch_collective(CUstream stream)
{
    partner_arrived = 0;
    OK(gpusim_launch(stream, &(struct gpusim_kernel){.waits_for = &partner_arrived}));
}

static inline void launch_partner(void)
{
    OK(gpusim_launch(independent_stream(), &(struct gpusim_kernel){.signals = &partner_arrived}));
}

static inline void finish_all_work(void)
{
    gpusim_advance(10 * GPUSIM_SECOND);
    EXPECT_EQ(gpusim_stats().pending_work, 0);
    EXPECT_EQ(gpusim_stats().illegal_accesses, 0);
}

/* ---- Threads, processes and real time ---- */

struct task {
    void (*run)(void);
    CUcontext context;
    pthread_t thread;
};

static inline void *run_task(void *argument)
{
    struct task *task = argument;
    OK(cuCtxSetCurrent(task->context));
    task->run();
    return NULL;
}

/* In a new thread, with the caller's current context. */
static inline struct task *start(void (*run)(void))
{
    struct task *task = malloc(sizeof *task);
    EXPECT(task);
    *task = (struct task){.run = run, .context = current_context()};
    OK(pthread_create(&task->thread, NULL, run_task, task));
    return task;
}

static inline void join(struct task *task)
{
    OK(pthread_join(task->thread, NULL));
    free(task);
}

static inline void expect_clean_exit(pid_t child)
{
    int status;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
}

static inline void sleep_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}

/* ---- Stopping a thread at one driver call, to make a race certain ---- */

static struct interruption {
    const char *symbols;
    _Atomic(void (*)(void)) action;
} interruption;

static inline void interrupt_at(const char *symbol, uint32_t correlation)
{
    (void)correlation;
    if (!interruption.action || !strstr(interruption.symbols, symbol))
        return;
    void (*action)(void) = atomic_exchange(&interruption.action, NULL);
    if (action)
        action();
}

static inline void interrupt_after(const char *symbol, uint32_t correlation, CUresult result)
{
    (void)result;
    interrupt_at(symbol, correlation);
}

/* Runs `action` once, inside the driver, as it enters or leaves any of `symbols`. */
static inline void interrupt(bool on_leaving, const char *symbols, void (*action)(void))
{
    static const struct gpusim_observer entering = {.call_began = interrupt_at};
    static const struct gpusim_observer leaving = {.call_ended = interrupt_after};
    interruption.symbols = symbols;
    interruption.action = action;
    gpusim_observe(on_leaving ? &leaving : &entering);
}

#define BEFORE_DRIVER_CALL(symbols, action) interrupt(false, symbols, action)
#define AFTER_DRIVER_CALL(symbols, action) interrupt(true, symbols, action)
#define EXPECT_INTERRUPTED() EXPECT(!interruption.action)

#endif
