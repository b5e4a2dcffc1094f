/* Every hooked driver function. The table makes the exported wrappers and answers dlsym and
 * cuGetProcAddress, so a new hook is one row.
 *
 * A row has the exported symbol without its "cu" (which keeps cuda.h's macros away), the driver
 * version that brought this ABI, the parameters, the arguments, and a shape from hook/shapes.h with
 * the shape's own arguments. DS and SZ rows also make the per-thread-stream variant, whose version
 * comes second. Types newer than CUDA 12.0 appear as void pointers. The 32-bit originals from
 * before version 3020 are left alone. */
#ifndef GM_HOOK_TABLE_H
#define GM_HOOK_TABLE_H

/* The table is complete up to this version. Past it a name may have an ABI that we do not know. */
#define GM_NEWEST_KNOWN_VERSION 13000

/* clang-format off */
#define ONE(X, name, version, ...) X(name, version, false, __VA_ARGS__)
#define DS(X, name, version, ...) ONE(X, name, version, __VA_ARGS__) X(name##_ptds, 7000, true, __VA_ARGS__)
#define SZ(X, name, version, per_thread_version, ...) \
    ONE(X, name, version, __VA_ARGS__) X(name##_ptsz, per_thread_version, true, __VA_ARGS__)

#include "hook/table_contexts.h"
#include "hook/table_copies.h"
#include "hook/table_memory.h"
#include "hook/table_objects.h"

#define GM_HOOKS(X) \
    ONE(X, GetProcAddress, 11030, (const char *name, void **out, int version, cuuint64_t flags), \
        (name, out, version, flags), LOOKS_UP) \
    ONE(X, GetProcAddress_v2, 12000, (const char *name, void **out, int version, cuuint64_t flags, void *status), \
        (name, out, version, flags, status), LOOKS_UP) \
    GM_MEMORY_HOOKS(X) GM_CONTEXT_HOOKS(X) GM_OBJECT_HOOKS(X) GM_COPY_HOOKS(X)
/* clang-format on */

#endif
