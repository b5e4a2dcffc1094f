/* What a wrapper does around the real call. Each shape takes that call as an expression, then the
 * arguments from its row, and sets `result`. It may use `api`, the function's plain name, and
 * `per_thread`, which says whether this is a per-thread-stream variant. */
#ifndef GM_HOOK_SHAPES_H
#define GM_HOOK_SHAPES_H

#include "core/allocate.h"
#include "core/capture.h"
#include "core/device.h"
#include "core/free.h"
#include "core/lifetime.h"
#include "core/record.h"
#include "core/sharing.h"
#include "core/virtual.h"
#include "hook/array.h"
#include "hook/lookup.h"
#include "hook/transfer.h"

/* The core makes the real call itself, if it needs one. */
#define POOLED(call, work)           \
    gm_thread.reached_driver = true; \
    result = (work);

#define THEN(call, after_success) \
    result = (call);              \
    if (result == CUDA_SUCCESS)   \
        after_success;

#define LOOKS_UP(call) THEN(call, gm_swap_looked_up(name, out, version, flags))

#define ATTEMPT(call, made, ...)                                                         \
    struct gm_attempt attempt = {.api = api, __VA_ARGS__};                               \
    do                                                                                   \
        attempt.result = gm_attempt_begin(&attempt) ? (call) : CUDA_ERROR_OUT_OF_MEMORY; \
    while (gm_attempt_again(&attempt));                                                  \
    result = attempt.result;                                                             \
    gm_attempt_end(&attempt, result == CUDA_SUCCESS ? (uintptr_t)(made) : 0);

/* After `made` come fields of struct gm_attempt. */
#define MAKES(call, made, ...)       \
    ATTEMPT(call, made, __VA_ARGS__) \
    gm_thread.reached_driver |= gm_kind_is_memory(attempt.kind);

#define MAKES_IN_STREAM(call, stream, made, size)                                       \
    MAKES(call, made, .kind = GM_KIND_ASYNC, .bytes = (size), .outlives_context = true, \
          .unrecorded = gm_is_captured(gm_stream(stream, per_thread)))

#define RETRIES(call, on_device, after_success)                                          \
    ATTEMPT(call, 0, .unrecorded = true, .has_device = (on_device) != GM_CURRENT_DEVICE, \
            .device = (on_device))                                                       \
    if (result == CUDA_SUCCESS)                                                          \
        after_success;

#define MAY_LOAD(call) RETRIES(call, GM_CURRENT_DEVICE, (void)0)
#define LAUNCHES(call) RETRIES(call, GM_CURRENT_DEVICE, gm_note_launch())
#define TAKES_HIDDEN_MEMORY(call) RETRIES(call, GM_CURRENT_DEVICE, gm_note_hidden_memory())

#define ENDS(call, kind, handle)                                        \
    struct gm_parting parting = {kind, api, (uintptr_t)(handle), NULL}; \
    gm_thread.reached_driver |= gm_kind_is_memory(kind);                \
    result = CUDA_ERROR_INVALID_VALUE;                                  \
    if (gm_parting_begin(&parting)) {                                   \
        result = (call);                                                \
        gm_parting_end(&parting, result);                               \
    }

#define ENDS_STREAM(call, stream)      \
    ENDS(call, GM_KIND_STREAM, stream) \
    if (result == CUDA_SUCCESS)        \
        gm_capture_closed(stream);

#define ENDS_VIRTUAL(call, take)          \
    struct gm_virtual_use *uses = (take); \
    result = (call);                      \
    gm_virtual_settle(uses, api, result);

#define RETAINS_PRIMARY(call, device, after_success) \
    RETRIES(({                                       \
                gm_primary_lock(device);             \
                CUresult retained = (call);          \
                gm_primary_unlock(device);           \
                retained;                            \
            }),                                      \
            device, after_success)

#define ENDS_PRIMARY(call, device, resets) \
    gm_timing_context_may_end(resets);     \
    gm_primary_may_end(device, resets);    \
    result = (call);                       \
    gm_primary_settle(device, (resets) && result == CUDA_SUCCESS);

#define ENDS_CONTEXT(call, handle, detaches)                \
    gm_timing_context_may_end(!(detaches));                 \
    struct gm_context *ending = gm_context_may_end(handle); \
    result = (call);                                        \
    gm_context_settle(ending, result, detaches);

/* Detaching a primary context releases it. */
#define DETACHES(call, handle)                 \
    int device = gm_device_if_primary(handle); \
    if (device != GM_NO_DEVICE) {              \
        ENDS_PRIMARY(call, device, false)      \
    } else {                                   \
        ENDS_CONTEXT(call, handle, true)       \
    }

#define ENDS_GREEN(call, green)                              \
    gm_timing_context_may_end(true);                         \
    struct gm_green_ending ending = gm_green_may_end(green); \
    result = (call);                                         \
    gm_green_settle(ending, result);

#define BEGINS_CAPTURE(call, stream) \
    gm_capture_may_begin();          \
    result = (call);                 \
    gm_capture_settle_begin(gm_stream(stream, per_thread), result);

/* A capture into an existing graph gives that same graph back. */
#define ENDS_CAPTURE(call, stream, out)                                                         \
    result = (call);                                                                            \
    gm_capture_settle_end(gm_stream(stream, per_thread), result);                               \
    if (result == CUDA_SUCCESS && (out) && !gm_is_recorded(GM_KIND_GRAPH, (uintptr_t) * (out))) \
        gm_record(&(struct gm_attempt){.api = api, GM_A_GRAPH}, (uintptr_t) * (out));

#define COPIES(call, in_stream, async, description)                        \
    struct gm_copy copy;                                                   \
    copy.is_guess = true;                                                  \
    gm_thread.reached_driver = true;                                       \
    do {                                                                   \
        gm_copy_init(&copy, api, gm_stream(in_stream, per_thread), async); \
        description;                                                       \
    } while (gm_unlikely(!gm_copy_begin(&copy)));                          \
    result = (call);                                                       \
    gm_copy_end(&copy, result);

#endif
