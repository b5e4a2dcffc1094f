/* Preloaded, this fails the FAIL_ALLOCATION-th host allocation that the shim makes. With a "+"
 * after the number it fails every later one too. */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *old, size_t bytes);

static pid_t first_process;

__attribute__((constructor)) static void note_process(void)
{
    first_process = getpid();
}

static bool must_fail(void *caller)
{
    static atomic_ulong count;
    const char *setting = getenv("FAIL_ALLOCATION");
    Dl_info place;
    if (!setting || (first_process && getpid() != first_process) || !dladdr(caller, &place) ||
        !strstr(place.dli_fname, "/libgpumem"))
        return false;
    char *rest;
    unsigned long nth = strtoul(setting, &rest, 10), number = ++count;
    if (number == nth)
        fprintf(stderr, "heap: failing at %s+%#tx\n", place.dli_fname,
                (char *)caller - (char *)place.dli_fbase - 1);
    if (number < nth || (number > nth && *rest != '+'))
        return false;
    errno = ENOMEM;
    return true;
}

#define UNLESS_FAILING(allocation) (must_fail(__builtin_return_address(0)) ? NULL : (allocation))

void *malloc(size_t size)
{
    return UNLESS_FAILING(__libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
    return UNLESS_FAILING(__libc_calloc(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
    return UNLESS_FAILING(__libc_realloc(ptr, size));
}

char *strdup(const char *s)
{
    size_t bytes = strlen(s) + 1;
    char *copy = UNLESS_FAILING(__libc_malloc(bytes));
    return copy ? memcpy(copy, s, bytes) : NULL;
}
