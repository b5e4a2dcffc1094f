/* Hooks that overwrite the start of a function with a jump, as UCX's do. */
#include "hazards.h"

#include <sys/mman.h>

enum {
    JUMP_BYTES = 16
};

struct patch {
    any_function *function;
    void *hook;
    unsigned char original[JUMP_BYTES];
    unsigned calls;
};

static void write_code(void *function, const void *code)
{
    size_t page = (size_t)getpagesize(), offset = (uintptr_t)function % page;
    char *start = (char *)function - offset;
    OK(mprotect(start, offset + JUMP_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC));
    memcpy(function, code, JUMP_BYTES);
    __builtin___clear_cache(function, (char *)function + JUMP_BYTES);
}

static void apply(struct patch *patch)
{
#if defined(__x86_64__)
    /* jmp *2(%rip) */
    unsigned char jump[JUMP_BYTES] = {0xff, 0x25, 2};
#else
    /* ldr x16, .+8; br x16 */
    unsigned char jump[JUMP_BYTES] = {0x50, 0, 0, 0x58, 0, 2, 0x1f, 0xd6};
#endif
    memcpy(jump + JUMP_BYTES - sizeof patch->hook, &patch->hook, sizeof patch->hook);
    write_code(patch->function, jump);
}

static void install(struct patch *patch, any_function *function, void *hook)
{
    *patch = (struct patch){.function = function, .hook = hook};
    memcpy(patch->original, function, JUMP_BYTES);
    apply(patch);
}

static CUresult call_original(struct patch *patch, uintptr_t first, size_t second)
{
    patch->calls++;
    write_code(patch->function, patch->original);
    CUresult result = patch->function(first, second);
    apply(patch);
    return result;
}

static struct patch above, below;

static void restore_the_patch_above(void)
{
    apply(&above);
}

/* The patch is back as soon as the wrapper is past it, to catch a call of its own name. */
static CUresult hook_above(uintptr_t out, size_t bytes)
{
    BEFORE_DRIVER_CALL("cuCtxGetCurrent", restore_the_patch_above);
    return call_original(&above, out, bytes);
}

/* It also makes a call of its own by name, which leads back into the library. */
static CUresult hook_below(uintptr_t out, size_t bytes)
{
    OK(free_pinned(pinned(SMALL, 0)));
    return call_original(&below, out, bytes);
}

static void patches_above_and_below(void)
{
    use_device(0);
    install(&above, symbol_named("cuMemAlloc_v2"), hook_above);
    CUdeviceptr first = allocated(SMALL);
    install(&below, unhooked("cuMemAlloc_v2"), hook_below);
    CUdeviceptr second = allocated(SMALL);
    OK(cuMemFree(first));
    OK(cuMemFree(second));
    OK(cuMemFree(FROM_POOL(allocated(SMALL))));
    EXPECT_EQ(above.calls, 3);
    EXPECT_EQ(below.calls, 1);
}

SCENARIO_MAIN(SCENARIO(patches_above_and_below))
