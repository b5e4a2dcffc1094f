/* Follows the steps in its arguments:
 *
 *     open FILE, close, leak BYTES (through the plugin), cd FOLDER, sh COMMAND,
 *     same-place (expects the plugin to be where the one before it was), stress FILE FILE
 */
#include "stacks/cuda_start.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

typedef void plugin_function(void (*allocate)(size_t), size_t bytes);

enum {
    STRESS_ROUNDS = 150
};

static plugin_function *open_plugin(const char *path, void **handle)
{
    *handle = dlopen(path, RTLD_NOW);
    EXPECT(*handle);
    return (plugin_function *)dlsym(*handle, "plugin_run");
}

struct stress {
    const char *path;
    size_t bytes;
};

static void *load_and_leak(void *argument)
{
    const struct stress *stress = argument;
    start_cuda();
    for (int round = 0; round < STRESS_ROUNDS; round++) {
        void *handle;
        open_plugin(stress->path, &handle)(leak, stress->bytes);
        OK(dlclose(handle));
    }
    return NULL;
}

static void run_stress(char **paths)
{
    struct stress plugins[] = {{paths[0], 1}, {paths[1], 1000}};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, load_and_leak, &plugins[i % 2]));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
}

int main(int argc, char **argv)
{
    (void)argc;
    start_cuda();
    void *handle = NULL;
    plugin_function *run = NULL, *earlier = NULL;
    for (char **step = argv + 1; *step; step++) {
        if (!strcmp(*step, "open")) {
            earlier = run;
            run = open_plugin(*++step, &handle);
        } else if (!strcmp(*step, "close") && handle) {
            OK(dlclose(handle));
        } else if (!strcmp(*step, "leak") && run) {
            run(leak, strtoul(*++step, NULL, 10));
        } else if (!strcmp(*step, "cd")) {
            OK(chdir(*++step));
        } else if (!strcmp(*step, "sh")) {
            OK(system(*++step));
        } else if (!strcmp(*step, "same-place")) {
            EXPECT(run == earlier);
        } else {
            EXPECT(!strcmp(*step, "stress"));
            run_stress(step + 1);
            step += 2;
        }
    }
    return 0;
}
