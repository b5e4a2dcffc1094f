/* What the devices say about themselves. The limits are always those of compute capability 9.0. */
#include "sim.h"

#define FIRST_BUS 0x10

CUresult device_check(CUdevice device)
{
    bool exists = device >= 0 && (uint64_t)device < settings.devices;
    return exists ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

#define ON_DEVICE(device, body) (device_check(device) ? CUDA_ERROR_INVALID_DEVICE : (body))

ENTRY(DeviceGetCount, , 2000, INIT, (int *out), PUT(out, (int)settings.devices));
ENTRY(DeviceGet, , 2000, INIT, (CUdevice * out, int index), ON_DEVICE(index, PUT(out, index)));
ENTRY(DeviceTotalMem, _v2, 3020, INIT, (size_t * out, CUdevice device),
      ON_DEVICE(device, PUT(out, settings.memory[device])));
ENTRY_32_BIT(DeviceTotalMem, 2000);

API(DeviceGetName, , 2000, INIT, (char *name, int size, CUdevice device), (name, size, device))
{
    TRY(device_check(device));
    REQUIRE(name && size > 0);
    snprintf(name, (size_t)size, "Simulated GPU");
    return CUDA_SUCCESS;
}

API(DeviceGetUuid, , 9020, INIT, (CUuuid * out, CUdevice device), (out, device))
{
    CUuuid uuid = {"gpusim-device-"};
    uuid.bytes[15] = (char)device;
    return ON_DEVICE(device, PUT(out, uuid));
}
ENTRY(DeviceGetUuid, _v2, 11040, INIT, (CUuuid * out, CUdevice device),
      do_DeviceGetUuid(out, device));

API(DeviceGetPCIBusId, , 4010, INIT, (char *id, int size, CUdevice device), (id, size, device))
{
    TRY(device_check(device));
    REQUIRE(id && size > 0);
    snprintf(id, (size_t)size, "0000:%02X:00.0", FIRST_BUS + device);
    return CUDA_SUCCESS;
}

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
static const int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = 64,
    ATTRIBUTE(MAX_GRID_DIM_X) = INT32_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Y) = 65535,
    ATTRIBUTE(MAX_GRID_DIM_Z) = 65535,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = 48 << 10,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = 227 << 10,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 228 << 10,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 64 << 10,
    ATTRIBUTE(WARP_SIZE) = 32,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = 64 << 10,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = 64 << 10,
    ATTRIBUTE(CLOCK_RATE) = 1980000,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = 512,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = 32,
    ATTRIBUTE(GPU_OVERLAP) = 1,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = MULTIPROCESSORS,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = THREADS_PER_MULTIPROCESSOR,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = 32,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(L2_CACHE_SIZE) = 50 << 20,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 3,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
    ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS) = 1,
    ATTRIBUTE(DMA_BUF_SUPPORTED) = 1,
};

API(DeviceGetAttribute, , 2000, INIT, (int *out, CUdevice_attribute attribute, CUdevice device),
    (out, attribute, device))
{
    TRY(device_check(device));
    REQUIRE(attribute > 0);
    if (attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)
        return PUT(out, FIRST_BUS + device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        return PUT(out, (int)(settings.capability[device] / 1000));
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        return PUT(out, (int)(settings.capability[device] % 1000 / 10));
    if (attribute == CU_DEVICE_ATTRIBUTE_INTEGRATED)
        return PUT(out, (int)settings.integrated);
    /* A client may know attributes that the headers of this build do not. */
    return PUT(out, attribute < CU_DEVICE_ATTRIBUTE_MAX ? attributes[attribute] : 0);
}

API(DeviceComputeCapability, , 2000, INIT, (int *major, int *minor, CUdevice device),
    (major, minor, device))
{
    TRY(do_DeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return do_DeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

ENTRY(ProfilerStart, , 4000, CONTEXT, (void), CUDA_SUCCESS);
ENTRY(ProfilerStop, , 4000, CONTEXT, (void), CUDA_SUCCESS);
