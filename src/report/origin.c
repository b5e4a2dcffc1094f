#include "report/origin.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

/* The runtime's own frames are few, and a program's wrapper further out may have a like name. */
enum {
    RUNTIME_DEPTH = 8
};

static bool starts_with_any(const char *text, const char *const *beginnings)
{
    for (; text && *beginnings; beginnings++) {
        if (strncmp(text, *beginnings, strlen(*beginnings)) == 0)
            return true;
    }
    return false;
}

static bool contains_any(const char *text, const char *const *parts)
{
    for (; text && *parts; parts++) {
        if (strstr(text, *parts))
            return true;
    }
    return false;
}

/* The depth of the runtime's entry point, or -1. It is a C function with no source file. */
static int find_runtime_entry(const struct gm_stack *stack, enum gm_detail detail,
                              const char **name)
{
    static const char *const entries[] = {"cudaMalloc", "cudaHost",   "cudaFree",      "cudaMemcpy",
                                          "cudaStream", "cudaEvent",  "cudaGraph",     "cudaIpc",
                                          "cudaCreate", "cudaLaunch", "cudaSetDevice", NULL};
    for (int depth = 0; depth < stack->depth && depth < RUNTIME_DEPTH; depth++) {
        const struct gm_symbol *symbols;
        size_t count = gm_symbols_describe(stack->frames[depth], detail, &symbols);
        const struct gm_symbol *outer = &symbols[count - 1];
        if (outer->file)
            break;
        if (starts_with_any(outer->function, entries) && !strpbrk(outer->function, "(.")) {
            *name = outer->function;
            return depth;
        }
    }
    return -1;
}

const char *gm_api_name(const char *recorded, const struct gm_stack *stack, enum gm_detail detail)
{
    if (recorded[0] == 'c' && strncmp(recorded, "cuda", 4) != 0)
        find_runtime_entry(stack, detail, &recorded);
    return recorded;
}

static bool is_library_code(const struct gm_frame *frame, const struct gm_symbol *symbol)
{
    static const char *const functions[] = {
        "thrust::", "cub::", "std::", "cuda::", "cudaError ", "__cudart", "libcudart", NULL};
    static const char *const places[] = {
        "/libcuda.",    "/libcudart",    "/libcublas", "/libcudnn", "/libcufft",     "/libcusolver",
        "/libcusparse", "/libcurand",    "/libnccl",   "/libffi",   "/_ctypes",      "/libpython",
        "-packages/",   "/usr/include/", "/thrust/",   "/cub/",     "/cuda_runtime", NULL};
    return starts_with_any(symbol->function, functions) || contains_any(symbol->file, places) ||
           (frame->module && contains_any(frame->module->path, places));
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static struct gm_origin_text describe(const struct gm_frame *frame, const struct gm_symbol *symbol)
{
    struct gm_origin_text origin;
    const char *function = symbol->function ? symbol->function : "?";
    if (symbol->file)
        snprintf(origin.text, sizeof origin.text, "%.120s (%.200s:%u)", function,
                 last_part(symbol->file), symbol->line);
    else
        snprintf(origin.text, sizeof origin.text, "%.120s (%.200s+0x%zx)", function,
                 frame->module ? last_part(frame->module->path) : "", (size_t)frame->offset);
    return origin;
}

struct gm_origin_text gm_describe_origin(const struct gm_stack *stack, enum gm_detail detail)
{
    const char *unused;
    struct gm_origin_text origin = {"(no stack)"};
    int first = find_runtime_entry(stack, detail, &unused) + 1;
    for (int depth = first; depth < stack->depth; depth++) {
        const struct gm_frame *frame = stack->frames[depth];
        const struct gm_symbol *symbols;
        size_t count = gm_symbols_describe(frame, detail, &symbols);
        if (depth == first)
            origin = describe(frame, symbols);
        for (size_t i = 0; i < count; i++) {
            if (!is_library_code(frame, &symbols[i]))
                return describe(frame, &symbols[i]);
        }
    }
    return origin;
}
