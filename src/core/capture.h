/* Stream captures. While any is open the pool stands aside, because its waits and events would
 * invalidate the capture. The driver cannot be asked whether one is, so we count them. */
#ifndef GM_CORE_CAPTURE_H
#define GM_CORE_CAPTURE_H

#include "core/context.h"

/* The handle that means the same in any call, given whether this one is a per-thread variant. */
static inline CUstream gm_stream(CUstream stream, bool per_thread)
{
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* Around the driver's begin. The first waits for our calls that are already past the gate. */
void gm_capture_may_begin(void);
void gm_capture_settle_begin(CUstream stream, CUresult result);

/* After the driver's end, which can fail and still close the capture. */
void gm_capture_settle_end(CUstream stream, CUresult result);
/* After its stream is destroyed. */
void gm_capture_closed(CUstream stream);

/* Whether work given to the stream now would go into a graph rather than run. */
bool gm_is_captured(CUstream stream);

/* Locked. */
void gm_captures_forget(const struct gm_context *context);
void gm_captures_after_fork(void);

#endif
