/* Rows of hook/table.h: allocating, freeing and sharing memory. */
#ifndef GM_HOOK_TABLE_MEMORY_H
#define GM_HOOK_TABLE_MEMORY_H

/* clang-format off */
#define GM_MEMORY_HOOKS(X) \
    ONE(X, MemAlloc_v2, 3020, (CUdeviceptr *out, size_t bytes), (out, bytes), \
        POOLED, gm_allocate_device(out, bytes)) \
    ONE(X, MemAllocPitch_v2, 3020, (CUdeviceptr *out, size_t *pitch, size_t width, size_t height, unsigned element), \
        (out, pitch, width, height, element), POOLED, gm_allocate_pitched(out, pitch, width, height, element)) \
    ONE(X, MemAllocHost_v2, 3020, (void **out, size_t bytes), (out, bytes), \
        POOLED, gm_allocate_pinned(out, bytes, GM_NO_HOST_FLAGS)) \
    ONE(X, MemHostAlloc, 2020, (void **out, size_t bytes, unsigned flags), (out, bytes, flags), \
        POOLED, gm_allocate_pinned(out, bytes, flags)) \
    ONE(X, MemFree_v2, 3020, (CUdeviceptr address), (address), POOLED, gm_free(GM_KIND_DEVICE, address)) \
    ONE(X, MemFreeHost, 2000, (void *address), (address), POOLED, gm_free(GM_KIND_PINNED, (uintptr_t)address)) \
    ONE(X, MemGetInfo_v2, 3020, (size_t *available, size_t *total), (available, total), \
        THEN, gm_adjust_memory_info(available, total)) \
    ONE(X, DeviceTotalMem_v2, 3020, (size_t *total, CUdevice device), (total, device), \
        THEN, *total = GM_MIN(*total, gm_options.device_limit)) \
    \
    ONE(X, MemAllocManaged, 6000, (CUdeviceptr *out, size_t bytes, unsigned flags), (out, bytes, flags), \
        MAKES, *out, .kind = GM_KIND_MANAGED, .bytes = bytes) \
    ONE(X, MemHostRegister, 4000, (void *address, size_t bytes, unsigned flags), (address, bytes, flags), \
        MAKES, address, .kind = GM_KIND_REGISTERED, .bytes = bytes) \
    ONE(X, MemHostRegister_v2, 6050, (void *address, size_t bytes, unsigned flags), (address, bytes, flags), \
        MAKES, address, .kind = GM_KIND_REGISTERED, .bytes = bytes) \
    ONE(X, MemHostUnregister, 4000, (void *address), (address), ENDS, GM_KIND_REGISTERED, address) \
    \
    ONE(X, ArrayCreate_v2, 3020, (CUarray *out, const CUDA_ARRAY_DESCRIPTOR *shape), (out, shape), \
        MAKES, *out, .kind = GM_KIND_ARRAY, .bytes = gm_flat_array_bytes(shape)) \
    ONE(X, Array3DCreate_v2, 3020, (CUarray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape), (out, shape), \
        MAKES, *out, .kind = GM_KIND_ARRAY, .bytes = gm_array_bytes(shape, 1)) \
    ONE(X, MipmappedArrayCreate, 5000, (CUmipmappedArray *out, const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned levels), \
        (out, shape, levels), MAKES, *out, .kind = GM_KIND_ARRAY, .bytes = gm_array_bytes(shape, levels)) \
    ONE(X, ArrayDestroy, 2000, (CUarray array), (array), ENDS, GM_KIND_ARRAY, array) \
    ONE(X, MipmappedArrayDestroy, 5000, (CUmipmappedArray array), (array), ENDS, GM_KIND_ARRAY, array) \
    \
    /* A captured allocation belongs to its graph. */ \
    SZ(X, MemAllocAsync, 11020, 11020, (CUdeviceptr *out, size_t bytes, CUstream stream), (out, bytes, stream), \
        MAKES_IN_STREAM, stream, *out, bytes) \
    SZ(X, MemAllocFromPoolAsync, 11020, 11020, (CUdeviceptr *out, size_t bytes, CUmemoryPool pool, CUstream stream), \
        (out, bytes, pool, stream), MAKES_IN_STREAM, stream, *out, bytes) \
    SZ(X, MemFreeAsync, 11020, 11020, (CUdeviceptr address, CUstream stream), (address, stream), \
        ENDS, GM_KIND_ASYNC, address) \
    ONE(X, MemPoolCreate, 11020, (CUmemoryPool *out, const CUmemPoolProps *wanted), (out, wanted), \
        RETRIES, wanted ? gm_location_device(&wanted->location) : GM_CURRENT_DEVICE, (void)0) \
    \
    ONE(X, MemCreate, 10020, (CUmemGenericAllocationHandle *out, size_t bytes, const CUmemAllocationProp *wanted, unsigned long long flags), \
        (out, bytes, wanted, flags), MAKES, gm_virtual_created(*out), .kind = GM_KIND_VIRTUAL, .bytes = bytes, \
        .outlives_context = true, .has_device = true, .device = wanted ? gm_location_device(&wanted->location) : GM_NO_DEVICE) \
    ONE(X, MemRetainAllocationHandle, 11000, (CUmemGenericAllocationHandle *out, void *address), (out, address), \
        THEN, gm_virtual_retained(*out, (uintptr_t)address)) \
    ONE(X, MemMap, 10020, (CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags), \
        (address, bytes, offset, handle, flags), RETRIES, GM_CURRENT_DEVICE, gm_virtual_mapped(address, bytes, handle)) \
    ONE(X, MemRelease, 10020, (CUmemGenericAllocationHandle handle), (handle), \
        ENDS_VIRTUAL, gm_virtual_take_handle(handle)) \
    ONE(X, MemUnmap, 10020, (CUdeviceptr address, size_t bytes), (address, bytes), \
        ENDS_VIRTUAL, gm_virtual_take_mappings(address, bytes)) \
    \
    ONE(X, IpcGetMemHandle, 4010, (CUipcMemHandle *out, CUdeviceptr address), (out, address), \
        THEN, gm_mark_exported(address)) \
    ONE(X, MemGetHandleForAddressRange, 11070, (void *out, CUdeviceptr address, size_t bytes, int type, unsigned long long flags), \
        (out, address, bytes, type, flags), THEN, gm_mark_exported(address)) \
    ONE(X, PointerSetAttribute, 6000, (const void *value, CUpointer_attribute attribute, CUdeviceptr address), \
        (value, attribute, address), THEN, gm_mark_altered(address)) \
    ONE(X, IpcOpenMemHandle, 4010, (CUdeviceptr *out, CUipcMemHandle handle, unsigned flags), (out, handle, flags), \
        RETRIES, GM_CURRENT_DEVICE, gm_record_import(api, *out, true)) \
    ONE(X, IpcOpenMemHandle_v2, 11000, (CUdeviceptr *out, CUipcMemHandle handle, unsigned flags), (out, handle, flags), \
        RETRIES, GM_CURRENT_DEVICE, gm_record_import(api, *out, true)) \
    ONE(X, MemPoolImportPointer, 11020, (CUdeviceptr *out, CUmemoryPool pool, CUmemPoolPtrExportData *data), (out, pool, data), \
        RETRIES, GM_CURRENT_DEVICE, gm_record_import(api, *out, false)) \
    ONE(X, IpcCloseMemHandle, 4010, (CUdeviceptr address), (address), ENDS, GM_KIND_IMPORTED, address)
/* clang-format on */

#endif
