/* What the library keeps track of: kinds of memory, then kinds of object, which are only counted.
 */
#ifndef GM_BASE_KIND_H
#define GM_BASE_KIND_H

#include <stdbool.h>

enum gm_kind {
    GM_KIND_DEVICE,
    GM_KIND_PINNED,
    GM_KIND_MANAGED,
    GM_KIND_ASYNC,
    GM_KIND_IMPORTED,
    GM_KIND_VIRTUAL,
    GM_KIND_ARRAY,
    GM_KIND_REGISTERED,
    GM_KIND_STREAM,
    GM_KIND_EVENT,
    GM_KIND_GRAPH,
    GM_KIND_GRAPH_EXEC,
    GM_KIND_TEXTURE,
    GM_KIND_SURFACE,
    GM_KIND_MODULE,
    GM_KIND_CONTEXT,
};

enum {
    GM_NO_DEVICE = -1,
    GM_MOST_DEVICES = 64
};

static inline const char *gm_kind_name(enum gm_kind kind)
{
    static const char *const names[] = {
        "device", "pinned", "managed", "async",      "imported", "virtual", "array",  "registered",
        "stream", "event",  "graph",   "graph-exec", "texture",  "surface", "module", "context"};
    return names[kind];
}

static inline bool gm_kind_is_memory(enum gm_kind kind)
{
    return kind < GM_KIND_STREAM;
}

static inline bool gm_kind_is_pooled(enum gm_kind kind)
{
    return kind <= GM_KIND_PINNED;
}

static inline bool gm_kind_is_host(enum gm_kind kind)
{
    return kind == GM_KIND_PINNED || kind == GM_KIND_REGISTERED;
}

/* Kinds in one space are known by the same sort of value: the first five by a unified address,
 * each of the others by a handle of its own. */
static inline enum gm_kind gm_kind_space(enum gm_kind kind)
{
    return kind <= GM_KIND_IMPORTED ? GM_KIND_DEVICE : kind;
}

#endif
