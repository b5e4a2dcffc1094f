/* Kernels, host functions, and streams that wait for or write a word. */
#include "sim.h"

static bool kernel_may_start(const struct work *work)
{
    return !work->kernel.waits_for || __atomic_load_n(work->kernel.waits_for, __ATOMIC_ACQUIRE);
}

static CUresult land_kernel(struct work *work)
{
    const struct gpusim_kernel *kernel = &work->kernel;
    if (kernel->bytes) {
        TRY(check_access(kernel->target, kernel->bytes));
        memset(as_host(kernel->target), kernel->value, kernel->bytes);
    }
    if (kernel->effect)
        kernel->effect(kernel->argument);
    if (kernel->signals)
        __atomic_store_n(kernel->signals, 1, __ATOMIC_RELEASE);
    return kernel->fault;
}

static CUresult submit_kernel(CUstream stream, const struct gpusim_kernel *kernel)
{
    struct work work = {.ns = kernel->ns, .may_start = kernel_may_start, .land = land_kernel};
    work.kernel = *kernel;
    TRY(stream_submit(stream, &work));
    stats.launches++;
    return CUDA_SUCCESS;
}

CUresult gpusim_launch(CUstream stream, const struct gpusim_kernel *kernel)
{
    sim_lock();
    CUresult result = sim_state();
    if (!result)
        result = submit_kernel(stream, kernel);
    if (!result)
        work_progress();
    sim_unlock();
    return result;
}

/* A context's first launch sets aside local memory for every thread that could run. */
static CUresult launch(CUfunction function, CUstream handle, bool has_threads)
{
    struct stream *stream;
    TRY(stream_for_work(handle, &stream));
    struct context *context = stream->object.context;
    TRY(function_load(function, context->device));
    REQUIRE(has_threads);
    if (!context->has_local_memory)
        TRY(context_charge(context, settings.local_bytes));
    context->has_local_memory = true;
    return submit_kernel(handle, &(struct gpusim_kernel){.ns = settings.kernel_ns});
}

ENTRY_PTSZ(LaunchKernel, , 4000, INIT,
           (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
            unsigned bz, unsigned shared, CUstream stream, void **arguments, void **extra),
           launch(function, stream, gx &&gy &&gz &&bx &&by &&bz));
ENTRY_PTSZ(LaunchCooperativeKernel, , 9000, INIT,
           (CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
            unsigned bz, unsigned shared, CUstream stream, void **arguments),
           launch(function, stream, gx &&gy &&gz &&bx &&by &&bz));
ENTRY_PTSZ(LaunchKernelEx, , 11060, INIT,
           (const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra),
           config ? launch(function, config->hStream, config->gridDimX && config->blockDimX)
                  : CUDA_ERROR_INVALID_VALUE);

API_PTSZ(LaunchHostFunc, , 10000, INIT, (CUstream stream, CUhostFn function, void *argument),
         (stream, function, argument))
{
    REQUIRE(function);
    struct work work = {.type = CU_GRAPH_NODE_TYPE_HOST, .host = {function, NULL, NULL, argument}};
    return stream_submit(stream, &work);
}

API_PTSZ(StreamAddCallback, , 5000, INIT,
         (CUstream handle, CUstreamCallback callback, void *argument, unsigned flags),
         (handle, callback, argument, flags))
{
    struct stream *stream;
    REQUIRE(callback && flags == 0);
    TRY(stream_for_work(handle, &stream));
    if (stream->capture)
        return capture_kill(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    struct work work = {.type = CU_GRAPH_NODE_TYPE_HOST,
                        .host = {NULL, callback, handle, argument}};
    return stream_submit(handle, &work);
}

static CUresult check_word(struct work *work)
{
    return check_access(work->word.address, work->word.bytes);
}

static bool word_has_arrived(const struct work *work)
{
    void *word = as_host(work->word.address);
    /* Start, and fault on landing. */
    if (!is_accessible(work->word.address, work->word.bytes))
        return true;
    bool wide = work->word.bytes == sizeof(uint64_t);
    uint64_t wanted = work->word.value;
    uint64_t seen = wide ? __atomic_load_n((uint64_t *)word, __ATOMIC_ACQUIRE)
                         : __atomic_load_n((uint32_t *)word, __ATOMIC_ACQUIRE);
    switch (work->word.flags & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == wanted;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & wanted;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(seen | wanted) & (wide ? UINT64_MAX : UINT32_MAX);
    default:
        return wide ? (int64_t)(seen - wanted) >= 0 : (int32_t)(seen - wanted) >= 0;
    }
}

static CUresult write_word(struct work *work)
{
    void *word = as_host(work->word.address);
    TRY(check_word(work));
    if (work->word.bytes == sizeof(uint64_t))
        __atomic_store_n((uint64_t *)word, work->word.value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint32_t *)word, (uint32_t)work->word.value, __ATOMIC_RELEASE);
    return CUDA_SUCCESS;
}

static CUresult submit_word(CUstream stream, CUdeviceptr address, uint64_t value, unsigned bytes,
                            unsigned flags, bool wait)
{
    REQUIRE(address % bytes == 0 && allocation_holding(address));
    struct work work = {
        .type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP,
        .may_start = wait ? word_has_arrived : NULL,
        .land = wait ? check_word : write_word,
        .word = {address, value, bytes, flags},
    };
    return stream_submit(stream, &work);
}

#define WORD_ENTRIES(name, version, type, wait)                                    \
    ENTRY_PTSZ(name, , version, INIT,                                              \
               (CUstream stream, CUdeviceptr address, type value, unsigned flags), \
               submit_word(stream, address, value, sizeof value, flags, wait));    \
    ENTRY_PTSZ(name, _v2, 11070, INIT,                                             \
               (CUstream stream, CUdeviceptr address, type value, unsigned flags), \
               submit_word(stream, address, value, sizeof value, flags, wait))

WORD_ENTRIES(StreamWaitValue32, 8000, cuuint32_t, true);
WORD_ENTRIES(StreamWaitValue64, 9000, cuuint64_t, true);
WORD_ENTRIES(StreamWriteValue32, 8000, cuuint32_t, false);
WORD_ENTRIES(StreamWriteValue64, 9000, cuuint64_t, false);
