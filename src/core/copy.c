#include "core/copy.h"

#include "core/capture.h"
#include "cuda/cupti.h"
#include "trace/device_times.h"

/* After this many calls a site gets the cheap clock, whose differences are right on average. */
enum {
    PRECISE_CALLS = 1 << 16
};

/* The device of the process's only context when a copy last looked, or GM_NO_DEVICE. Guessing that
 * this still holds saves a turn of the lock. */
static atomic_int sole_device = GM_NO_DEVICE;

/* Locked. */
static int find_sole_device(const struct gm_context *current)
{
    return current && current == gm_core.contexts && !current->next ? current->device
                                                                    : GM_NO_DEVICE;
}

static void find_context(struct gm_copy *copy)
{
    struct gm_context *current = gm_lock_with_context();
    copy->device = current ? current->device : GM_NO_DEVICE;
    copy->runs_in = current ? current->handle : NULL;
    copy->several_contexts = gm_core.contexts && gm_core.contexts->next;
    atomic_store_explicit(&sole_device, find_sole_device(current), memory_order_relaxed);
    gm_core_unlock();
    if (copy->several_contexts)
        GM_QUERY(StreamGetCtx, copy->stream, &copy->runs_in);
}

void gm_copy_init(struct gm_copy *copy, const char *api, CUstream stream, bool is_async)
{
    copy->api = gm_thread.api ? gm_thread.api : api;
    copy->stream = stream;
    copy->is_async = is_async;
    copy->part_count = 0;
    copy->captured = is_async && gm_is_captured(stream);
    copy->several_contexts = false;
    copy->device = atomic_load_explicit(&sole_device, memory_order_relaxed);
    copy->is_guess &=
        copy->device != GM_NO_DEVICE && !copy->captured && gm_timing_phase != GM_TIMING_UNTRIED;
    if (!copy->is_guess)
        find_context(copy);
}

static GM_ALWAYS_INLINE struct gm_place locate(const struct gm_copy *copy, const struct gm_end *end)
{
    bool on_device = end->type == CU_MEMORYTYPE_DEVICE || end->type == CU_MEMORYTYPE_ARRAY;
    struct gm_place place = {.is_known = true, .device = copy->device};
    if (!on_device || (copy->several_contexts && end->type != CU_MEMORYTYPE_ARRAY)) {
        struct gm_place found = gm_locate(end->address);
        return found.is_known || !on_device ? found : place;
    }
    if (end->context) {
        gm_core_lock();
        struct gm_context *context = gm_context_find(end->context);
        place.device = context ? context->device : place.device;
        gm_core_unlock();
    }
    return place;
}

/* Locked. A wait on the block's own context would not cover a copy that another context runs. */
static void mark_block(const struct gm_copy *copy, const struct gm_place *place, bool between_peers)
{
    struct gm_block *block = gm_block_find(&gm_pool.blocks, GM_KIND_DEVICE, place->base);
    if (place->on_host || !block || block->state != GM_BLOCK_LIVE)
        return;
    block->used_abroad |= block->context && block->context->handle != copy->runs_in;
    if (between_peers) {
        block->site->shared = true;
        gm_ledger_classify(block->site);
    }
}

static enum gm_direction direction_of(const struct gm_place *to, const struct gm_place *from)
{
    if (from->on_host)
        return to->on_host ? GM_H_TO_H : GM_H_TO_D;
    if (to->on_host)
        return GM_D_TO_H;
    return to->device != from->device && to->device >= 0 && from->device >= 0 ? GM_P_TO_P
                                                                              : GM_D_TO_D;
}

void gm_copy_add(struct gm_copy *copy, const struct gm_transfer *transfer)
{
    struct gm_place to = locate(copy, &transfer->to), from = locate(copy, &transfer->from);
    enum gm_direction direction = direction_of(&to, &from);
    bool pageable = !to.is_known || !from.is_known;
    if (copy->several_contexts) {
        gm_core_lock();
        mark_block(copy, &to, direction == GM_P_TO_P);
        mark_block(copy, &from, direction == GM_P_TO_P);
        gm_core_unlock();
    }
    if (copy->captured)
        return;
    struct gm_copy_part *part = copy->parts, *end = part + copy->part_count;
    while (part < end && (part->direction != direction || part->pageable != pageable))
        part++;
    if (part == end)
        copy->parts[copy->part_count++] = (struct gm_copy_part){direction, pageable, 0, NULL};
    part->bytes += transfer->bytes;
}

