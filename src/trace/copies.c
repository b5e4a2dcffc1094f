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

static struct gm_copy_site *find(const struct gm_copy_key *key)
{
    struct gm_copy_site *site = key->stack->copies;
    while (site && !(site->key.api == key->api && site->key.region == key->region &&
                     site->key.direction == key->direction && site->key.device == key->device &&
                     site->key.pageable == key->pageable && site->key.is_async == key->is_async))
        site = site->next_at_stack;
    return site;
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

struct gm_copy_site *gm_copy_site(const struct gm_copy_key *key)
{
    struct gm_copy_site *site = find(key);
    if (site)
        return site;
    if (gm_copies.count < GM_MOST_SITES && key->stack != gm_stack_overflow())
        return create(key);
    gm_ledger.overflowed = true;
    struct gm_copy_key overflow = *key;
    overflow.stack = gm_stack_overflow();
    overflow.region = NULL;
    site = find(&overflow);
    return site ? site : create(&overflow);
}

void gm_copy_count(struct gm_copy_site *site, uint64_t bytes, uint64_t host_ns)
{
    unsigned bits = bytes <= 16 ? 4 : 64 - (unsigned)__builtin_clzll(bytes - 1);
    site->sizes[GM_MIN((bits - 3) / 2, GM_SIZE_BUCKETS - 1U)]++;
    site->calls++;
    site->bytes += bytes;
    site->host_ns += host_ns;
}
