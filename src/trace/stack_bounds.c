#include "trace/stack_bounds.h"

#include "base/compiler.h"

#include <errno.h>
#include <pthread.h>

struct gm_stack_bounds gm_stack_bounds(void)
{
    static GM_THREAD_LOCAL void *lowest;
    static GM_THREAD_LOCAL size_t size;
    if (!size) {
        int saved = errno;
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            pthread_attr_getstack(&attributes, &lowest, &size);
            pthread_attr_destroy(&attributes);
        }
        errno = saved;
    }
    uintptr_t start = (uintptr_t)lowest, here = (uintptr_t)__builtin_frame_address(0);
    if (here - start >= size)
        return (struct gm_stack_bounds){here, here, here};
    return (struct gm_stack_bounds){start, here, start + size};
}
