#include "api/copy.h"

#include "api/buffer.h"

#include <stdlib.h>

struct host_copy {
    void *to;
    const void *from;
    size_t size;
};

static bool on_device(gpumem_span span)
{
    return span.memory == GPUMEM_MEMORY_DEVICE;
}

static CUdeviceptr address_of(gpumem_span span)
{
    return (uintptr_t)span.pointer;
}

static gpumem_status check_end(gpumem_span span, size_t size, const char *name)
{
    GM_TRY(gm_check_span(span, name));
    if (size > span.size)
        return GM_INVALID("%zu bytes are more than the %zu of %s", size, span.size, name);
    return on_device(span) ? gm_check_device(span.device) : GPUMEM_OK;
}

static gpumem_status check(const struct gm_copy_job *job)
{
    GM_TRY(check_end(job->to, job->size, "the destination"));
    GM_TRY(check_end(job->from, job->size, "the source"));
    CUdeviceptr to = address_of(job->to), from = address_of(job->from);
    if (on_device(job->to) && on_device(job->from) &&
        GM_MAX(to, from) - GM_MIN(to, from) < job->size)
        return GM_INVALID("the source and the destination overlap in device memory");
    return GPUMEM_OK;
}

/* The device whose default stream serves. */
static int choose_device(const struct gm_copy_job *job)
{
    if (on_device(job->to) || on_device(job->from))
        return on_device(job->to) ? job->to.device : job->from.device;
    if (!job->options.order_host_copy)
        return GPUMEM_NO_DEVICE;
    if (job->to.memory == GPUMEM_MEMORY_PINNED && job->to.device >= 0)
        return job->to.device;
    if (job->from.memory == GPUMEM_MEMORY_PINNED && job->from.device >= 0)
        return job->from.device;
    return gm_current_device();
}

/* The driver is asked, since the program may have enabled peer access itself. */
static bool reaches(int device, gpumem_span span)
{
    int possible = 0;
    struct gm_visit visit;
    gm_api_driver.cuDeviceCanAccessPeer(&possible, device, span.device);
    if (!possible || gm_visit_device(&visit, device) != GPUMEM_OK)
        return false;
    CUdeviceptr seen;
    CUresult result = gm_api_driver.cuPointerGetAttribute(
        &seen, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address_of(span));
    gm_visit_end(&visit);
    return result == CUDA_SUCCESS;
}

static gpumem_route choose_route(gpumem_span to, gpumem_span from)
{
    if (!on_device(to) && !on_device(from))
        return GPUMEM_ROUTE_HOST;
    if (!on_device(to) || !on_device(from) || to.device == from.device)
        return GPUMEM_ROUTE_DEVICE;
    return reaches(to.device, from) || reaches(from.device, to) ? GPUMEM_ROUTE_PEER
                                                                : GPUMEM_ROUTE_STAGED;
}

static void run_host_copy(CUstream stream, CUresult result, void *argument)
{
    (void)stream;
    struct host_copy *copy = argument;
    if (result == CUDA_SUCCESS)
        memmove(copy->to, copy->from, copy->size);
    free(copy);
}

/* By a callback: the driver's own copy between host pointers would make this thread wait. */
static gpumem_status submit_on_host(const struct gm_copy_job *job, CUstream stream)
{
    struct host_copy *copy = malloc(sizeof *copy);
    if (!copy)
        return GM_NO_MEMORY();
    *copy = (struct host_copy){job->to.pointer, job->from.pointer, job->size};
    gpumem_status status = GM_API_STATUS(cuStreamAddCallback, stream, run_host_copy, copy, 0);
    if (status != GPUMEM_OK)
        free(copy);
    return status;
}

/* Without peer access the driver stages this through the host, still in the stream's order. */
static gpumem_status submit_between_devices(const struct gm_copy_job *job, CUstream stream)
{
    CUcontext to_owner, from_owner;
    GM_TRY(gm_primary_context(job->to.device, &to_owner));
    GM_TRY(gm_primary_context(job->from.device, &from_owner));
    return GM_STATUS(cuMemcpyPeerAsync, address_of(job->to), to_owner, address_of(job->from),
                     from_owner, job->size, stream);
}

