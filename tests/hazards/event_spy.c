/* Preloaded after the library, to print how a wait for each of its events would pass the time. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    puts(Flags & CU_EVENT_BLOCKING_SYNC ? "sleeps" : "spins");
    __typeof__(cuEventCreate) *next = dlsym(RTLD_NEXT, "cuEventCreate");
    return next(phEvent, Flags);
}
