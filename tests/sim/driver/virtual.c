/* Virtual memory management. Physical memory is a stretch of one memory file, so that it can be
 * mapped twice and keeps its bytes while unmapped. */
#include "sim.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct physical {
    struct object object;
    CUmemAllocationProp properties;
    off_t offset;
    size_t size;
    unsigned handles, mappings;
};

static int file = -1;
static off_t file_size;
static void *reservations;

static bool is_granular(size_t value)
{
    return value % BLOCK_BYTES == 0;
}

ENTRY(MemGetAllocationGranularity, , 10020, INIT,
      (size_t * out, const CUmemAllocationProp *properties, int option), PUT(out, BLOCK_BYTES));

API(MemAddressReserve, , 10020, INIT,
    (CUdeviceptr * out, size_t size, size_t alignment, CUdeviceptr hint, unsigned long long flags),
    (out, size, alignment, hint, flags))
{
    REQUIRE(out && size && is_granular(size) && flags == 0);
    if (alignment > BLOCK_BYTES)
        return CUDA_ERROR_NOT_SUPPORTED;
    char *base = size < ABSURD_BYTES ? pages_map(size, PROT_NONE) : NULL;
    if (!base)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct range *range = NEW(struct range);
    *range = (struct range){(uintptr_t)base, size};
    range_insert(&reservations, range);
    return PUT(out, range->base);
}

API(MemAddressFree, , 10020, INIT, (CUdeviceptr base, size_t size), (base, size))
{
    struct range *range = range_find(&reservations, base, 1);
    REQUIRE(range && range->base == base && range->size == size);
    REQUIRE(!allocation_overlapping(base, size));
    range_remove(&reservations, range);
    free(range);
    munmap(as_host(base), size);
    return CUDA_SUCCESS;
}

API(MemCreate, , 10020, INIT,
    (CUmemGenericAllocationHandle * out, size_t size, const CUmemAllocationProp *properties,
     unsigned long long flags),
    (out, size, properties, flags))
{
    REQUIRE(out && size && is_granular(size) && properties && flags == 0);
    REQUIRE(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE);
    TRY(device_check(properties->location.id));
    struct physical *physical = NEW_OBJECT(struct physical, PHYSICAL, NULL, NULL);
    TRY(object_admit(&physical->object, properties->location.id, size));
    physical->properties = *properties;
    physical->offset = file_size;
    physical->size = size;
    physical->handles = 1;

    if (file < 0)
        file = memory_file();
    file_size += (off_t)size;
    if (ftruncate(file, file_size) != 0)
        die("cannot grow the memory file");
    usage_add(&stats.virtual_memory, size);
    spend_allocating(settings.block_ns + settings.block_mib_ns * size / MEBIBYTE);
    return PUT(out, (uintptr_t)physical);
}

static CUresult physical_find(CUmemGenericAllocationHandle handle, struct physical **out)
{
    *out = object_find(as_host(handle), PHYSICAL);
    REQUIRE(*out && (*out)->handles);
    return CUDA_SUCCESS;
}

static void free_if_unused(struct physical *physical)
{
    if (physical->handles || physical->mappings)
        return;
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, physical->offset,
              (off_t)physical->size);
    usage_remove(&stats.virtual_memory, physical->size);
    stats.virtual_memory.frees++;
    object_destroy(physical);
}

API(MemRelease, , 10020, INIT, (CUmemGenericAllocationHandle handle), (handle))
{
    struct physical *physical;
    TRY(physical_find(handle, &physical));
    physical->handles--;
    free_if_unused(physical);
    return CUDA_SUCCESS;
}

API(MemGetAllocationPropertiesFromHandle, , 10020, INIT,
    (CUmemAllocationProp * out, CUmemGenericAllocationHandle handle), (out, handle))
{
    struct physical *physical;
    TRY(physical_find(handle, &physical));
    return PUT(out, physical->properties);
}

API(MemRetainAllocationHandle, , 11000, INIT, (CUmemGenericAllocationHandle * out, void *address),
    (out, address))
{
    const struct allocation *mapping = allocation_holding((uintptr_t)address);
    REQUIRE(out && mapping && mapping->kind == VIRTUAL);
    mapping->physical->handles++;
    return PUT(out, (uintptr_t)mapping->physical);
}

API(MemMap, , 10020, INIT,
    (CUdeviceptr base, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
     unsigned long long flags),
    (base, size, offset, handle, flags))
{
    struct physical *physical;
    TRY(physical_find(handle, &physical));
    REQUIRE(size && size <= physical->size && is_granular(base | size) && !offset && !flags);
    const struct range *reserved = range_find(&reservations, base, 1);
    REQUIRE(reserved && base + size <= reserved->base + reserved->size);
    REQUIRE(!allocation_overlapping(base, size));
    if (mmap(as_host(base), size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file,
             physical->offset) == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct allocation *mapping = allocation_create(VIRTUAL, NULL, (struct range){base, size});
    mapping->block = block_adopt(base, size);
    mapping->device = physical->object.device;
    mapping->physical = physical;
    physical->mappings++;
    return CUDA_SUCCESS;
}

static CUresult check_whole_mappings(CUdeviceptr base, size_t size)
{
    CUdeviceptr at = base;
    while (at - base < size) {
        const struct allocation *mapping = allocation_at(at);
        REQUIRE(mapping && mapping->kind == VIRTUAL);
        at += mapping->range.size;
    }
    REQUIRE(size && at - base == size);
    return CUDA_SUCCESS;
}

/* Access rights are not modelled. */
ENTRY(MemSetAccess, , 10020, INIT,
      (CUdeviceptr base, size_t size, const CUmemAccessDesc *rights, size_t count),
      check_whole_mappings(base, size));

API(MemUnmap, , 10020, INIT, (CUdeviceptr base, size_t size), (base, size))
{
    TRY(check_whole_mappings(base, size));
    for (struct allocation *mapping; (mapping = allocation_overlapping(base, size));) {
        mapping->physical->mappings--;
        free_if_unused(mapping->physical);
        allocation_free(mapping);
    }
    if (mmap(as_host(base), size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
        MAP_FAILED)
        die("cannot unmap");
    return CUDA_SUCCESS;
}
