#ifndef GROWTH_SOLVER_H
#define GROWTH_SOLVER_H

#include <stddef.h>

/* Returns 0 on success. */
int solver_create(unsigned long long *handle, size_t workspace_bytes);

#endif
