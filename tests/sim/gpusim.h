/* Controls of the simulated driver, for tests. libcuda.so.1 exports them, so link with
 * $(SIM_DRIVER_LIBS). They are not driver calls: they are not counted, cost no time and work
 * before cuInit. docs/simulator.md lists the GPUSIM_* settings.
 *
 * Device pointers are host addresses here, so a test may read them to see what has landed so far.
 */
#ifndef GPUSIM_H
#define GPUSIM_H

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define GPUSIM_MAX_DEVICES 16
/* What GPUSIM_FILL=poison puts in new memory. */
#define GPUSIM_POISON 0xCB

/* ---- Kernels and time ---- */

#define GPUSIM_MILLISECOND UINT64_C(1000000)
#define GPUSIM_SECOND (1000 * GPUSIM_MILLISECOND)

/* Every field is optional. The effects all happen when the kernel ends, in the order given. */
struct gpusim_kernel {
    uint64_t ns;
    /* Does not start while this is 0, so whoever waits for the kernel really blocks. A later
     * kernel's `signals` or gpusim_signal() releases it. */
    const int *waits_for;
    /* Sets `bytes` at `target` to `value`. If the driver has that memory back, error 700 sticks. */
    CUdeviceptr target;
    size_t bytes;
    unsigned char value;
    /* Runs under the simulator's lock: it must not call the driver or this header's functions. */
    void (*effect)(void *argument);
    void *argument;
    int *signals;
    /* Sticks to the context. */
    CUresult fault;
};

/* Queues or captures a kernel, like cuLaunchKernel but unseen by any hook. */
CUresult gpusim_launch(CUstream stream, const struct gpusim_kernel *kernel);
void gpusim_signal(int *flag);

/* Nanoseconds. The virtual clock moves only by the cost of calls, by waits and by
 * gpusim_advance(), never while the program sleeps. Work lands when the clock passes its end. */
uint64_t gpusim_now(void);
void gpusim_advance(uint64_t ns);

/* Returns once this many threads are blocked in the driver behind a kernel's `waits_for`. */
void gpusim_await_blocked_threads(unsigned count);

/* ---- Faults ---- */

/* From now, the nth call (1 is the next) of `name` fails with `code` and does nothing, as do the
 * `times` - 1 after it. `name` is a function in all its variants ("cuMemAlloc"), one symbol
 * ("cuMemAlloc_v2"), or NULL for any. A sticky code such as 700 sticks to the current context. */
void gpusim_fail(const char *name, uint64_t nth, uint64_t times, CUresult code);
void gpusim_clear_failures(void);
#define GPUSIM_FOREVER UINT64_MAX

/* With GPUSIM_FUTURE=cuMemFree the driver has this version, and a look-up of that name at this
 * version gives a new ABI: this tag as an extra first argument, then up to five of the old ones. */
#define GPUSIM_FUTURE_VERSION 99000
#define GPUSIM_FUTURE_TAG ((uintptr_t)0xF07)

/* ---- Counters; GPUSIM_STATS=FILE writes them as JSON at exit, under the same names ---- */

/* Calls of a function in all its variants ("cuMemAlloc"), or of all functions (NULL). */
uint64_t gpusim_calls(const char *name);
/* Calls of one exported symbol ("cuMemcpyHtoD_v2_ptds"). */
uint64_t gpusim_symbol_calls(const char *symbol);

/* Successful calls and the bytes that they asked for. What a context's end sweeps away stops being
 * live but is not a free. */
struct gpusim_usage {
    uint64_t allocations, frees, allocated_bytes, live_blocks, live_bytes, peak_live_bytes;
};

struct gpusim_device_stats {
    /* Whole driver blocks and everything else that this process has on the device. */
    uint64_t total_bytes, used_bytes, peak_used_bytes;
};

struct gpusim_stats {
    /* `device` is cuMemAlloc and cuMemAllocPitch; `virtual_memory` ("virtual") is cuMemCreate. */
    struct gpusim_usage device, pinned, managed, async, virtual_memory, array, registered, imported;
    struct gpusim_device_stats devices[GPUSIM_MAX_DEVICES];
    uint64_t copies, copied_bytes, launches;
    uint64_t pending_work;    /* queued and not yet landed */
    uint64_t blocked_threads; /* right now */
    uint64_t out_of_memory;   /* calls that returned it, injected or not */
    uint64_t injected_failures;
    uint64_t illegal_accesses; /* work that touched memory which the driver had back */
    uint64_t dead_context_uses;
    uint64_t invalidated_captures;
    uint64_t calls_after_shutdown;
    uint64_t allocator_ns; /* spent allocating and freeing, without the waits */
    uint64_t wait_ns;
    uint64_t clock_ns;
};

struct gpusim_stats gpusim_stats(void);

/* Whether the driver holds an allocation that starts here. */
bool gpusim_is_allocated(CUdeviceptr pointer);

/* ---- For a profiling library ---- */

enum gpusim_memory {
    GPUSIM_PAGEABLE,
    GPUSIM_PINNED,
    GPUSIM_DEVICE,
    GPUSIM_ARRAY,
    GPUSIM_MANAGED,
};

struct gpusim_copy {
    enum gpusim_memory source, destination;
    int source_device, destination_device; /* -1 for host memory */
    int device;
    uint64_t bytes, start_ns, end_ns, context_id, stream_id;
    uint32_t correlation; /* of the call that queued it */
    bool async;
};

/* Every member is optional. */
struct gpusim_observer {
    /* Around each driver call, on its thread, outside the simulator's lock. */
    void (*call_began)(const char *symbol, uint32_t correlation);
    void (*call_ended)(const char *symbol, uint32_t correlation, CUresult result);
    /* Under the simulator's lock, on any thread. */
    void (*copy_queued)(const struct gpusim_copy *copy);
    void (*copy_ended)(const struct gpusim_copy *copy);
};

/* Keeps the pointer. There is one observer; NULL removes it. */
void gpusim_observe(const struct gpusim_observer *watcher);
bool gpusim_is_shut_down(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
