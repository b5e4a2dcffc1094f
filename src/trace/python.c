#include "trace/python.h"

#include "base/lock.h"
#include "base/log.h"
#include "trace/module_image.h"
#include "trace/python_code.h"
#include "trace/stack_bounds.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Byte offsets in 64-bit builds, from each version's headers. */
struct layout {
    unsigned minor;
    /* PyThreadState. Up to 3.12, each call of the evaluator has a CFrame on the native stack. */
    uint16_t thread_frame, thread_cframe;
    uint16_t cframe_frame, cframe_previous;
    /* The interpreter's frame. `owner` is 0 in 3.10. */
    uint16_t previous, code, instruction, owner, is_entry;
    struct gm_code_layout code_object;
};

/* clang-format off */
static const struct layout layouts[] = {
    {10, 24, 48, 0,  8, 24, 32, 96,  0,  0, {104, 112, 40, 120,   0,   0, 48, 72}},
    {11,  0, 56, 8, 16, 48, 32, 56, 69, 68, {112, 120, 72, 136, 184, 168, 48, 72}},
    {12,  0, 56, 0,  0,  8,  0, 56, 70,  0, {112, 120, 68, 136, 192, 176, 40, 56}},
    {13, 72,  0, 0,  0,  8,  0, 56, 70,  0, {112, 120, 68, 136, 200, 184, 40, 56}},
    {14, 72,  0, 0,  0,  8,  0, 56, 74,  0, {112, 120, 68, 136, 208, 192, 40, 56}},
};
/* clang-format on */

enum {
    OBJECT_TYPE = 8,
    TYPE_NAME = 24,
    POINTER_TAGS = 3,
    OWNED_BY_GENERATOR = 1,
    OWNED_BY_EVALUATOR = 3, /* and above: a marker on the native stack, from 3.12 */
    FRAME_HEADER = 80,

    SMALLEST_PAGE = 4096,
    MOST_STEPS = 4 * GM_MOST_PYTHON_FRAMES,
};

struct gm_python {
    const struct layout *layout;
    int (*is_initialized)(void);
    int (*is_finalizing)(void);
    int (*holds_gil)(void);
    const void *(*thread_state)(void);
    const struct gm_python *earlier; /* a reader may still hold it */
};

const struct gm_python *_Atomic gm_python;
static const struct gm_python *latest;
static uint64_t changes_seen;
static struct gm_lock lock;
static GM_THREAD_LOCAL pid_t thread_id;
static GM_THREAD_LOCAL bool is_main_thread;

struct sighting {
    struct gm_python python;
    const unsigned long *version;
    bool is_3_10, free_threaded, traces_references;
};

static int sight(struct dl_phdr_info *image, size_t size, void *argument)
{
    (void)size;
    struct sighting *seen = argument;
    struct gm_python *python = &seen->python;
    python->thread_state = gm_image_export(image, "PyGILState_GetThisThreadState");
    if (!python->thread_state)
        return 0;
    python->is_initialized = gm_image_export(image, "Py_IsInitialized");
    python->holds_gil = gm_image_export(image, "PyGILState_Check");
    python->is_finalizing = gm_image_export(image, "Py_IsFinalizing");
    if (!python->is_finalizing)
        python->is_finalizing = gm_image_export(image, "_Py_IsFinalizing");
    seen->version = gm_image_export(image, "Py_Version");
    seen->free_threaded = gm_image_export(image, "_Py_MergeZeroLocalRefcount");
    seen->traces_references = gm_image_export(image, "_Py_ForgetReference");
    /* Py_Version came with 3.11 and PyIter_Send with 3.10. The library may still be loading, so
     * Py_GetVersion cannot be called. */
    seen->is_3_10 = !seen->version && gm_image_export(image, "PyIter_Send");
    return 1;
}

static const struct layout *layout_for(const struct sighting *seen)
{
    enum {
        RELEASE_CANDIDATE = 0xc0
    };
    unsigned long version = seen->version ? *seen->version : seen->is_3_10 ? 0x030a00f0 : 0;
    /* These builds have larger object headers. */
    bool other_layout = seen->free_threaded || (seen->traces_references && version < 0x030d0000);
    if (other_layout || (version & 0xf0) < RELEASE_CANDIDATE || !seen->python.is_initialized ||
        !seen->python.is_finalizing || !seen->python.holds_gil)
        return NULL;
    for (size_t i = 0; i < GM_COUNT(layouts); i++) {
        if (version >> 16 == (3U << 8 | layouts[i].minor))
            return &layouts[i];
    }
    return NULL;
}

void gm_python_look(uint64_t changes)
{
    struct sighting seen = {0};
    if (dl_iterate_phdr(sight, &seen))
        seen.python.layout = layout_for(&seen);
    gm_lock(&lock);
    if (changes > changes_seen) {
        changes_seen = changes;
        if (!seen.python.layout) {
            gm_python = NULL;
        } else if (!gm_python || gm_python->thread_state != seen.python.thread_state) {
            struct gm_python *copy = malloc(sizeof *copy);
            if (copy) {
                *copy = seen.python;
                copy->earlier = latest;
                latest = copy;
            } else {
                gm_note_no_memory();
            }
            gm_python = copy;
        }
    }
    gm_unlock(&lock);
}

/* From 3.11, finalisation unmaps the frames of daemon threads, even of one that is in a native
 * call. A thread that this could happen to reads copies made by the kernel. */
