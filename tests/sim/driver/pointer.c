/* Questions about pointers, and hints about managed memory. */
#include "sim.h"

static bool is_host(const struct allocation *allocation)
{
    return allocation->kind == PINNED || allocation->kind == REGISTERED;
}

API(MemGetAddressRange, _v2, 3020, CONTEXT, (CUdeviceptr * base, size_t *size, CUdeviceptr address),
    (base, size, address))
{
    const struct allocation *allocation = allocation_holding(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation->range.base;
    if (size)
        *size = allocation->range.size;
    return CUDA_SUCCESS;
}
ENTRY_32_BIT(MemGetAddressRange, 2000);

API(MemHostGetFlags, , 2030, CONTEXT, (unsigned *out, void *pointer), (out, pointer))
{
    const struct allocation *allocation = allocation_holding((uintptr_t)pointer);
    REQUIRE(allocation && is_host(allocation));
    return PUT(out, allocation->flags);
}

API(MemHostGetDevicePointer, _v2, 3020, CONTEXT, (CUdeviceptr * out, void *pointer, unsigned flags),
    (out, pointer, flags))
{
    const struct allocation *allocation = allocation_holding((uintptr_t)pointer);
    REQUIRE(flags == 0 && allocation && is_host(allocation));
    return PUT(out, (uintptr_t)pointer);
}
ENTRY_32_BIT(MemHostGetDevicePointer, 2020);

/* Whether kernels of the current context may use it. */
static bool is_reachable(const struct allocation *allocation)
{
    if (allocation->kind != DEVICE || !current() || current()->device == allocation->device)
        return true;
    return context_root(current())->reaches[allocation->context - contexts];
}

/* With no allocation, gives each attribute its empty value. */
static CUresult read_attribute(void *out, CUpointer_attribute attribute, CUdeviceptr address,
                               const struct allocation *allocation)
{
    static const struct allocation nothing = {.device = CU_DEVICE_INVALID};
    const struct allocation *a = allocation ? allocation : &nothing;
    REQUIRE(out);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return PUT((CUcontext *)out, (CUcontext)a->context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        if (!allocation)
            return PUT((unsigned *)out, 0);
        return PUT((unsigned *)out, is_host(a) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return PUT((CUdeviceptr *)out, allocation && is_reachable(a) ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return PUT((void **)out, is_host(a) || a->kind == MANAGED ? as_host(address) : NULL);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return PUT((unsigned *)out, a->sync_memops);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return PUT((unsigned long long *)out, a->id);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return PUT((unsigned *)out, a->kind == MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return PUT((int *)out, a->device);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return PUT((unsigned *)out, allocation && a->kind == DEVICE);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return PUT((CUdeviceptr *)out, a->range.base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return PUT((size_t *)out, a->range.size);
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return PUT((unsigned *)out, allocation != NULL);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return PUT((void **)out, a->pool);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

API(PointerGetAttribute, , 4000, INIT,
    (void *out, CUpointer_attribute attribute, CUdeviceptr address), (out, attribute, address))
{
    const struct allocation *allocation = allocation_holding(address);
    REQUIRE(allocation);
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && !current())
        return CUDA_ERROR_INVALID_CONTEXT;
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER || is_reachable(allocation));
    REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || is_host(allocation) ||
            allocation->kind == MANAGED);
    return read_attribute(out, attribute, address, allocation);
}

API(PointerGetAttributes, , 7000, INIT,
    (unsigned count, CUpointer_attribute *attributes, void **out, CUdeviceptr address),
    (count, attributes, out, address))
{
    REQUIRE(count && attributes && out);
    for (unsigned i = 0; i < count; i++)
        TRY(read_attribute(out[i], attributes[i], address, allocation_holding(address)));
    return CUDA_SUCCESS;
}

API(PointerSetAttribute, , 6000, INIT,
    (const void *value, CUpointer_attribute attribute, CUdeviceptr address),
    (value, attribute, address))
{
    struct allocation *allocation = allocation_holding(address);
    REQUIRE(value && allocation && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
    /* The value is a boolean of unstated size, and both architectures are little-endian. */
    allocation->sync_memops = *(const char *)value != 0;
    return CUDA_SUCCESS;
}

/* Where managed pages live is not modelled, so a hint is only checked. */
static CUresult check_hint(CUdeviceptr address)
{
    const struct allocation *allocation = allocation_holding(address);
    REQUIRE(allocation && allocation->kind == MANAGED);
    return CUDA_SUCCESS;
}

ENTRY(MemAdvise, , 8000, CONTEXT, (CUdeviceptr address, size_t size, int advice, CUdevice device),
      check_hint(address));
ENTRY(MemAdvise, _v2, 12020, CONTEXT,
      (CUdeviceptr address, size_t size, int advice, CUmemLocation location), check_hint(address));
ENTRY_PTSZ(MemPrefetchAsync, , 8000, CONTEXT,
           (CUdeviceptr address, size_t size, CUdevice device, CUstream stream),
           check_hint(address));
ENTRY_PTSZ(MemPrefetchAsync, _v2, 12020, CONTEXT,
           (CUdeviceptr address, size_t size, CUmemLocation to, unsigned flags, CUstream stream),
           check_hint(address));
ENTRY_PTSZ(StreamAttachMemAsync, , 6000, CONTEXT,
           (CUstream stream, CUdeviceptr address, size_t size, unsigned flags),
           check_hint(address));
