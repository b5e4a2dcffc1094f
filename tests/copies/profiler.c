/* Linked with libcupti, or with LOOKS_UP, finding it as ctypes would. If WALKER names a library,
 * that one's cuptiActivityGetNextRecord reads the buffers. */
#include "copies/profiler.h"

#include "expect.h"

#include <cupti.h>
#include <dlfcn.h>
#include <stdbool.h>

#define FROM(library, function) \
    ((__typeof__(function) *)dlsym(dlopen(library, RTLD_NOW), #function))
#ifdef LOOKS_UP
#define CUPTI(function) FROM("libcupti.so.13", function)
#else
#define CUPTI(function) function
#endif

static _Alignas(8) uint8_t only_buffer[1024];
static size_t bytes, calls, links;
static bool wants_calls;

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = only_buffer;
    *size = sizeof only_buffer;
    *most_records = 0;
}

static void count(const CUpti_Activity *record)
{
    /* The two kinds of copy begin alike. */
    const CUpti_ActivityMemcpy5 *copy = (const CUpti_ActivityMemcpy5 *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY || record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        bytes += copy->end > copy->start ? copy->bytes : 0;
        return;
    }
    EXPECT(wants_calls);
    calls += record->kind == CUPTI_ACTIVITY_KIND_DRIVER;
    links += record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION;
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled)
{
    (void)context;
    (void)stream;
    (void)size;
    EXPECT(buffer == only_buffer);
    __typeof__(cuptiActivityGetNextRecord) *next =
        wants_calls ? FROM(getenv("WALKER"), cuptiActivityGetNextRecord)
                    : CUPTI(cuptiActivityGetNextRecord);
    CUpti_Activity *record = NULL;
    CUptiResult result;
    while ((result = next(buffer, filled, &record)) == CUPTI_SUCCESS)
        count(record);
    EXPECT_EQ(result, CUPTI_ERROR_MAX_LIMIT_REACHED);
}

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user;
    (void)domain;
    (void)id;
    (void)data;
}

static void start(const char *manner)
{
    CUpti_SubscriberHandle subscriber;
    bool enables_first = strcmp(manner, "enables-first") == 0;
    if (strcmp(manner, "subscribes") == 0)
        OK(CUPTI(cuptiSubscribe)(&subscriber, ignore, NULL));
    if (!enables_first)
        OK(CUPTI(cuptiActivityRegisterCallbacks)(lend, read_buffer));
    OK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY));
    OK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY2));
    if (enables_first)
        OK(CUPTI(cuptiActivityRegisterCallbacks)(lend, read_buffer));

    wants_calls = getenv("WALKER");
    if (wants_calls) {
        EXPECT(FROM(getenv("WALKER"), cuptiActivityGetNextRecord) !=
               CUPTI(cuptiActivityGetNextRecord));
        OK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_DRIVER));
        OK(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION));
        OK(CUPTI(cuptiActivityPushExternalCorrelationId)(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0,
                                                         1));
    }
}

static size_t stop(void)
{
    OK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    EXPECT_EQ(links, calls);
    EXPECT_EQ(calls > 0, wants_calls && bytes > 0);
    return bytes;
}

const struct profiler profiler = {start, stop};