/* Locked. Counting a call before it is made spares most of them a second turn of the lock. */
static GM_ALWAYS_INLINE void count(struct gm_copy *copy, struct gm_stack *stack)
{
    struct gm_copy_key key = {.stack = stack,
                              .api = copy->api,
                              .region = gm_thread.region,
                              .device = copy->device,
                              .is_async = copy->is_async};
    bool is_busy = true;
    for (struct gm_copy_part *part = copy->parts; part < copy->parts + copy->part_count; part++) {
        key.direction = part->direction;
        key.pageable = part->pageable;
        part->site = gm_copy_site_find(&key);
        if (gm_unlikely(!part->site))
            part->site = gm_copy_site_add(&key);
        if (gm_likely(part->site)) {
            is_busy &= part->site->calls >= PRECISE_CALLS;
            gm_copy_count(part->site, part->bytes, 1);
        }
    }
    copy->clock = is_busy ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC;
    copy->began_ns = gm_read_clock(copy->clock);
    gm_ledger_tick(copy->began_ns);
}

bool gm_copy_begin(struct gm_copy *copy)
{
    if (copy->part_count == 0)
        return true;
    gm_activate();
    if (gm_unlikely(gm_timing_phase == GM_TIMING_UNTRIED) && copy->device != GM_NO_DEVICE)
        gm_timing_start();
    struct gm_stack *stack = gm_stack_capture();
    if (!copy->is_guess) {
        gm_core_lock();
    } else if (gm_unlikely(find_sole_device(gm_lock_with_context()) != copy->device)) {
        gm_core_unlock();
        copy->is_guess = false;
        return false;
    }
    count(copy, stack);
    copy->ticket = gm_timing_ticket(copy->parts, copy->part_count);
    gm_core_unlock();
    copy->pushed = copy->ticket && gm_cupti_push(copy->ticket);
    /* What our own work and CUPTI's took since then is not the copy's, where the clock can tell. */
    if (copy->clock == CLOCK_MONOTONIC)
        copy->began_ns = gm_now();
    return true;
}

/* A batch's time is shared out by bytes. A part that the device has timed did happen, whatever the
 * call returned. */
static void settle(const struct gm_copy *copy, bool failed, uint64_t host_ns)
{
    uint64_t bytes_left = 0;
    for (unsigned i = 0; i < copy->part_count; i++)
        bytes_left += copy->parts[i].bytes;
    gm_core_lock();
    for (unsigned i = 0; i < copy->part_count; i++) {
        const struct gm_copy_part *part = &copy->parts[i];
        uint64_t share =
            part->bytes == bytes_left
                ? host_ns
                : (uint64_t)((double)host_ns * (double)part->bytes / (double)bytes_left);
        host_ns -= share;
        bytes_left -= part->bytes;
        if (!part->site)
            continue;
        if (failed && (!copy->ticket || gm_times_cancel(copy->ticket + i)))
            gm_copy_count(part->site, part->bytes, -1);
        else
            part->site->host_ns += share;
    }
    gm_core_unlock();
}

void gm_copy_end(struct gm_copy *copy, CUresult result)
{
    if (copy->part_count == 0)
        return;
    uint64_t host_ns = gm_read_clock(copy->clock) - copy->began_ns;
    if (copy->pushed) {
        gm_cupti_pop();
        gm_timing_watch_exit();
    }
    if (host_ns > 0 || result != CUDA_SUCCESS)
        settle(copy, result != CUDA_SUCCESS, host_ns);
}

struct gm_place gm_copy_locate(uint64_t address)
{
    if (gm_driver_found)
        return gm_locate(address);
    gm_core_lock();
    const struct gm_block *block = gm_block_find(&gm_pool.blocks, GM_KIND_DEVICE, address);
    struct gm_place place = {.is_known = block, .on_host = !block || gm_kind_is_host(block->kind)};
    gm_core_unlock();
    return place;
}

void gm_copy_record(const char *api, struct gm_copy_part what, bool is_async, uint64_t host_ns)
{
    struct gm_copy copy = {.api = gm_thread.api ? gm_thread.api : api,
                           .is_async = is_async,
                           .device = GM_NO_DEVICE,
                           .part_count = 1};
    copy.parts[0] = what;
    gm_activate();
    struct gm_stack *stack = gm_stack_capture();
    gm_core_lock();
    count(&copy, stack);
    if (!gm_copies.timing_state)
        gm_copies.timing_reason = "the runtime made its copies out of sight of the driver's hooks";
    gm_core_unlock();
    settle(&copy, false, host_ns);
}
