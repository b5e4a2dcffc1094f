/* The same work through the driver, reached in each of the three ways. */
#include "expect.h"

#include <cuda.h>
#include <dlfcn.h>

static void work(void *(*find)(const char *name, const char *symbol))
{
    CUresult (*init)(unsigned) = find("cuInit", "cuInit");
    CUresult (*create)(CUcontext *, unsigned, CUdevice) = find("cuCtxCreate", "cuCtxCreate_v2");
    CUresult (*allocate)(CUdeviceptr *, size_t) = find("cuMemAlloc", "cuMemAlloc_v2");
    CUresult (*upload)(CUdeviceptr, const void *, size_t) = find("cuMemcpyHtoD", "cuMemcpyHtoD_v2");
    CUresult (*release)(CUdeviceptr) = find("cuMemFree", "cuMemFree_v2");
    CUcontext context;
    OK(init(0));
    OK(create(&context, 0, 0));
    for (int round = 0; round < 10; round++) {
        CUdeviceptr block;
        OK(allocate(&block, 3000));
        OK(upload(block, "hello", 5));
        OK(release(block));
    }
}

static void *in_global_scope(const char *name, const char *symbol)
{
    (void)name;
    return dlsym(RTLD_DEFAULT, symbol);
}

static void *in_driver(const char *name, const char *symbol)
{
    (void)name;
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol);
}

static void *from_driver(const char *name, const char *symbol)
{
    (void)symbol;
    CUresult (*get)(const char *, void **, int, cuuint64_t) = in_driver(NULL, "cuGetProcAddress");
    void *function;
    OK(get(name, &function, 11000, 0));
    return function;
}

static void by_global_symbol(void)
{
    EXPECT(dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL));
    work(in_global_scope);
}

static void by_dlsym(void)
{
    work(in_driver);
}

static void by_get_proc_address(void)
{
    work(from_driver);
}

static void in_plugin(void)
{
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_LOCAL);
    EXPECT(plugin);
    OK(((int (*)(void))dlsym(plugin, "main"))());
}

SCENARIO_MAIN(SCENARIO(by_global_symbol), SCENARIO(by_dlsym), SCENARIO(by_get_proc_address),
              SCENARIO(in_plugin))
