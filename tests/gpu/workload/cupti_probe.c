/* Two clients register for CUPTI's buffers in turn. The shim's hand-over to a later profiler
 * assumes that the second replaces the first. $LIBRARY names CUPTI. */
#include "workload.h"

#include <cupti.h>

static int buffers_of_first, buffers_of_second;

static void provide_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = MiB;
    *buffer = malloc(*size);
    *most_records = 0;
}

#define DEFINE_CLIENT(name)                                                            \
    static void deliver_to_##name(CUcontext context, uint32_t stream, uint8_t *buffer, \
                                  size_t size, size_t used)                            \
    {                                                                                  \
        (void)context, (void)stream, (void)size;                                       \
        __atomic_fetch_add(&buffers_of_##name, used > 0, __ATOMIC_RELAXED);            \
        free(buffer);                                                                  \
    }

DEFINE_CLIENT(first)
DEFINE_CLIENT(second)

#define CUPTI(name) ((__typeof__(name) *)library_function(#name))

static void copy_and_flush(void)
{
    uint32_t word = 0, *device = new_words(1);
    OK(cudaMemcpy(device, &word, WORD, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
    OK(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    OK(cudaFree(device));
}

void cupti_clients(void)
{
    OK(cudaFree(NULL));
    if (CUPTI(cuptiActivityRegisterCallbacks)(provide_buffer, deliver_to_first) ||
        CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY))
        skip("CUPTI refuses to record copies here", "");
    copy_and_flush();
    int before = buffers_of_first;
    int status = CUPTI(cuptiActivityRegisterCallbacks)(provide_buffer, deliver_to_second);
    copy_and_flush();

    printf("the first CUPTI client gets records: %d\n", before > 0);
    printf("a second client's registration: %d\n", status);
    printf("the first still gets records: %d\n", buffers_of_first > before);
    printf("the second gets records: %d\n", buffers_of_second > 0);
}
