/* The driver's functions, found at run time so that one binary suits any driver. */
#ifndef PROGRAM_DRIVER_H
#define PROGRAM_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) /* name, the symbol's suffix, version, an older version of the same ABI */ \
    X(Array3DCreate, _v2, 3020, 0) X(ArrayCreate, _v2, 3020, 0) X(ArrayDestroy, , 2000, 0) \
    X(CtxAttach, , 2000, 0) X(CtxCreate, _v2, 3020, 2000) X(CtxDestroy, _v2, 4000, 2000) \
    X(CtxDetach, , 2000, 0) X(CtxDisablePeerAccess, , 4000, 0) X(CtxEnablePeerAccess, , 4000, 0) \
    X(CtxGetCurrent, , 4000, 0) X(CtxGetDevice, , 2000, 0) X(CtxPopCurrent, _v2, 4000, 0) \
    X(CtxPushCurrent, _v2, 4000, 0) X(CtxSetCurrent, , 4000, 0) X(CtxSetLimit, , 3010, 0) \
    X(CtxSynchronize, , 2000, 0) X(DeviceGetAttribute, , 2000, 0) X(DeviceGetCount, , 2000, 0) \
    X(DevicePrimaryCtxRelease, _v2, 11000, 7000) X(DevicePrimaryCtxReset, _v2, 11000, 7000) \
    X(DevicePrimaryCtxRetain, , 7000, 0) X(DeviceTotalMem, _v2, 3020, 0) \
    X(EventCreate, , 2000, 0) X(EventDestroy, _v2, 4000, 2000) \
    X(GraphClone, , 10000, 0) X(GraphCreate, , 10000, 0) X(GraphDestroy, , 10000, 0) \
    X(GraphExecDestroy, , 10000, 0) X(GraphInstantiateWithFlags, , 11040, 0) \
    X(GraphInstantiateWithParams, , 12000, 0) X(GraphLaunch, , 10000, 0) X(GraphUpload, , 11010, 0) \
    X(Init, , 2000, 0) X(IpcCloseMemHandle, , 4010, 0) X(IpcGetMemHandle, , 4010, 0) \
    X(IpcOpenMemHandle, _v2, 11000, 4010) X(KernelGetFunction, , 12000, 0) \
    X(LaunchCooperativeKernel, , 9000, 0) X(LaunchKernel, , 4000, 0) X(LaunchKernelEx, , 11060, 0) \
    X(LibraryGetKernel, , 12000, 0) X(LibraryLoadData, , 12000, 0) X(LibraryUnload, , 12000, 0) \
    X(LibraryLoadFromFile, , 12000, 0) X(ModuleLoad, , 2000, 0) X(ModuleLoadFatBinary, , 2000, 0) \
    X(MemAddressFree, , 10020, 0) X(MemAddressReserve, , 10020, 0) X(MemAlloc, _v2, 3020, 0) \
    X(MemAllocAsync, , 11020, 0) X(MemAllocFromPoolAsync, , 11020, 0) X(MemAllocHost, _v2, 3020, 0) \
    X(MemAllocManaged, , 6000, 0) X(MemAllocPitch, _v2, 3020, 0) X(MemCreate, , 10020, 0) \
    X(MemFree, _v2, 3020, 0) X(MemFreeAsync, , 11020, 0) X(MemFreeHost, , 2000, 0) \
    X(MemGetAddressRange, _v2, 3020, 0) X(MemGetHandleForAddressRange, , 11070, 0) \
    X(MemGetInfo, _v2, 3020, 0) X(MemHostAlloc, , 2020, 0) X(MemHostGetFlags, , 2030, 0) \
    X(MemHostRegister, _v2, 6050, 4000) X(MemHostUnregister, , 4000, 0) X(MemMap, , 10020, 0) \
    X(MemPoolCreate, , 11020, 0) X(MemPoolDestroy, , 11020, 0) X(MemRelease, , 10020, 0) \
    X(MemRetainAllocationHandle, , 11000, 0) X(MemSetAccess, , 10020, 0) X(MemUnmap, , 10020, 0) \
    X(Memcpy, , 4000, 0) X(Memcpy2D, _v2, 3020, 0) X(Memcpy2DAsync, _v2, 3020, 0) \
    X(Memcpy2DUnaligned, _v2, 3020, 0) X(Memcpy3D, _v2, 3020, 0) X(Memcpy3DAsync, _v2, 3020, 0) \
    X(Memcpy3DPeer, , 4000, 0) X(Memcpy3DPeerAsync, , 4000, 0) X(MemcpyAsync, , 4000, 0) \
    X(MemcpyAtoA, _v2, 3020, 0) X(MemcpyAtoD, _v2, 3020, 0) X(MemcpyAtoH, _v2, 3020, 0) \
    X(MemcpyAtoHAsync, _v2, 3020, 0) X(MemcpyDtoA, _v2, 3020, 0) X(MemcpyDtoD, _v2, 3020, 0) \
    X(MemcpyDtoDAsync, _v2, 3020, 0) X(MemcpyDtoH, _v2, 3020, 0) X(MemcpyDtoHAsync, _v2, 3020, 0) \
    X(MemcpyHtoA, _v2, 3020, 0) X(MemcpyHtoAAsync, _v2, 3020, 0) X(MemcpyHtoD, _v2, 3020, 0) \
    X(MemcpyHtoDAsync, _v2, 3020, 0) X(MemcpyPeer, , 4000, 0) X(MemcpyPeerAsync, , 4000, 0) \
    X(MemsetD8Async, , 3020, 0) X(MipmappedArrayCreate, , 5000, 0) X(MipmappedArrayDestroy, , 5000, 0) \
    X(ModuleGetFunction, , 2000, 0) X(ModuleLoadData, , 2000, 0) X(ModuleLoadDataEx, , 2010, 0) \
    X(ModuleUnload, , 2000, 0) X(PointerGetAttribute, , 4000, 0) X(PointerSetAttribute, , 6000, 0) \
    X(StreamCreate, , 2000, 0) \
    X(StreamCreateWithPriority, , 5050, 0) X(StreamDestroy, _v2, 4000, 2000) \
    X(StreamEndCapture, , 10000, 0) X(StreamIsCapturing, , 10000, 0) X(StreamSynchronize, , 2000, 0) \
    X(SurfObjectCreate, , 5000, 0) X(SurfObjectDestroy, , 5000, 0) X(TexObjectCreate, , 5000, 0) \
    X(TexObjectDestroy, , 5000, 0) X(ThreadExchangeStreamCaptureMode, , 10010, 0)

