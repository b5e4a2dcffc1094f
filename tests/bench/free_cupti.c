/* A libcupti that does no more than write each copy's three records, for the benchmark. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#include <cupti.h>

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *buffer;
static size_t size, filled;

struct records {
    CUpti_ActivityExternalCorrelation link;
    CUpti_ActivityAPI call;
    CUpti_ActivityMemcpy5 copy;
};

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    (void)flag;
    if (buffer)
        complete(NULL, 0, buffer, size, filled);
    buffer = NULL;
    filled = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id)
{
    static uint32_t correlation;
    if (filled + sizeof(struct records) > size)
        cuptiActivityFlushAll(0);
    if (!buffer)
        request(&buffer, &size, &(size_t){0});
    struct records *next = (struct records *)(buffer + filled);
    filled += sizeof *next;
    next->link = (CUpti_ActivityExternalCorrelation){CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                                                     id, ++correlation, 0};
    next->call.kind = CUPTI_ACTIVITY_KIND_DRIVER;
    next->copy.kind = CUPTI_ACTIVITY_KIND_MEMCPY;
    next->copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    next->copy.srcKind = next->copy.dstKind = CUPTI_ACTIVITY_MEMORY_KIND_UNKNOWN;
    next->copy.bytes = next->copy.end = 4096;
    next->copy.start = 1;
    next->copy.correlationId = correlation;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t valid, CUpti_Activity **record)
{
    uint8_t *next = (uint8_t *)*record;
    if (!next)
        next = start;
    else if ((*record)->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        next += sizeof(CUpti_ActivityMemcpy5);
    else if ((*record)->kind == CUPTI_ACTIVITY_KIND_DRIVER)
        next += sizeof(CUpti_ActivityAPI);
    else
        next += sizeof(CUpti_ActivityExternalCorrelation);
    *record = (CUpti_Activity *)next;
    return next < start + valid ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void lend(uint8_t **out, size_t *bytes, size_t *most_records)
{
    static _Alignas(8) uint8_t only_buffer[64 << 10];
    *out = only_buffer;
    *bytes = sizeof only_buffer;
    *most_records = 0;
}

static void walk(CUcontext context, uint32_t stream, uint8_t *start, size_t bytes, size_t valid)
{
    (void)context;
    (void)stream;
    (void)bytes;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(start, valid, &record);) {
    }
}

/* Makes the calls that any client would, and does nothing with the records. */
void exercise(int copies);
void exercise(int copies)
{
    cuptiActivityRegisterCallbacks(lend, walk);
    for (int i = 0; i < copies; i++) {
        cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2, 1);
        cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2, NULL);
    }
}

static int succeed(void)
{
    return CUPTI_SUCCESS;
}

#define SUCCEEDS(symbol) int as_##symbol(void) __asm__(#symbol) __attribute__((alias("succeed")));
SUCCEEDS(cuptiActivityDisable)
SUCCEEDS(cuptiActivityEnable)
SUCCEEDS(cuptiActivityGetNumDroppedRecords)
SUCCEEDS(cuptiActivityPopExternalCorrelationId)
SUCCEEDS(cuptiSubscribe)
SUCCEEDS(cuptiUnsubscribe)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
