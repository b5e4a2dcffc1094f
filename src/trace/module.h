/* Which file a code address belongs to. */
#ifndef GM_TRACE_MODULE_H
#define GM_TRACE_MODULE_H

#include "trace/stack.h"

#include <sys/stat.h>

enum gm_module_role {
    GM_MODULE_PROGRAM,
    GM_MODULE_OWN,         /* this library */
    GM_MODULE_PYTHON,      /* CPython and nothing else */
    GM_MODULE_WITH_PYTHON, /* a program or library with CPython linked into it */
};

struct gm_location {
    const struct gm_module *module; /* NULL outside every module */
    uintptr_t offset;
    enum gm_module_role role;
};

/* `address` must be in use, so that its module stays loaded. False if memory runs out. Call it
 * within a loader visit. */
bool gm_module_locate(uintptr_t address, struct gm_location *location);

/* Changes when a file is replaced or written to. Never 0. */
uint64_t gm_file_stamp(const struct stat *status);

void gm_modules_after_fork(void);

#endif