/* Those that some headers have no type for, and further ABIs of a name above. */
#define OTHER_FUNCTIONS(X) /* name, the symbol's suffix, version, parameters */ \
    X(CtxCreate, _v3, 11040, (CUcontext *, void *, int, unsigned, CUdevice)) \
    X(CtxCreate, _v4, 12050, (CUcontext *, void *, unsigned, CUdevice)) \
    X(CtxFromGreenCtx, , 12040, (CUcontext *, void *)) \
    X(FuncLoad, , 12040, (CUfunction)) \
    X(GraphInstantiate, , 10000, (CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t)) \
    X(GraphInstantiate, _v2, 11000, (CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t)) \
    X(GreenCtxCreate, , 12040, (void **, void *, CUdevice, unsigned)) \
    X(GreenCtxDestroy, , 12040, (void *)) \
    X(GreenCtxStreamCreate, , 12050, (CUstream *, void *, unsigned, int)) \
    X(MemcpyBatchAsync, , 12080, (CUdeviceptr *, CUdeviceptr *, size_t *, size_t, void *, size_t *, size_t, size_t *, CUstream)) \
    X(MemcpyBatchAsync, _v2, 13000, (CUdeviceptr *, CUdeviceptr *, size_t *, size_t, void *, size_t *, size_t, CUstream)) \
    X(Memcpy3DBatchAsync, , 12080, (size_t, void *, size_t *, unsigned long long, CUstream)) \
    X(Memcpy3DBatchAsync, _v2, 13000, (size_t, void *, unsigned long long, CUstream)) \
    X(StreamBeginCapture, , 10000, (CUstream)) \
    X(StreamBeginCapture, _v2, 10010, (CUstream, CUstreamCaptureMode)) \
    X(StreamBeginCaptureToGraph, , 12030, (CUstream, CUgraph, const void *, const void *, size_t, CUstreamCaptureMode))
/* clang-format on */

#define AS_FIELD(name, suffix, version, older) PFN_cu##name##_v##version name;
#define AS_OTHER_FIELD(name, suffix, version, parameters) CUresult(*name##suffix) parameters;

/* A function that the driver lacks is NULL. */
extern struct driver {
    DRIVER_FUNCTIONS(AS_FIELD)
    OTHER_FUNCTIONS(AS_OTHER_FIELD)
} cu;

enum route {
    BY_DLSYM,
    BY_LINKER,
    BY_LOOKUP,
    BY_PER_THREAD_LOOKUP,
    BY_OLDEST_LOOKUP,
    ROUTES
};

/* Returns the library's handle. */
void *load_driver(enum route route);
/* Puts the runtime behind some of the functions above. */
void load_runtime(const char *path);

#endif
