/* What is documented or reported about allocations, pointers and sharing them. */
#include "conformance.h"

#include <sys/wait.h>
#include <unistd.h>

static void addresses_are_aligned_and_small_blocks_packed(void)
{
    start();
    CUdeviceptr first = new_block(1), second = new_block(1);
    EXPECT_EQ((first | second) % 512, 0);
    EXPECT_EQ(first / (2 * MiB), second / (2 * MiB));
    EXPECT_EQ(new_block(MiB + 1) % (2 * MiB), 0);
}

/* Rounded, since other users of the device may move its free bytes a little. */
static size_t mib_for_each(size_t bytes)
{
    enum {
        BLOCKS = 64
    };
    size_t before = free_bytes();
    for (int i = 0; i < BLOCKS; i++)
        new_block(bytes);
    return ((before - free_bytes()) / BLOCKS + MiB / 2) / MiB;
}

static void memory_is_taken_in_blocks_of_2_mib(void)
{
    start();
    EXPECT_EQ(mib_for_each(3 * MiB / 4), 1);
    EXPECT_EQ(mib_for_each(MiB + 1), 2);
    EXPECT_EQ(mib_for_each(2 * MiB + 1), 4);
}

static unsigned long long buffer_id(CUdeviceptr block)
{
    unsigned long long id;
    OK(CU(cuPointerGetAttribute)(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, block));
    return id;
}

static void pointers_describe_their_own_allocation(void)
{
    CUdeviceptr base;
    size_t size;
    start();
    new_block(1024);
    CUdeviceptr block = new_block(1024);
    OK(CU(cuMemGetAddressRange)(&base, &size, block + 100));
    EXPECT_EQ(base, block);
    EXPECT_EQ(size, 1024);
    unsigned long long id = buffer_id(block);
    OK(CU(cuMemFree)(block));
    EXPECT(buffer_id(new_block(1024)) != id);
}

