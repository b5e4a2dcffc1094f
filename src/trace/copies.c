#include "trace/copies.h"

#include "base/log.h"
#include "trace/ledger.h"

#include <stdlib.h>

struct gm_copies gm_copies;

const char *gm_direction_name(enum gm_direction direction)
{
    static const char *const names[] = {"HtoD", "DtoH", "DtoD", "PtoP", "HtoH"};
    return names[direction];
}

static struct gm_copy_site *create(const struct gm_copy_key *key)
{
    struct gm_copy_site *site = calloc(1, sizeof *site);
    if (!site) {
        gm_note_no_memory();
        return NULL;
    }
    site->key = *key;
    site->next_at_stack = key->stack->copies;
    key->stack->copies = site;
    *(gm_copies.first ? &gm_copies.last->next : &gm_copies.first) = site;
    gm_copies.last = site;
    gm_copies.count++;
    return site;
}

struct gm_copy_site *gm_copy_site_add(const struct gm_copy_key *key)
{
    if (gm_copies.count < GM_MOST_SITES && key->stack != gm_stack_overflow())
        return create(key);
    gm_ledger.overflowed = true;
    struct gm_copy_key overflow = *key;
    overflow.stack = gm_stack_overflow();
    overflow.region = NULL;
    struct gm_copy_site *site = gm_copy_site_find(&overflow);
    return site ? site : create(&overflow);
}
