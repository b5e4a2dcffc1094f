/* Allocates and frees while its thread holds the loader's lock. */
#include "hazards.h"

static CUdeviceptr block;

__attribute__((constructor)) static void loaded(void)
{
    block = allocated(SMALL);
}

__attribute__((destructor)) static void unloaded(void)
{
    OK(cuMemFree(block));
}
