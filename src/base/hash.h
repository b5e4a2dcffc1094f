/* uthash, set up so that running out of memory does not end the program. */
#ifndef GM_BASE_HASH_H
#define GM_BASE_HASH_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Whether the HASH_ADD just made on this item worked. */
#define GM_HASH_ADDED(item) ((item)->hh.tbl != NULL)

#endif
