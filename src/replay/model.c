#include "replay/model.h"

#include "base/hash.h"
#include "core/core.h"

#include <inttypes.h>

static uint64_t capacity, used, next_address = GM_DEVICE_PAGE;

static CUresult get_context(CUcontext *out)
{
    *out = (CUcontext)&capacity;
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *out)
{
    *out = 0;
    return CUDA_SUCCESS;
}

static CUresult get_memory(size_t *free_bytes, size_t *total)
{
    *free_bytes = capacity - used;
    *total = capacity;
    return CUDA_SUCCESS;
}

struct allocation {
    CUdeviceptr address;
    uint64_t size;
    UT_hash_handle hh;
};
static struct allocation *allocations;

static CUresult allocate(CUdeviceptr *out, size_t bytes)
{
    bool fits = bytes <= capacity && gm_need(false, bytes) <= capacity - used;
    struct allocation *allocation = fits ? malloc(sizeof *allocation) : NULL;
    if (!allocation)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *allocation = (struct allocation){.address = next_address, .size = gm_need(false, bytes)};
    HASH_ADD(hh, allocations, address, sizeof allocation->address, allocation);
    next_address += GM_DEVICE_PAGE;
    used += allocation->size;
    *out = allocation->address;
    return CUDA_SUCCESS;
}

static CUresult release(CUdeviceptr address)
{
    struct allocation *allocation;
    HASH_FIND(hh, allocations, &address, sizeof address, allocation);
    if (!allocation)
        return CUDA_ERROR_INVALID_VALUE;
    HASH_DEL(allocations, allocation);
    used -= allocation->size;
    free(allocation);
    return CUDA_SUCCESS;
}

/* Stands in for functions of any parameters. */
static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

static CUresult create_event(CUevent *out, unsigned flags)
{
    (void)flags;
    *out = (CUevent)&used;
    return CUDA_SUCCESS;
}

void gm_model_install(uint64_t total_bytes)
{
    void *nothing_to_do = succeed;
    capacity = total_bytes;
    gm_driver = (struct gm_driver){
        .CtxGetCurrent = get_context,
        .CtxGetDevice = get_device,
        .CtxPopCurrent = nothing_to_do,
        .CtxPushCurrent = nothing_to_do,
        .CtxRecordEvent = nothing_to_do,
        .CtxSynchronize = nothing_to_do,
        .EventCreate = create_event,
        .EventQuery = nothing_to_do,
        .MemAlloc = allocate,
        .MemFree = release,
        .MemGetInfo = get_memory,
    };
    gm_driver_found = true;
}

struct place {
    uint64_t number;
    char name[32];
    struct gm_frame frame;
    const struct gm_frame *frames[1];
    struct gm_stack stack;
    UT_hash_handle hh;
};
static struct place *places, *current;

bool gm_model_enter_site(uint64_t number)
{
    HASH_FIND(hh, places, &number, sizeof number, current);
    if (current || !(current = calloc(1, sizeof *current)))
        return current;
    current->number = number;
    snprintf(current->name, sizeof current->name, "site_%" PRIu64, number);
    /* The sort of frame that carries its own name. */
    current->frame = (struct gm_frame){.python_function = current->name, .id = HASH_COUNT(places)};
    current->frames[0] = &current->frame;
    current->stack = (struct gm_stack){.depth = 1, .frames = current->frames};
    HASH_ADD(hh, places, number, sizeof number, current);
    return GM_HASH_ADDED(current);
}

/* The linker sends the library's calls of gm_stack_capture here. */
struct gm_stack *__wrap_gm_stack_capture(void)
{
    return &current->stack;
}
