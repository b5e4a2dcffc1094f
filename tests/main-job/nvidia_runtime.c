/* Starts NVIDIA's own runtime, and lists the driver look-ups whose answers it has kept: it scans
 * the runtime's writable memory for the address of each function named on the command line. */
#include "expect.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

/* Disguised, so that the search does not find its own copy. */
static uintptr_t inverted_address;

static int search(struct dl_phdr_info *image, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (*image->dlpi_name && !strstr(image->dlpi_name, "libcudart"))
        return 0;
    for (const ElfW(Phdr) *part = image->dlpi_phdr; part < image->dlpi_phdr + image->dlpi_phnum;
         part++) {
        const uintptr_t *words = (const uintptr_t *)((image->dlpi_addr + part->p_vaddr) & ~7UL);
        for (size_t i = 0; part->p_type == PT_LOAD && part->p_flags & PF_W && i < part->p_memsz / 8;
             i++) {
            if (~words[i] == inverted_address)
                return 1;
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    /* It goes no further than a private table, which the simulator does not imitate. */
    printf("%d\n", cudaFree(NULL));
    for (int i = 1; i < argc; i++) {
        void *function = dlsym(RTLD_DEFAULT, argv[i]);
        Dl_info owner;
        inverted_address = ~(uintptr_t)function;
        if (function && dladdr(function, &owner) && dl_iterate_phdr(search, NULL))
            printf("%s %s\n", argv[i], strrchr(owner.dli_fname, '/') + 1);
    }
}
