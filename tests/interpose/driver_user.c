/* A plugin that is linked with the driver. */
#include "sim/checks/common.h"

void plugin_start(void)
{
    use_device(0);
}

CUdeviceptr plugin_allocate(size_t bytes)
{
    return allocated(bytes);
}

void plugin_free(CUdeviceptr block)
{
    OK(cuMemFree(block));
}

void plugin_reset(void)
{
    OK(cuDevicePrimaryCtxReset(0));
    use_device(0);
}

/* Set by a program that wants to run something with the loader's lock held. */
extern void (*in_constructor)(void) __attribute__((weak));

__attribute__((constructor)) static void construct(void)
{
    if (&in_constructor && in_constructor)
        in_constructor();
}
