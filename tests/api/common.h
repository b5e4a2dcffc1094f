/* Shorthand for the C API's test programs. */
#ifndef TESTS_API_COMMON_H
#define TESTS_API_COMMON_H

#include "expect.h"

#include <gpumem.h>

#define REQUEST(bytes, on, ...)                               \
    (&(gpumem_request){.struct_size = sizeof(gpumem_request), \
                       .size = (bytes),                       \
                       .device = (on),                        \
                       .kinds = {__VA_ARGS__}})
#define SIZED(type, ...) ((type){.struct_size = sizeof(type), __VA_ARGS__})
#define OPTIONS(...) (&SIZED(gpumem_copy_options, __VA_ARGS__))
#define ALLOCATE(...) allocate(REQUEST(__VA_ARGS__))

static inline void expect_text(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    fprintf(stderr, "%s:%d: no \"%s\" in \"%s\"\n", file, line, part, text);
    _Exit(1);
}

#define EXPECT_IN(text, part) expect_text(text, part, __FILE__, __LINE__)
#define FAILS(call, error, part) \
    (EXPECT_EQ(call, GPUMEM_ERROR_##error), EXPECT_IN(gpumem_last_error(), part))

static inline gpumem_buffer *allocate(const gpumem_request *request)
{
    gpumem_buffer *buffer;
    if (gpumem_allocate(request, &buffer) != GPUMEM_OK) {
        fprintf(stderr, "%s\n", gpumem_last_error());
        _Exit(1);
    }
    return buffer;
}

static inline gpumem_span span(const gpumem_buffer *buffer)
{
    return gpumem_buffer_span(buffer);
}

static inline uintptr_t address(const gpumem_buffer *buffer)
{
    return (uintptr_t)span(buffer).pointer;
}

static inline gpumem_span on_host(void *pointer, size_t size)
{
    return (gpumem_span){pointer, size, GPUMEM_MEMORY_HOST, GPUMEM_NO_DEVICE};
}

/* The simulator's device memory can be read in place. */
static inline bool is_all(gpumem_span bytes, unsigned char value)
{
    for (size_t at = 0; at < bytes.size; at++) {
        if (((const unsigned char *)bytes.pointer)[at] != value)
            return false;
    }
    return true;
}

static inline gpumem_statistics statistics(gpumem_class usage)
{
    gpumem_statistics read = SIZED(gpumem_statistics);
    OK(gpumem_read_statistics(usage, &read));
    return read;
}

#endif
