/* Reads "name version flags" lines, separated by tabs, and asks cuGetProcAddress for each as
 * NVIDIA's runtime does. Prints the code and the driver symbol that the answer leads to: itself if
 * it is the driver's, and otherwise the variants of that name which calling it reaches. So the
 * output is the same with and without a faithful shim. Counts the wrappers on stderr. */
#include "common.h"

#include <dlfcn.h>

static const char *wanted;

static void print_if_wanted(const char *symbol, uint32_t correlation)
{
    (void)correlation;
    size_t length = strlen(wanted);
    if (strncmp(symbol, wanted, length) == 0 && (!symbol[length] || symbol[length] == '_'))
        printf(" %s", symbol);
}

/* The driver refuses the call unread, so zeros will do for any arguments. */
static void follow_wrapper(void *wrapper, const char *name)
{
    static const struct gpusim_observer observer = {.call_began = print_if_wanted};
    wanted = name;
    gpusim_fail(NULL, 1, GPUSIM_FOREVER, CUDA_ERROR_UNKNOWN);
    gpusim_observe(&observer);
    CUresult (*call)(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
                     void *, void *) = wrapper;
    CUresult result = call(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        printf(" not-modelled");
    else if (result != CUDA_ERROR_UNKNOWN)
        printf(" and lost the driver's error");
    gpusim_observe(NULL);
    gpusim_clear_failures();
}

int main(void)
{
    char line[256];
    int wrappers = 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*look_up)(const char *, void **, int, cuuint64_t, void *) =
        dlsym(driver, "cuGetProcAddress_v2");
    if (!look_up)
        look_up = dlsym(driver, "cuGetProcAddress");
    use_device(0);

    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        const char *name = strsep(&rest, "\t");
        int version, flags;
        void *function = NULL;
        Dl_info info;
        if (!rest || sscanf(rest, "%d %d", &version, &flags) != 2)
            continue;
        printf("%s %d %d %d", name, version, flags, look_up(name, &function, version, flags, NULL));
        if (!function) {
            printf(" NULL");
        } else if (dladdr(function, &info) && strstr(info.dli_fname, "libcuda.so")) {
            printf(" %s", info.dli_saddr == function ? info.dli_sname : "not-modelled");
        } else {
            wrappers++;
            follow_wrapper(function, name);
        }
        puts("");
    }
    fprintf(stderr, "%d\n", wrappers);
}
