#include "api/driver.h"

#include "api/handle.h"
#include "base/kind.h"
#include "cuda/loader.h"

#include <dlfcn.h>
#include <stdio.h>

struct gm_api_driver gm_api_driver;

/* Constant once `looked` is set. */
static char why_absent[256];
static atomic_bool looked;

static atomic_int device_count = -1;
static _Atomic(CUcontext) primaries[GM_MOST_DEVICES];

static gpumem_status classify(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
        return GPUMEM_ERROR_UNAVAILABLE;
    case CUDA_ERROR_NOT_INITIALIZED: /* after cuInit, so in a forked child */
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
        return GPUMEM_ERROR_UNSUPPORTED;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
        return GPUMEM_ERROR_INVALID;
    default:
        return GPUMEM_ERROR_DRIVER;
    }
}

gpumem_status gm_status_of(CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return GPUMEM_OK;
    const char *text = NULL;
    gm_api_driver.cuGetErrorString(result, &text);
    return gm_fail(classify(result), "%s: %s (CUDA error %d)", function, text ? text : "failed",
                   (int)result);
}

/* Threads may race through this, for the reason that gm_driver_find gives. */
static void load(void)
{
    struct gm_api_driver found = {0};
    char why[sizeof why_absent] = "";
    if (!dlopen("libcuda.so.1", RTLD_LAZY)) {
        snprintf(why, sizeof why, "there is no CUDA driver (%s)", dlerror());
    } else {
        const char *missing = gm_driver_find() ? NULL : "a function that gpumem needs";
#define AS_LOOKUP(name)                   \
    found.name = gm_next_function(#name); \
    missing = found.name ? missing : #name;
        GM_API_DRIVER_FUNCTIONS(AS_LOOKUP)
        if (missing)
            snprintf(why, sizeof why, "the CUDA driver lacks %s", missing);
    }
    gm_api_lock();
    if (!looked) {
        gm_api_driver = found;
        memcpy(why_absent, why, sizeof why);
    }
    looked = true;
    gm_api_unlock();
}

gpumem_status gm_count_devices(int *count)
{
    if ((*count = device_count) >= 0)
        return GPUMEM_OK;
    *count = 0;
    if (!looked)
        load();
    if (why_absent[0])
        return gm_fail(GPUMEM_ERROR_UNSUPPORTED, "%s", why_absent);
    /* Whatever the cause, as a stub library or no GPU, the driver does not start later either. */
    if (GM_API_STATUS(cuInit, 0) != GPUMEM_OK)
        return GPUMEM_ERROR_UNSUPPORTED;
    GM_TRY(GM_API_STATUS(cuDeviceGetCount, count));
    device_count = *count = GM_MIN(*count, GM_MOST_DEVICES);
    return GPUMEM_OK;
}

gpumem_status gm_check_device(int device)
{
    if (device < 0)
        return GM_INVALID("%d is not a device", device);
    int count;
    GM_TRY(gm_count_devices(&count));
    if (device >= count)
        return gm_fail(GPUMEM_ERROR_UNSUPPORTED, "there is no device %d, of %d in all", device,
                       count);
    return GPUMEM_OK;
}

int gm_current_device(void)
{
    CUdevice device;
    bool has_one = gm_driver_find() && gm_driver.CtxGetDevice(&device) == CUDA_SUCCESS;
    return has_one ? device : GPUMEM_NO_DEVICE;
}

bool gm_device_is_active(int device)
{
    unsigned flags;
    int active;
    return GM_ASK(DevicePrimaryCtxGetState, device, &flags, &active) != CUDA_SUCCESS || active;
}

gpumem_status gm_primary_context(int device, CUcontext *context)
{
    GM_TRY(gm_check_device(device));
    *context = primaries[device];
    if (*context && gm_device_is_active(device))
        return GPUMEM_OK;
    GM_TRY(GM_STATUS(cuDevicePrimaryCtxRetain, context, device));
    primaries[device] = *context;
    return GPUMEM_OK;
}

static gpumem_status visit_context(struct gm_visit *visit, CUcontext context)
{
    CUresult result = gm_visit_begin(visit, context, true);
    if (result != CUDA_SUCCESS)
        gm_visit_end(visit);
    return gm_status_of(result, "cuCtxPushCurrent");
}

gpumem_status gm_visit_device(struct gm_visit *visit, int device)
{
    CUcontext context;
    GM_TRY(gm_primary_context(device, &context));
    return visit_context(visit, context);
}

gpumem_status gm_visit_stream(struct gm_visit *visit, int device, CUstream stream)
{
    if (gm_is_default_stream(stream))
        return gm_visit_device(visit, device);
    int count;
    CUcontext context;
    GM_TRY(gm_count_devices(&count));
    GM_TRY(GM_ASKED(StreamGetCtx, stream, &context));
    return visit_context(visit, context);
}

gpumem_status gm_check_not_captured(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (GM_ASK(StreamIsCapturing, stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
        status != CU_STREAM_CAPTURE_STATUS_NONE)
        return gm_fail(GPUMEM_ERROR_UNAVAILABLE,
                       "the stream cannot be waited for during a capture");
    return GPUMEM_OK;
}
