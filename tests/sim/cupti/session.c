/* Settings, the subscriber slot, what is enabled, and watching the driver. */
#include "cupti_sim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXTERNAL_KINDS = CUPTI_EXTERNAL_CORRELATION_KIND_SIZE,
    MOST_NESTING = 16
};

struct cupti_settings config;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool subscribed;
static __thread struct {
    unsigned depth;
    uint64_t ids[MOST_NESTING];
} pushed[EXTERNAL_KINDS];

void cupti_lock(void)
{
    pthread_mutex_lock(&lock);
}

void cupti_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void *driver_function(const char *symbol)
{
    void *volatile function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol); /* no tail call */
    return function;
}

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    char *end;
    if (!text || !*text)
        return fallback;
    uint64_t value = strtoull(text, &end, 10);
    if (*end) {
        fprintf(stderr, "gpusim: %s=%s is not a number\n", name, text);
        _Exit(2);
    }
    return value;
}

/* The child has no working driver, so it has nothing to record. */
static void after_fork_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(enabled_kinds, 0, sizeof enabled_kinds);
    memset(enabled_calls, 0, sizeof enabled_calls);
    records = NULL;
}

__attribute__((constructor)) static void load(void)
{
    config = (struct cupti_settings){
        .version = setting("GPUSIM_CUPTI_VERSION", API_NEWEST),
        .refuse = setting("GPUSIM_CUPTI_REFUSE", 0),
        .taken = setting("GPUSIM_CUPTI_TAKEN", 0),
        .thread = setting("GPUSIM_CUPTI_THREAD", 0),
        .reverse = setting("GPUSIM_CUPTI_REVERSE", 0),
        .drop_every = setting("GPUSIM_CUPTI_DROP_EVERY", 0),
        .untimed_every = setting("GPUSIM_CUPTI_UNTIMED_EVERY", 0),
        .staged_peers = setting("GPUSIM_CUPTI_STAGED_PEERS", 0),
        .device_bytes = setting("GPUSIM_CUPTI_DEVICE_BYTES", 0),
    };
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* ---- Watching the driver ---- */

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool may_end_a_context(const char *symbol)
{
    return starts_with(symbol, "cuCtxDestroy") || starts_with(symbol, "cuDevicePrimaryCtxReset") ||
           starts_with(symbol, "cuDevicePrimaryCtxRelease");
}

static void call_ended(const char *symbol, uint32_t correlation, CUresult result)
{
    uint32_t id = call_id(symbol);
    cupti_lock();
    if (enabled_calls[id]) {
        for (int kind = 0; kind < EXTERNAL_KINDS; kind++) {
            if (pushed[kind].depth > 0 && enabled_kinds[CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION])
                add_link(kind, pushed[kind].ids[pushed[kind].depth - 1], correlation);
        }
        add_call(id, correlation, result);
    }
    if (result == CUDA_SUCCESS && may_end_a_context(symbol))
        lose_uncollected_times();
    bool made_records = records && (enabled_calls[id] || starts_with(symbol, "cuMemcpy"));
    cupti_unlock();
    if (made_records)
        deliver_full_buffers();
}

static void copy_queued(const struct gpusim_copy *copy)
{
    cupti_lock();
    open_copy(copy);
    cupti_unlock();
}

static void copy_ended(const struct gpusim_copy *copy)
{
    cupti_lock();
    close_copy(copy);
    cupti_unlock();
}

static void attach(void)
{
    static const struct gpusim_observer watcher = {
        .call_ended = call_ended, .copy_queued = copy_queued, .copy_ended = copy_ended};
    if (config.thread)
        start_worker();
    gpusim_observe(&watcher);
}

/* ---- The API ---- */

static CUptiResult set_flags(bool *flags, size_t count, bool on)
{
    static pthread_once_t attached = PTHREAD_ONCE_INIT;
    if (config.refuse)
        return (CUptiResult)config.refuse;
    pthread_once(&attached, attach);
    cupti_lock();
    memset(flags, on, count);
    cupti_unlock();
    return CUPTI_SUCCESS;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool on)
{
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER)
        return set_flags(enabled_calls, sizeof enabled_calls, on);
    return kind > 0 && kind < sizeof enabled_kinds ? set_flags(&enabled_kinds[kind], 1, on)
                                                   : CUPTI_ERROR_INVALID_KIND;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return set_kind(kind, false);
}

/* Older headers lack it, and the older versions here answer as if it were missing. */
__attribute__((visibility("default"))) CUptiResult
enable_call(uint32_t id, uint8_t enable) __asm__("cuptiActivityEnableDriverApi");
CUptiResult enable_call(uint32_t id, uint8_t enable)
{
    if (config.version < API_12_8)
        return CUPTI_ERROR_API_NOT_IMPLEMENTED;
    return id < sizeof enabled_calls ? set_flags(&enabled_calls[id], 1, enable)
                                     : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    if (!funcBufferRequested || !funcBufferCompleted)
        return CUPTI_ERROR_INVALID_PARAMETER;
    cupti_lock();
    request_buffer = funcBufferRequested;
    return_buffer = funcBufferCompleted;
    cupti_unlock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *count)
{
    (void)context;
    (void)streamId;
    if (!count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    cupti_lock();
    *count = dropped;
    dropped = 0;
    cupti_unlock();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id)
{
    if (kind == 0 || (int)kind >= EXTERNAL_KINDS || pushed[kind].depth == MOST_NESTING)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pushed[kind].ids[pushed[kind].depth++] = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                  uint64_t *lastId)
{
    if (kind == 0 || (int)kind >= EXTERNAL_KINDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (pushed[kind].depth == 0)
        return CUPTI_ERROR_QUEUE_EMPTY;
    pushed[kind].depth--;
    if (lastId)
        *lastId = pushed[kind].ids[pushed[kind].depth];
    return CUPTI_SUCCESS;
}

/* Only the slot is modelled: the callback is never called. */
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)callback;
    (void)userdata;
    if (!subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (config.taken || __atomic_exchange_n(&subscribed, true, __ATOMIC_SEQ_CST))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    *subscriber = (CUpti_SubscriberHandle)&subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    return subscriber == (CUpti_SubscriberHandle)&subscribed &&
                   __atomic_exchange_n(&subscribed, false, __ATOMIC_SEQ_CST)
               ? CUPTI_SUCCESS
               : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = (uint32_t)config.version;
    return CUPTI_SUCCESS;
}

/* NVIDIA's can crash when it is finalised, so this one always does. */
CUptiResult cuptiFinalize(void)
{
    fputs("gpusim: cuptiFinalize was called\n", stderr);
    abort();
}
