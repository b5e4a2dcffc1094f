#include "core/site.h"

#include "base/rules.h"
#include "report/symbols.h"
#include "trace/threads.h"

static struct gm_rules rules;

void gm_sites_load_rules(void)
{
    if (gm_options.rules)
        gm_rules_load(&rules, gm_options.rules);
}

static bool frame_matches(const char *glob, const struct gm_frame *frame)
{
    if (frame->module && gm_glob_matches_path(glob, frame->module->path))
        return true;
    const struct gm_symbol *symbols;
    size_t count = gm_symbols_describe(frame, GM_LINES, &symbols);
    for (size_t i = 0; i < count; i++) {
        if (gm_glob_matches_function(glob, symbols[i].function) ||
            gm_glob_matches_path(glob, symbols[i].file))
            return true;
    }
    return false;
}

static enum gm_class class_by_rule(const struct gm_stack *stack)
{
    for (size_t r = 0; r < rules.count; r++) {
        for (size_t f = 0; f < stack->depth; f++) {
            if (frame_matches(rules.list[r].glob, stack->frames[f]))
                return rules.list[r].class;
        }
    }
    return GM_CLASS_UNSET;
}

struct gm_site *gm_site_first_seen(const struct gm_site_key *key)
{
    bool has_space = gm_ledger.site_count < GM_MOST_SITES;
    enum gm_class class = GM_CLASS_UNSET;
    gm_core_unlock();
    if (!gm_thread.number)
        gm_thread.number = gm_threads_join();
    if (gm_kind_is_memory(key->kind)) {
        gm_activate();
        class = has_space ? class_by_rule(key->stack) : GM_CLASS_UNSET;
    }
    gm_core_lock();
    return gm_ledger_add_site(key, class);
}