static void empty_requests_and_null_frees(void)
{
    CUdeviceptr block;
    size_t pitch;
    start();
    EXPECT_EQ(CU(cuMemAlloc)(&block, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(CU(cuMemAllocManaged)(&block, 0, CU_MEM_ATTACH_GLOBAL), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQ(CU(cuMemAllocPitch)(&block, &pitch, 100, 10, 3), CUDA_ERROR_INVALID_VALUE);
    OK(CU(cuMemFree)(0));
    OK(CU(cuMemFreeHost)(NULL));
    EXPECT_EQ(CU(cuMemHostUnregister)(NULL), CUDA_ERROR_INVALID_VALUE);
}

static void out_of_memory_does_not_stick(void)
{
    CUdeviceptr block;
    size_t total;
    start();
    OK(CU(cuDeviceTotalMem)(&total, 0));
    EXPECT_EQ(CU(cuMemAlloc)(&block, 2 * total), CUDA_ERROR_OUT_OF_MEMORY);
    OK(CU(cuMemFree)(new_block(MiB)));
}

static void either_free_takes_either_allocation(void)
{
    CUdeviceptr block;
    start();
    CUstream stream = new_stream(0);
    OK(CU(cuMemFreeAsync)(new_block(MiB), stream));
    OK(CU(cuMemAllocAsync)(&block, MiB, stream));
    OK(CU(cuStreamSynchronize)(stream));
    OK(CU(cuMemFree)(block));
}

static void pinned_flags_read_back(void)
{
    start();
    for (unsigned flags = 0; flags < 8; flags++) {
        unsigned read;
        OK(CU(cuMemHostGetFlags)(&read, new_pinned(4096, flags)));
        /* Under unified addressing a driver may add that it is portable and mapped. */
        EXPECT_EQ(read & (flags | CU_MEMHOSTALLOC_WRITECOMBINED), flags);
    }
}

static void memory_is_registered_once(void)
{
    start();
    char *pages = aligned_alloc(64 * KiB, 64 * KiB);
    OK(CU(cuMemHostRegister)(pages, 64 * KiB, 0));
    EXPECT_EQ(CU(cuMemHostRegister)(pages, 64 * KiB, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    OK(CU(cuMemHostUnregister)(pages));
    EXPECT_EQ(CU(cuMemHostUnregister)(pages), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    free(pages);
}

static void handles_name_one_whole_allocation(void)
{
    CUipcMemHandle handle, other;
    CUdeviceptr opened, managed;
    start();
    CUdeviceptr block = new_block(4 * MiB);
    OK(CU(cuIpcGetMemHandle)(&handle, block));
    OK(CU(cuIpcGetMemHandle)(&other, block + MiB));
    EXPECT_EQ(memcmp(&handle, &other, sizeof handle), 0);
    EXPECT_EQ(CU(cuIpcOpenMemHandle)(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
              CUDA_ERROR_INVALID_CONTEXT);
    OK(CU(cuMemFree)(block));
    OK(CU(cuIpcGetMemHandle)(&other, new_block(4 * MiB)));
    EXPECT(memcmp(&handle, &other, sizeof handle) != 0);
    OK(CU(cuMemAllocManaged)(&managed, MiB, CU_MEM_ATTACH_GLOBAL));
    EXPECT_EQ(CU(cuIpcGetMemHandle)(&other, managed), CUDA_ERROR_INVALID_VALUE);
}

static void import_and_answer(int channel)
{
    CUipcMemHandle handle;
    CUdeviceptr first, second;
    char byte;
    EXPECT_EQ(read(channel, &handle, sizeof handle), sizeof handle);
    start();
    OK(CU(cuIpcOpenMemHandle)(&first, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    OK(CU(cuIpcOpenMemHandle)(&second, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT_EQ(first, second);
    OK(CU(cuIpcCloseMemHandle)(first));
    OK(CU(cuMemcpyDtoH)(&byte, first, 1));
    EXPECT_EQ(byte, 2);
    OK(CU(cuMemsetD8)(first, 3, 1));
    OK(CU(cuCtxSynchronize)());
    OK(CU(cuIpcCloseMemHandle)(first));
}

static void another_process_shares_a_small_block(void)
{
    CUipcMemHandle handle;
    int channel[2], status;
    char byte;
    OK(pipe(channel));
    pid_t importer = fork();
    if (importer == 0) {
        close(channel[1]);
        import_and_answer(channel[0]);
        _exit(0);
    }
    start();
    CUdeviceptr neighbour = new_block(512), block = new_block(512);
    OK(CU(cuMemsetD8)(neighbour, 1, 512));
    OK(CU(cuMemsetD8)(block, 2, 512));
    OK(CU(cuCtxSynchronize)());
    OK(CU(cuIpcGetMemHandle)(&handle, block));
    EXPECT_EQ(write(channel[1], &handle, sizeof handle), sizeof handle);
    EXPECT_EQ(waitpid(importer, &status, 0), importer);
    OK(status);
    OK(CU(cuMemcpyDtoH)(&byte, block, 1));
    EXPECT_EQ(byte, 3);
}

static void virtual_memory_keeps_its_bytes_while_unmapped(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemAccessDesc rights = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    CUdeviceptr base;
    size_t size;
    char byte;
    start();
    OK(CU(cuMemGetAllocationGranularity)(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    OK(CU(cuMemAddressReserve)(&base, 2 * size, 0, 0, 0));
    OK(CU(cuMemCreate)(&memory, size, &properties, 0));
    OK(CU(cuMemMap)(base, size, 0, memory, 0));
    OK(CU(cuMemSetAccess)(base, size, &rights, 1));
    OK(CU(cuMemsetD8)(base, 7, 1));
    OK(CU(cuCtxSynchronize)());
    OK(CU(cuMemUnmap)(base, size));
    OK(CU(cuMemMap)(base + size, size, 0, memory, 0));
    OK(CU(cuMemSetAccess)(base + size, size, &rights, 1));
    OK(CU(cuMemRelease)(memory));
    OK(CU(cuMemcpyDtoH)(&byte, base + size, 1));
    EXPECT_EQ(byte, 7);
    OK(CU(cuMemUnmap)(base + size, size));
    OK(CU(cuMemAddressFree)(base, 2 * size));
}

const struct scenario memory_facts[] = {
    SCENARIO(addresses_are_aligned_and_small_blocks_packed),
    SCENARIO(memory_is_taken_in_blocks_of_2_mib),
    SCENARIO(pointers_describe_their_own_allocation),
    SCENARIO(empty_requests_and_null_frees),
    SCENARIO(out_of_memory_does_not_stick),
    SCENARIO(either_free_takes_either_allocation),
    SCENARIO(pinned_flags_read_back),
    SCENARIO(memory_is_registered_once),
    SCENARIO(handles_name_one_whole_allocation),
    SCENARIO(another_process_shares_a_small_block),
    SCENARIO(virtual_memory_keeps_its_bytes_while_unmapped),
    {NULL, NULL},
};
