/* Sends some of the calls through the CUDA runtime, whose result codes are the driver's. */
#include "program.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(cudaFree) X(cudaFreeHost) X(cudaHostAlloc) X(cudaMalloc) X(cudaMallocManaged) \
    X(cudaMemcpy) X(cudaMemcpyAsync)
/* clang-format on */

/* A weak reference finds a preloaded definition, as linking with the runtime would. */
#define AS_WEAK(name) extern __typeof__(name) name __attribute__((weak));
#define AS_POINTER(name) __typeof__(name) *(name);
FUNCTIONS(AS_WEAK)

static struct {
    FUNCTIONS(AS_POINTER)
} runtime;
static struct driver direct;

/* Without a living context the runtime would retain one, unknown to the model. */
#define EITHER(by_runtime, by_driver)                                                    \
    (world->current && world->current->alive && one_in(2) ? (CUresult)runtime.by_runtime \
                                                          : direct.by_driver)

static CUresult device_allocate(CUdeviceptr *out, size_t bytes)
{
    if (!out || bytes == 0)
        return direct.MemAlloc(out, bytes);
    return EITHER(cudaMalloc((void **)out, bytes), MemAlloc(out, bytes));
}

static CUresult managed_allocate(CUdeviceptr *out, size_t bytes, unsigned flags)
{
    return EITHER(cudaMallocManaged((void **)out, bytes, flags),
                  MemAllocManaged(out, bytes, flags));
}

static CUresult pinned_allocate(void **out, size_t bytes, unsigned flags)
{
    return EITHER(cudaHostAlloc(out, bytes, flags), MemHostAlloc(out, bytes, flags));
}

static CUresult device_free(CUdeviceptr address)
{
    return EITHER(cudaFree(as_pointer(address)), MemFree(address));
}

static CUresult pinned_free(void *pointer)
{
    return EITHER(cudaFreeHost(pointer), MemFreeHost(pointer));
}

static CUresult copy_now(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    return EITHER(cudaMemcpy(as_pointer(to), as_pointer(from), bytes, cudaMemcpyDefault),
                  Memcpy(to, from, bytes));
}

static CUresult copy_later(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    return EITHER(
        cudaMemcpyAsync(as_pointer(to), as_pointer(from), bytes, cudaMemcpyDefault, stream),
        MemcpyAsync(to, from, bytes, stream));
}

void load_runtime(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | (one_in(2) ? RTLD_GLOBAL : RTLD_LOCAL));
    if (!library)
        fail("%s", dlerror());
#define FIND(name) runtime.name = (name) ? (name) : dlsym(library, #name);
    FUNCTIONS(FIND)
    direct = cu;
    cu.MemAlloc = device_allocate;
    cu.MemAllocManaged = managed_allocate;
    cu.MemHostAlloc = pinned_allocate;
    cu.MemFree = device_free;
    cu.MemFreeHost = pinned_free;
    cu.Memcpy = copy_now;
    cu.MemcpyAsync = copy_later;
}
