/* From a call to its site. */
#ifndef GM_CORE_SITE_H
#define GM_CORE_SITE_H

#include "core/core.h"

/* Unwinds, so no lock may be held. The device is left for the caller. */
static GM_ALWAYS_INLINE struct gm_site_key gm_site_key(enum gm_kind kind, const char *api)
{
    return (struct gm_site_key){gm_stack_capture(),
                                gm_thread.api ? gm_thread.api : api,
                                gm_thread.region,
                                GM_NO_DEVICE,
                                kind,
                                gm_thread.pushed_class};
}

struct gm_site *gm_site_first_seen(const struct gm_site_key *key);

/* Relocks. NULL if there is no memory. */
static inline struct gm_site *gm_site_at(const struct gm_site_key *key)
{
    struct gm_site *site = gm_thread.number ? gm_ledger_find_site(key) : NULL;
    return gm_likely(site) ? site : gm_site_first_seen(key);
}

void gm_sites_load_rules(void);

#endif