static gpumem_status submit(const struct gm_copy_job *job, CUstream stream)
{
    gpumem_span to = job->to, from = job->from;
    if (job->result.route == GPUMEM_ROUTE_HOST)
        return submit_on_host(job, stream);
    if (job->result.route != GPUMEM_ROUTE_DEVICE)
        return submit_between_devices(job, stream);
    if (!on_device(from))
        return GM_STATUS(cuMemcpyHtoDAsync, address_of(to), from.pointer, job->size, stream);
    if (!on_device(to))
        return GM_STATUS(cuMemcpyDtoHAsync, to.pointer, address_of(from), job->size, stream);
    return GM_STATUS(cuMemcpyDtoDAsync, address_of(to), address_of(from), job->size, stream);
}

static gpumem_status run_on_stream(struct gm_copy_job *job, CUstream stream)
{
    if (job->ending != GM_LEAVE_RUNNING || job->result.route == GPUMEM_ROUTE_HOST)
        GM_TRY(gm_check_not_captured(stream));
    GM_TRY(submit(job, stream));
    job->result.must_synchronize = job->ending == GM_LEAVE_RUNNING ||
                                   (job->ending == GM_CALL_BACK &&
                                    gm_api_driver.cuStreamAddCallback(
                                        stream, job->callback, job->argument, 0) == CUDA_SUCCESS);
    /* Also where the callback was refused: the caller must not reuse memory that is in flight. */
    return job->result.must_synchronize ? GPUMEM_OK : GM_ASKED(StreamSynchronize, stream);
}

static gpumem_status run(struct gm_copy_job *job)
{
    GM_TRY(check(job));
    job->result.device = choose_device(job);
    job->result.route = choose_route(job->to, job->from);
    if (job->size == 0)
        return GPUMEM_OK;
    CUstream stream = job->options.stream;
    bool has_stream = job->result.device != GPUMEM_NO_DEVICE || !gm_is_default_stream(stream);
    if (job->result.route == GPUMEM_ROUTE_HOST && !(job->options.order_host_copy && has_stream)) {
        memmove(job->to.pointer, job->from.pointer, job->size);
        return GPUMEM_OK;
    }
    struct gm_visit visit;
    GM_TRY(gm_visit_stream(&visit, job->result.device, stream));
    gpumem_status status = run_on_stream(job, stream);
    gm_visit_end(&visit);
    return status;
}

gpumem_status gm_label_failure(gpumem_status status, const char *label)
{
    return status != GPUMEM_OK && label && *label
               ? gm_fail(status, "%.255s: %s", label, gm_reason())
               : status;
}

gpumem_status gm_read_copy_options(struct gm_copy_job *job, const gpumem_copy_options *options)
{
    if (!options)
        return GPUMEM_OK;
    GM_TRY(GM_CHECK_STRUCT(options, order_host_copy));
    return gm_read_struct(&job->options, sizeof job->options, options);
}

gpumem_status gm_copy_run(struct gm_copy_job *job)
{
    job->result.device = GPUMEM_NO_DEVICE;
    return gm_label_failure(run(job), job->options.label);
}

gpumem_status gm_api_copy(gpumem_span to, gpumem_span from, size_t size,
                          const gpumem_copy_options *options, gpumem_copy_result *result)
{
    if (result)
        GM_TRY(GM_CHECK_STRUCT(result, must_synchronize));
    struct gm_copy_job job = {
        .to = to, .from = from, .size = size, .ending = result ? GM_LEAVE_RUNNING : GM_WAIT};
    GM_TRY(gm_read_copy_options(&job, options));
    gpumem_status status = gm_copy_run(&job);
    if (result)
        gm_write_struct(result, &job.result, sizeof job.result);
    return status;
}

gpumem_status gm_api_synchronize(int device, gpumem_stream stream)
{
    if (device == GPUMEM_NO_DEVICE && gm_is_default_stream(stream))
        return GPUMEM_OK;
    struct gm_visit visit;
    GM_TRY(gm_visit_stream(&visit, device, stream));
    gpumem_status status = gm_check_not_captured(stream);
    if (status == GPUMEM_OK)
        status = GM_ASKED(StreamSynchronize, stream);
    gm_visit_end(&visit);
    return status;
}
