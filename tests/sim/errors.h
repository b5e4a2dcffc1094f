/* The errors that the simulator has names for. The driver and the runtime share the numbers. */
#ifndef SIM_ERRORS_H
#define SIM_ERRORS_H

#include <stdbool.h>

/* After one of these, every call in the context fails the same way. */
static inline bool is_sticky(int code)
{
    return code == 226 || code == 700 || code == 702 || code == 710 ||
           (code >= 714 && code <= 719) || code == 721 || code == 810 || code == 911;
}

#define SIM_ERRORS(X) /* after CUDA_ERROR_, after cudaError, text */                              \
    X(INVALID_VALUE, InvalidValue, "invalid argument")                                            \
    X(OUT_OF_MEMORY, MemoryAllocation, "out of memory")                                           \
    X(NOT_INITIALIZED, InitializationError, "initialization error")                               \
    X(DEINITIALIZED, CudartUnloading, "driver shutting down")                                     \
    X(NO_DEVICE, NoDevice, "no device")                                                           \
    X(INVALID_DEVICE, InvalidDevice, "invalid device ordinal")                                    \
    X(INVALID_CONTEXT, DeviceUninitialized, "invalid device context")                             \
    X(UNSUPPORTED_LIMIT, UnsupportedLimit, "no such limit")                                       \
    X(PEER_ACCESS_UNSUPPORTED, PeerAccessUnsupported, "these devices cannot be peers")            \
    X(FILE_NOT_FOUND, FileNotFound, "file not found")                                             \
    X(OPERATING_SYSTEM, OperatingSystem, "a system call failed")                                  \
    X(INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle")                           \
    X(ILLEGAL_STATE, IllegalState, "not possible in this state")                                  \
    X(NOT_FOUND, SymbolNotFound, "name not found")                                                \
    X(NOT_READY, NotReady, "device not ready")                                                    \
    X(ILLEGAL_ADDRESS, IllegalAddress, "illegal memory access")                                   \
    X(PEER_ACCESS_ALREADY_ENABLED, PeerAccessAlreadyEnabled, "peer access is already enabled")    \
    X(PEER_ACCESS_NOT_ENABLED, PeerAccessNotEnabled, "peer access is not enabled")                \
    X(CONTEXT_IS_DESTROYED, ContextIsDestroyed, "context is destroyed")                           \
    X(ASSERT, Assert, "assertion failed on the device")                                           \
    X(TOO_MANY_PEERS, TooManyPeers, "too many peers")                                             \
    X(HOST_MEMORY_ALREADY_REGISTERED, HostMemoryAlreadyRegistered, "already registered")          \
    X(HOST_MEMORY_NOT_REGISTERED, HostMemoryNotRegistered, "not registered")                      \
    X(LAUNCH_FAILED, LaunchFailure, "launch failure")                                             \
    X(NOT_PERMITTED, NotPermitted, "operation not permitted")                                     \
    X(NOT_SUPPORTED, NotSupported, "operation not supported")                                     \
    X(STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported, "not permitted during a capture")     \
    X(STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated, "an earlier error ended the capture") \
    X(STREAM_CAPTURE_MERGE, StreamCaptureMerge, "would merge two captures")                       \
    X(STREAM_CAPTURE_UNMATCHED, StreamCaptureUnmatched, "the capture began on another stream")    \
    X(STREAM_CAPTURE_UNJOINED, StreamCaptureUnjoined, "the capture has unjoined work")            \
    X(STREAM_CAPTURE_ISOLATION, StreamCaptureIsolation, "would depend on uncaptured work")        \
    X(STREAM_CAPTURE_IMPLICIT, StreamCaptureImplicit, "legacy stream used during a capture")      \
    X(CAPTURED_EVENT, CapturedEvent, "the event was recorded in a capture")                       \
    X(STREAM_CAPTURE_WRONG_THREAD, StreamCaptureWrongThread, "another thread began the capture")  \
    X(UNKNOWN, Unknown, "unknown error")

#endif
