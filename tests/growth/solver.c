/* Stands in for a vendor's library: stripped, and it allocates inside. */
#include "growth/solver.h"

#include <cuda.h>

static __attribute__((noinline)) int make_workspace(CUdeviceptr *workspace, size_t bytes)
{
    return cuMemAlloc(workspace, bytes) != CUDA_SUCCESS;
}

int solver_create(unsigned long long *handle, size_t workspace_bytes)
{
    return -make_workspace(handle, workspace_bytes);
}
