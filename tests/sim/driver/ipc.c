/* Sharing device memory between processes. An exported block moves into a memory file, which the
 * importer opens through /proc. */
#include "sim.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct ticket {
    uint64_t process, file, inode, block_size, offset, size, id, device;
};
_Static_assert(sizeof(struct ticket) == sizeof(CUipcMemHandle), "a ticket fills a handle");

static CUresult move_to_file(struct block *block)
{
    static const char zeros[4096];
    char *base = as_host(block->range.base);
    size_t size = block->range.size;
    if (block->file >= 0)
        return CUDA_SUCCESS;
    int file = memory_file();
    if (file < 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    bool good = ftruncate(file, (off_t)size) == 0;
    for (size_t at = 0; good && at < size; at += sizeof zeros) {
        if (memcmp(base + at, zeros, sizeof zeros) != 0)
            good = pwrite(file, base + at, sizeof zeros, (off_t)at) == sizeof zeros;
    }
    if (!good ||
        mmap(base, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file, 0) != base) {
        close(file);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    block->file = file;
    return CUDA_SUCCESS;
}

static uint64_t inode_of(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 ? status.st_ino : 0;
}

API(IpcGetMemHandle, , 4010, CONTEXT, (CUipcMemHandle * out, CUdeviceptr address), (out, address))
{
    const struct allocation *allocation = allocation_holding(address);
    REQUIRE(out && allocation && allocation->kind == DEVICE);
    struct block *block = allocation->block;
    TRY(move_to_file(block));
    struct ticket ticket = {
        .process = (uint64_t)getpid(),
        .file = (uint64_t)block->file,
        .inode = inode_of(block->file),
        .block_size = block->range.size,
        .offset = allocation->range.base - block->range.base,
        .size = allocation->range.size,
        .id = allocation->id,
        .device = (uint64_t)allocation->device,
    };
    memcpy(out, &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

/* Stands in for a dma-buf. */
API(MemGetHandleForAddressRange, , 11070, CONTEXT,
    (int *out, CUdeviceptr address, size_t size, CUmemRangeHandleType type,
     unsigned long long flags),
    (out, address, size, type, flags))
{
    const struct allocation *allocation = allocation_holding(address);
    size_t page = (size_t)getpagesize();
    REQUIRE(out && allocation && type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD);
    REQUIRE(allocation->kind == DEVICE || allocation->kind == PINNED);
    REQUIRE(size && address % page == 0 && size % page == 0 && is_mapped(address, size));
    TRY(move_to_file(allocation->block));
    *out = fcntl(allocation->block->file, F_DUPFD_CLOEXEC, 0);
    return *out < 0 ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}

static char *map_ticket(const struct ticket *ticket)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)ticket->process, (int)ticket->file);
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    char *base = inode_of(file) == ticket->inode ? pages_map(ticket->block_size, PROT_NONE) : NULL;
    if (base && mmap(base, ticket->block_size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_SHARED, file,
                     0) != base)
        die("cannot map an exported block");
    close(file);
    return base;
}

void import_unmap(struct block *block)
{
    munmap(as_host(block->range.base), block->range.size);
    block_disown(block);
}

API(IpcOpenMemHandle, _v2, 11000, CONTEXT,
    (CUdeviceptr * out, CUipcMemHandle handle, unsigned flags), (out, handle, flags))
{
    struct ticket ticket;
    memcpy(&ticket, &handle, sizeof ticket);
    REQUIRE(out && flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    if (ticket.process == (uint64_t)getpid())
        return CUDA_ERROR_INVALID_CONTEXT;

    struct allocation *import = allocation_imported(context_root(current()), &handle);
    if (!import) {
        char *base = map_ticket(&ticket);
        REQUIRE(base);
        struct range range = {(uintptr_t)base + ticket.offset, ticket.size};
        import = allocation_create(IMPORTED, current(), range);
        import->block = block_adopt((uintptr_t)base, ticket.block_size);
        import->device = (int)ticket.device;
        import->handle = handle;
    }
    import->opens++;
    return PUT(out, import->range.base);
}
ENTRY(IpcOpenMemHandle, , 4010, CONTEXT, (CUdeviceptr * out, CUipcMemHandle handle, unsigned flags),
      do_IpcOpenMemHandle_v2(out, handle, flags));

API(IpcCloseMemHandle, , 4010, CONTEXT, (CUdeviceptr address), (address))
{
    context_drain(current());
    struct allocation *import = allocation_at(address);
    REQUIRE(import && import->kind == IMPORTED);
    if (--import->opens == 0)
        allocation_free(import);
    return CUDA_SUCCESS;
}
