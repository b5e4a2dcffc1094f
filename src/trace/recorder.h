/* GPUMEM_TRACE: a line for each allocation and free of device memory. */
#ifndef GM_TRACE_RECORDER_H
#define GM_TRACE_RECORDER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern atomic_bool gm_recording;

static inline bool gm_is_recording(void)
{
    return atomic_load_explicit(&gm_recording, memory_order_relaxed);
}

void gm_recorder_start(const char *file);

/* These need the ledger's lock, which orders the lines. They only fill a buffer. */
void gm_record_allocation(uint64_t number, uint64_t bytes, uint32_t site);
void gm_record_free(uint64_t number);

/* Without the ledger's lock. Unless `all` is set, writes only once there is plenty. */
void gm_recorder_flush(bool all);

void gm_recorder_after_fork(void);

#endif
