/* Handing records to the client, a buffer at a time. */
#include "cupti_sim.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

CUpti_BuffersCallbackRequestFunc request_buffer;
CUpti_BuffersCallbackCompleteFunc return_buffer;

enum urgency {
    WHEN_FULL,
    WHEN_COMPLETE,
    FORCED
};

/* Held over the client's callbacks, and taken before the other lock. */
static pthread_mutex_t delivering = PTHREAD_MUTEX_INITIALIZER;
/* Lent by the client. As with NVIDIA's, it goes back to whichever callback is registered then. */
static uint8_t *buffer;
static size_t capacity;
static sem_t work;

/* Locked. How many records go into the buffer now; -1 if it must wait. */
static long count_ready(enum urgency urgency)
{
    long count = 0;
    size_t bytes = 0;
    if (urgency == WHEN_FULL && records_bytes <= capacity)
        return -1;
    for (const struct record *record = records; record; record = record->next, count++) {
        bytes += record_size(record->kind);
        if (bytes > capacity)
            break;
        if (!record->complete && urgency != FORCED)
            return -1;
    }
    return count;
}

/* Locked. Reversing a buffer puts every transfer on the other side of its link. */
static size_t fill(long count)
{
    size_t filled = 0;
    for (; count > 0; count--) {
        struct record *record = records;
        size_t size = record_size(record->kind);
        filled += size;
        memcpy(buffer + (config.reverse ? capacity - filled : filled - size), record->bytes, size);
        remove_record(record);
        free(record);
    }
    if (config.reverse)
        memmove(buffer, buffer + capacity - filled, filled);
    return filled;
}

static void borrow_buffer(void)
{
    size_t most_records = 0;
    capacity = 0;
    request_buffer(&buffer, &capacity, &most_records);
    if (buffer && (uintptr_t)buffer % 8 == 0 && capacity >= sizeof records->bytes)
        return;
    buffer = NULL;
    cupti_lock();
    for (struct record *record; (record = records); dropped++) {
        remove_record(record);
        free(record);
    }
    cupti_unlock();
}

static bool deliver_one(enum urgency urgency)
{
    cupti_lock();
    bool any = records && request_buffer;
    cupti_unlock();
    if (any && !buffer)
        borrow_buffer();
    if (!any || !buffer)
        return false;

    cupti_lock();
    long count = count_ready(urgency);
    size_t filled = count > 0 ? fill(count) : 0;
    cupti_unlock();
    if (count < 0)
        return false;
    uint8_t *full = buffer;
    buffer = NULL;
    return_buffer(NULL, 0, full, capacity, filled);
    return true;
}

static void deliver(enum urgency urgency)
{
    /* A client's callback may call the driver, which comes back here. */
    if (urgency == WHEN_FULL ? pthread_mutex_trylock(&delivering) : pthread_mutex_lock(&delivering))
        return;
    /* Other threads may add records as fast as this one hands them on. */
    cupti_lock();
    size_t left = records_bytes;
    cupti_unlock();
    while (deliver_one(urgency) && left > 0)
        left -= left < capacity / 2 ? left : capacity / 2;
    pthread_mutex_unlock(&delivering);
}

/* NVIDIA's library has a thread too, and takes device memory for its timestamps. */
static void *run_worker(void *context)
{
    CUresult (*set_current)(CUcontext) = driver_function("cuCtxSetCurrent");
    CUresult (*allocate)(CUdeviceptr *, size_t) = driver_function("cuMemAlloc_v2");
    CUdeviceptr timestamps;
    if (config.device_bytes && set_current(context) == CUDA_SUCCESS)
        allocate(&timestamps, config.device_bytes);
    for (;;) {
        sem_wait(&work);
        deliver(WHEN_FULL);
    }
    return NULL;
}

void start_worker(void)
{
    CUresult (*get_current)(CUcontext *) = driver_function("cuCtxGetCurrent");
    CUcontext context = NULL;
    pthread_t thread;
    get_current(&context);
    sem_init(&work, 0, 0);
    if (pthread_create(&thread, NULL, run_worker, context) != 0)
        abort();
    pthread_setname_np(thread, "cupti");
}

void deliver_full_buffers(void)
{
    if (config.thread)
        sem_post(&work);
    else
        deliver(WHEN_FULL);
}

/* The virtual clock stands still while a program sleeps, but a device does not. So the time between
 * two flushes that find a copy under way counts, if the program made no other call. */
static void let_device_run(bool unfinished)
{
    static __thread uint64_t last_real, last_simulated;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    uint64_t real = (uint64_t)clock.tv_sec * GPUSIM_SECOND + (uint64_t)clock.tv_nsec;
    if (unfinished)
        gpusim_advance(last_real && gpusim_now() == last_simulated ? real - last_real : 0);
    last_real = unfinished ? real : 0;
    last_simulated = gpusim_now();
}

static bool locked_collect_times(void)
{
    cupti_lock();
    bool unfinished = collect_times();
    cupti_unlock();
    return unfinished;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (gpusim_is_shut_down()) {
        fputs("gpusim: cuptiActivityFlushAll after the driver has shut down\n", stderr);
        abort();
    }
    if (!request_buffer)
        return CUPTI_ERROR_INVALID_OPERATION;
    let_device_run(locked_collect_times());
    locked_collect_times();
    deliver(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? FORCED : WHEN_COMPLETE);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t filled, CUpti_Activity **record)
{
    if (!start || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    uint8_t *next = *record ? (uint8_t *)*record + record_size((*record)->kind) : start;
    if (next >= start + filled)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    size_t size = record_size(((CUpti_Activity *)next)->kind);
    if (size == 0 || next + size > start + filled)
        return CUPTI_ERROR_INVALID_KIND;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}
