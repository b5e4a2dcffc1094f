#include "core/capture.h"

#include <pthread.h>
#include <stdlib.h>

struct capture {
    CUstream stream;
    pthread_t thread; /* tells apart the per-thread streams, which share a handle */
    const struct gm_context *context;
    struct capture *next;
};

static struct capture *open_captures;
static atomic_bool any_begun;

void gm_capture_may_begin(void)
{
    any_begun = true;
    gm_core_lock();
    gm_core.captures++;
    gm_core.ever_captured = true;
    while (gm_core.gate_users > 0)
        gm_core_pause();
    gm_core_unlock();
}

void gm_capture_settle_begin(CUstream stream, CUresult result)
{
    CUcontext owner = NULL;
    struct capture *capture = NULL;
    if (result == CUDA_SUCCESS) {
        GM_CALL(StreamGetCtx, stream, &owner);
        capture = malloc(sizeof *capture);
    }
    gm_core_lock();
    if (capture) {
        *capture = (struct capture){stream, pthread_self(), gm_context_find(owner), open_captures};
        open_captures = capture;
    } else if (result == CUDA_SUCCESS) {
        gm_note_no_memory(); /* it stays counted for good, which is slow but safe */
    } else {
        gm_core.captures--;
    }
    gm_core_unlock();
}

static void close_capture(struct capture **link)
{
    struct capture *capture = *link;
    *link = capture->next;
    free(capture);
    gm_core.captures--;
}

void gm_capture_closed(CUstream stream)
{
    if (!any_begun)
        return;
    gm_core_lock();
    for (struct capture **link = &open_captures; *link; link = &(*link)->next) {
        if ((*link)->stream == stream &&
            (stream != CU_STREAM_PER_THREAD || pthread_equal((*link)->thread, pthread_self()))) {
            close_capture(link);
            break;
        }
    }
    gm_core_unlock();
}

void gm_capture_settle_end(CUstream stream, CUresult result)
{
    CUstreamCaptureStatus status;
    if (result == CUDA_SUCCESS || (GM_QUERY(StreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
                                   status == CU_STREAM_CAPTURE_STATUS_NONE))
        gm_capture_closed(stream);
}

bool gm_is_captured(CUstream stream)
{
    CUstreamCaptureStatus status;
    return any_begun && stream != CU_STREAM_LEGACY &&
           GM_QUERY(StreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void gm_captures_forget(const struct gm_context *context)
{
    for (struct capture **link = &open_captures; *link;) {
        if ((*link)->context == context)
            close_capture(link);
        else
            link = &(*link)->next;
    }
}

void gm_captures_after_fork(void)
{
    open_captures = NULL;
}
