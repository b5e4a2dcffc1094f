#include "core/core.h"

__attribute__((constructor)) static void start(void)
{
    gm_loaded();
}