struct reader {
    const struct gm_python *python;
    bool copies;
    struct gm_stack_bounds native_stack; /* which nothing frees under us */
    uintptr_t start, end;                /* of what the window shows */
    char window[SMALLEST_PAGE + FRAME_HEADER];
};

static void start_reading(struct reader *reader, const struct gm_python *python)
{
    if (!thread_id) {
        thread_id = (pid_t)syscall(SYS_gettid);
        is_main_thread = thread_id == getpid();
    }
    reader->python = python;
    reader->copies = !is_main_thread && python->layout->owner && !python->holds_gil();
    reader->start = reader->end = 0;
    if (reader->copies)
        reader->native_stack = gm_stack_bounds();
}

static bool fill_window(struct reader *reader, uintptr_t frame)
{
    /* Callers' frames lie just below. */
    reader->end = frame + FRAME_HEADER;
    reader->start = frame & -(uintptr_t)SMALLEST_PAGE;
    struct iovec to = {reader->window, reader->end - reader->start};
    struct iovec from = {(void *)reader->start, to.iov_len};
    int saved = errno;
    long copied = syscall(SYS_process_vm_readv, thread_id, &to, 1, &from, 1, 0);
    /* Where the call is forbidden, the check for finalisation is all there is. */
    reader->copies = copied >= 0 || (errno != EPERM && errno != ENOSYS);
    errno = saved;
    return (copied == (long)to.iov_len || !reader->copies) && !reader->python->is_finalizing();
}

static const char *view_frame(struct reader *reader, uintptr_t frame)
{
    if (!reader->copies || (frame >= reader->native_stack.here && frame < reader->native_stack.end))
        return (const char *)frame;
    if ((frame < reader->start || frame + FRAME_HEADER > reader->end) &&
        !fill_window(reader, frame))
        return NULL;
    return reader->copies ? reader->window + (frame - reader->start) : (const char *)frame;
}

static bool is_code(const void *object)
{
    const void *type = object ? (const void *)gm_word_at(object, OBJECT_TYPE) : NULL;
    return type && strcmp((const char *)gm_word_at(type, TYPE_NAME), "code") == 0;
}

/* Adds the frame, unless a traceback would leave it out. False when no more can be added. */
static bool add_call(const struct layout *layout, const char *frame, uintptr_t anchor,
                     struct gm_python_stack *stack)
{
    const struct gm_code_layout *fields = &layout->code_object;
    const char *code = (const char *)(gm_word_at(frame, layout->code) & ~(uintptr_t)POINTER_TAGS);
    if (!is_code(code))
        return true;
    int32_t instruction;
    if (layout->owner) {
        uintptr_t first = (uintptr_t)code + fields->instructions;
        instruction = (int32_t)(gm_word_at(frame, layout->instruction) - first) / 2;
        if (frame[layout->owner] != OWNED_BY_GENERATOR &&
            instruction < gm_int_at(code, fields->first_traceable))
            return true;
    } else {
        instruction = gm_int_at(frame, layout->instruction);
    }
    const struct gm_frame *known =
        stack->depth < GM_MOST_PYTHON_FRAMES ? gm_python_frame(fields, code, instruction) : NULL;
    if (known)
        stack->calls[stack->depth++] = (struct gm_python_call){known, anchor};
    return known != NULL;
}

static void follow_frames(struct reader *reader, uintptr_t address, const void *cframe,
                          struct gm_python_stack *stack)
{
    const struct layout *layout = reader->python->layout;
    size_t unanchored = 0;
    for (int step = 0; address && step < MOST_STEPS; step++) {
        const char *frame = view_frame(reader, address);
        if (!frame) {
            stack->depth = 0;
            return;
        }
        if (layout->owner && frame[layout->owner] >= OWNED_BY_EVALUATOR) {
            while (unanchored < stack->depth)
                stack->calls[unanchored++].anchor = address;
        } else if (!add_call(layout, frame, cframe ? (uintptr_t)cframe : UINTPTR_MAX, stack)) {
            break;
        }
        if (cframe && (!layout->is_entry || frame[layout->is_entry]))
            cframe = reader->python->is_finalizing()
                         ? NULL
                         : (const void *)gm_word_at(cframe, layout->cframe_previous);
        address = gm_word_at(frame, layout->previous);
    }
    stack->cut = address != 0;
}

void gm_python_read(const struct gm_python *python, struct gm_python_stack *stack)
{
    stack->depth = 0;
    stack->cut = false;
    if (!python->is_initialized() || python->is_finalizing())
        return;
    const void *thread = python->thread_state();
    if (!thread)
        return;
    const struct layout *layout = python->layout;
    const void *cframe =
        layout->thread_cframe ? (const void *)gm_word_at(thread, layout->thread_cframe) : NULL;
    uintptr_t frame = layout->thread_frame ? gm_word_at(thread, layout->thread_frame) : 0;
    /* What was just read came from freed memory if finalisation has begun since. */
    if (python->is_finalizing())
        return;
    if (!layout->thread_frame && cframe)
        frame = gm_word_at(cframe, layout->cframe_frame);

    struct reader reader;
    start_reading(&reader, python);
    follow_frames(&reader, frame, layout->cframe_previous ? cframe : NULL, stack);
}

void gm_python_after_fork(void)
{
    lock.state = GM_UNLOCKED;
    thread_id = 0;
    gm_python_code_after_fork();
}
