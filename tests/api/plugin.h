#ifndef TESTS_API_PLUGIN_H
#define TESTS_API_PLUGIN_H

#include <stdbool.h>

bool plugin_can_steer(void);
/* Each allocates a block, checks that the driver has it, and frees it. */
void plugin_use_api(void);
void plugin_use_driver(void);

#endif
