/* Hooks that overwrite the start of a function with a jump, as UCX's do. */
#include "hazards.h"

#include <link.h>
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
    memcpy(patch->original, patch->function, JUMP_BYTES);
    write_code(patch->function, jump);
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

static CUresult hook_above(uintptr_t out, size_t bytes)
{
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
    above = (struct patch){.function = symbol_named("cuMemAlloc_v2"), .hook = hook_above};
    below = (struct patch){.function = unhooked("cuMemAlloc_v2"), .hook = hook_below};
    apply(&above);
    CUdeviceptr first = allocated(SMALL);
    apply(&below);
    CUdeviceptr second = allocated(SMALL);
    OK(cuMemFree(first));
    OK(cuMemFree(second));
    OK(cuMemFree(FROM_POOL(allocated(SMALL))));
    EXPECT_EQ(above.calls, 3);
    EXPECT_EQ(below.calls, 1);
}

SCENARIO_MAIN(SCENARIO(patches_above_and_below))
