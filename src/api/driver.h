/* Starting the driver, and working in a device's context. Only the C API does either. */
#ifndef GM_API_DRIVER_H
#define GM_API_DRIVER_H

#include "api/support.h"
#include "cuda/driver.h"

/* What the C API needs beyond gm_driver and the hooks. Every driver since CUDA 6 has them. */
#define GM_API_DRIVER_FUNCTIONS(X) \
    X(cuDeviceCanAccessPeer)       \
    X(cuDeviceGetAttribute)        \
    X(cuDeviceGetCount)            \
    X(cuGetErrorString)            \
    X(cuInit)                      \
    X(cuPointerGetAttribute)       \
    X(cuStreamAddCallback)

#define GM_API_DRIVER_FIELD(name) __typeof__(name) *name;
extern struct gm_api_driver {
    GM_API_DRIVER_FUNCTIONS(GM_API_DRIVER_FIELD)
} gm_api_driver;

/* A call of gm_driver's whose failure is the caller's to hear of, so it gives no warning. */
#define GM_ASK(name, ...) (gm_driver.name ? gm_driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

/* Sets the reason, unless the result is a success. */
gpumem_status gm_status_of(CUresult result, const char *function);
#define GM_STATUS(function, ...) gm_status_of(function(__VA_ARGS__), #function)
#define GM_ASKED(name, ...) gm_status_of(GM_ASK(name, __VA_ARGS__), "cu" #name)
#define GM_API_STATUS(name, ...) gm_status_of(gm_api_driver.name(__VA_ARGS__), #name)

/* Loads and starts the driver if need be. */
gpumem_status gm_count_devices(int *count);
gpumem_status gm_check_device(int device);

/* The device of the thread's context, or GPUMEM_NO_DEVICE. It starts no driver. */
int gm_current_device(void);

/* Holds a retain from then on, and takes another after a reset. */
gpumem_status gm_primary_context(int device, CUcontext *context);
/* False only if the driver says so. */
bool gm_device_is_active(int device);

/* After a success of either, gm_visit_end is due. Allocating and freeing end no capture meanwhile.
 */
gpumem_status gm_visit_device(struct gm_visit *visit, int device);
/* The stream's own context, or for a default stream the device's. */
gpumem_status gm_visit_stream(struct gm_visit *visit, int device, CUstream stream);

static inline bool gm_is_default_stream(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* Within a visit. Fails where waiting for the stream would end a capture. */
gpumem_status gm_check_not_captured(CUstream stream);

#endif
