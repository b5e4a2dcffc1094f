/* A preloaded malloc that finds the next one as such wrappers do, and announces one odd size. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#if SECOND
static const char name[] = "second ";
#else
static const char name[] = "first ";
#endif

void *malloc(size_t bytes)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    if (next == malloc || (bytes == 12345 && write(STDOUT_FILENO, name, sizeof name - 1) < 0))
        abort();
    return next(bytes);
}
