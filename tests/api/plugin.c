/* A library that links gpumem and the driver, for a program that knows nothing of gpumem. */
#include "api/plugin.h"

#include "api/simulated.h"

bool plugin_can_steer(void)
{
    gpumem_status status = gpumem_push_class(GPUMEM_CLASS_FLUX);
    if (status == GPUMEM_OK)
        OK(gpumem_pop_class());
    else
        FAILS(status, UNSUPPORTED, "preload it");
    return status == GPUMEM_OK;
}

void plugin_use_api(void)
{
    gpumem_buffer *buffer = ALLOCATE(4 * MiB, 0, GPUMEM_KIND_POOLED_DEVICE);
    EXPECT(gpusim_is_allocated(address(buffer)));
    OK(gpumem_release(buffer));
}

/* These calls may bind to gpumem's hooks even where the program's do not. */
void plugin_use_driver(void)
{
    CUdeviceptr block;
    use_primary(0);
    OK(cuMemAlloc(&block, 4 * MiB));
    EXPECT(gpusim_is_allocated(block));
    OK(cuMemFree(block));
}
