/* A program that reaches gpumem only through a library, a plugin or dlopen. It is built on the
 * static runtime, on the shared one, and with the plugin linked in. */
#include "api/common.h"
#include "api/plugin.h"
#include "sim/gpusim.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>

static void *open_library(const char *path, int scope)
{
    void *library = dlopen(path, RTLD_NOW | scope);
    if (!library)
        fprintf(stderr, "%s\n", dlerror());
    EXPECT(library);
    return library;
}

#define IN(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void reset_under_plugin(void)
{
    void *plugin = open_library("libplugin.so", RTLD_LOCAL);
    for (int life = 0; life < 2; life++) {
        OK(cudaFree(NULL));
        for (int round = 0; round < 3; round++) {
            IN(plugin, plugin_use_api)();
            IN(plugin, plugin_use_driver)();
        }
        OK(cudaDeviceReset());
    }
    printf("steers=%d driver_allocations=%d\n", IN(plugin, plugin_can_steer)(),
           (int)IN(plugin, gpusim_stats)().device.allocations);
}

static void share_between_copies(int scope)
{
    void *first = open_library("libgpumem.so.0", RTLD_LOCAL);
    void *second = open_library("./copy.so", scope);
    EXPECT(IN(first, gpumem_allocate) != IN(second, gpumem_allocate));

    gpumem_buffer *buffer;
    const gpumem_request *request = REQUEST(4 * MiB, 0, GPUMEM_KIND_POOLED_DEVICE);
    OK(IN(second, gpumem_push_region)("shared"));
    for (int life = 0; life < 2; life++) {
        void *ordinary;
        OK(cudaMalloc(&ordinary, 1000));
        OK(cudaFree(ordinary));
        for (int round = 0; round < 2; round++) {
            OK(IN(round ? first : second, gpumem_allocate)(request, &buffer));
            void *block = IN(second, gpumem_buffer_span)(buffer).pointer;
            OK(cudaMemset(block, 1, 4 * MiB));
            OK(IN(round ? second : first, gpumem_release)(buffer));
        }
        OK(cudaDeviceReset());
    }
    OK(IN(first, gpumem_pop_region)());
    EXPECT_EQ(IN(first, gpumem_pop_region)(), GPUMEM_ERROR_INVALID);
    EXPECT_IN(IN(second, gpumem_last_error)(), "pushed no region");
    OK(dlclose(second));
}

static void local_copy(void)
{
    share_between_copies(RTLD_LOCAL);
}

static void global_copy(void)
{
    share_between_copies(RTLD_GLOBAL);
}

SCENARIO_MAIN(SCENARIO(reset_under_plugin), SCENARIO(local_copy), SCENARIO(global_copy))
