#include "trace/unwind_cache.h"

#include "trace/module_image.h"
#include "trace/module_loader.h"
#include "trace/python.h"
#include "trace/stack_frames.h"

#include <stdlib.h>

struct gm_returns gm_returns;
static struct gm_lock update_lock;
static _Atomic uint64_t changes_seen;

void gm_returns_refresh(void)
{
    struct gm_loader_visit visit;
    if (!gm_loader_enter(&visit))
        return;
    struct gm_image_counts counts = gm_images_count();
    if (counts.changes > changes_seen) {
        gm_python_look(counts.changes);
        if (counts.unloads > gm_returns.generation)
            gm_unwinder_forget();
        gm_lock(&update_lock);
        if (counts.changes > changes_seen) {
            gm_returns.generation = counts.unloads;
            changes_seen = counts.changes;
        }
        gm_unlock(&update_lock);
    }
    gm_loader_leave(&visit);
}

void gm_stacks_unload_begins(void)
{
    gm_returns.closing++;
}

void gm_stacks_unload_ended(void)
{
    if (gm_returns.generation)
        gm_returns_refresh();
    gm_returns.closing--;
}

static struct gm_entry *create_return(const void *pc, size_t index)
{
    (void)index;
    struct gm_return *known = calloc(1, sizeof *known);
    if (!known)
        return NULL;
    known->pc = (uintptr_t)pc;
    return &known->entry;
}

static bool same_rule(const struct gm_rule *a, const struct gm_rule *b)
{
    return a->kind == b->kind && a->sp_offset == b->sp_offset && a->pc_offset == b->pc_offset &&
           a->fp_offset == b->fp_offset && a->saves_fp == b->saves_fp;
}

static struct gm_return *remember(struct gm_return *learned)
{
    struct gm_return *known = gm_set_intern(&gm_returns.set, gm_hash_word(0, learned->pc),
                                            gm_return_matches, create_return, (void *)learned->pc);
    if (!known)
        return learned;
    gm_lock(&update_lock);
    if (known->generation < learned->generation) {
        /* Other threads may be reading a record whose code has not changed, so leave that alone. */
        if (known->frame != learned->frame || !same_rule(&known->rule, &learned->rule)) {
            known->frame = learned->frame;
            known->rule = learned->rule;
            known->role = learned->role;
        }
        known->generation = learned->generation;
    }
    gm_unlock(&update_lock);
    return known;
}

static struct gm_return *learn(const struct gm_registers *frame, bool certain,
                               struct gm_return *learned)
{
    bool has_unwinder = gm_unwinder_load();
    gm_returns_refresh();
    uint64_t generation = gm_returns.generation;
    struct gm_location location;
    if (!gm_module_locate(frame->pc - 1, &location))
        return NULL;
    *learned = (struct gm_return){
        .pc = frame->pc,
        .frame = gm_intern_frame(
            &(struct gm_frame){.module = location.module, .offset = location.offset}),
        .rule.kind = GM_RULE_NONE,
        .role = (uint8_t)location.role,
        .generation = generation,
    };
    if (!learned->frame)
        return NULL;
    if (!location.module)
        return learned;
    if (has_unwinder)
        learned->rule = gm_unwinder_rule(frame);
    bool doubtful =
        learned->rule.kind == GM_RULE_OUTERMOST || learned->rule.kind == GM_RULE_COMPLEX;
    return doubtful && !certain ? learned : remember(learned);
}

struct gm_return *gm_return_learn(struct gm_registers frame, bool certain,
                                  struct gm_return *scratch)
{
    struct gm_loader_visit visit;
    if (!gm_loader_enter(&visit))
        return NULL;
    struct gm_return *known = learn(&frame, certain, scratch);
    gm_loader_leave(&visit);
    return known;
}

void gm_returns_after_fork(void)
{
    gm_set_after_fork(&gm_returns.set);
    update_lock.state = GM_UNLOCKED;
}
