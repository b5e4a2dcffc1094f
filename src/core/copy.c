#include "core/copy.h"

#include "core/capture.h"
#include "core/sharing.h"
#include "cuda/cupti.h"
#include "trace/device_times.h"

void gm_copy_init(struct gm_copy *copy, const char *api, CUstream stream, bool is_async)
{
    copy->api = api;
    copy->stream = stream;
    copy->is_async = is_async;
    copy->part_count = 0;
    copy->captured = copy->is_async && gm_is_captured(copy->stream);
    struct gm_context *current = gm_lock_with_context();
    copy->device = current ? current->device : GM_NO_DEVICE;
    copy->runs_in = current ? current->handle : NULL;
    copy->several_contexts = gm_core.contexts && gm_core.contexts->next;
    gm_core_unlock();
    if (copy->several_contexts)
        GM_QUERY(StreamGetCtx, copy->stream, &copy->runs_in);
}

static struct gm_place locate(const struct gm_copy *copy, const struct gm_end *end)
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

void gm_copy_add(struct gm_copy *copy, struct gm_transfer transfer)
{
    struct gm_place to = locate(copy, &transfer.to), from = locate(copy, &transfer.from);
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
    part->bytes += transfer.bytes;
}

static void find_sites(struct gm_copy *copy, bool is_timed)
{
    struct gm_copy_key key = {.stack = gm_stack_capture(),
                              .api = gm_thread.api ? gm_thread.api : copy->api,
                              .region = gm_thread.region,
                              .device = copy->device,
                              .is_async = copy->is_async};
    gm_core_lock();
    for (struct gm_copy_part *part = copy->parts; part < copy->parts + copy->part_count; part++) {
        key.direction = part->direction;
        key.pageable = part->pageable;
        part->site = gm_copy_site(&key);
    }
    copy->ticket = is_timed ? gm_timing_ticket(copy->parts, copy->part_count) : 0;
    gm_core_unlock();
}

void gm_copy_begin(struct gm_copy *copy)
{
    if (copy->part_count == 0)
        return;
    gm_activate();
    if (gm_unlikely(gm_timing_phase == GM_TIMING_UNTRIED) && copy->device != GM_NO_DEVICE)
        gm_timing_start();
    find_sites(copy, true);
    copy->pushed = copy->ticket && gm_cupti_push(copy->ticket);
    copy->began_ns = gm_now();
}

/* A batch's time is shared out by bytes. */
static void count(const struct gm_copy *copy, uint64_t now, uint64_t host_ns)
{
    uint64_t bytes_left = 0;
    for (unsigned i = 0; i < copy->part_count; i++)
        bytes_left += copy->parts[i].bytes;
    gm_core_lock();
    gm_ledger_tick(now);
    for (const struct gm_copy_part *part = copy->parts; part < copy->parts + copy->part_count;
         part++) {
        uint64_t share =
            part->bytes == bytes_left
                ? host_ns
                : (uint64_t)((double)host_ns * (double)part->bytes / (double)bytes_left);
        if (part->site)
            gm_copy_count(part->site, part->bytes, share);
        host_ns -= share;
        bytes_left -= part->bytes;
    }
    if (copy->ticket)
        gm_times_confirm(copy->ticket, copy->part_count);
    gm_core_unlock();
}

void gm_copy_end(struct gm_copy *copy, CUresult result)
{
    if (copy->part_count == 0)
        return;
    uint64_t now = gm_now();
    if (copy->pushed) {
        gm_cupti_pop();
        gm_timing_watch_exit();
    }
    if (result == CUDA_SUCCESS)
        count(copy, now, now - copy->began_ns);
}

void gm_copy_record(const char *api, enum gm_direction direction, bool is_async, uint64_t bytes,
                    uint64_t host_ns)
{
    struct gm_copy copy = {
        .api = api, .is_async = is_async, .device = GM_NO_DEVICE, .part_count = 1};
    copy.parts[0] = (struct gm_copy_part){.direction = direction, .bytes = bytes};
    gm_activate();
    find_sites(&copy, false);
    gm_core_lock();
    if (!gm_copies.timing_state)
        gm_copies.timing_reason = "the runtime made its copies out of sight of the driver's hooks";
    gm_core_unlock();
    count(&copy, gm_now(), host_ns);
}
