#include "report/symbols_thread.h"

#include "base/compiler.h"
#include "trace/stack_bounds.h"

#include <pthread.h>
#include <signal.h>

#define ROOM_NEEDED GM_MIB
/* The program's thread-local variables come out of this too. */
#define THREAD_STACK (8 * GM_MIB)

bool gm_run_with_large_stack(void *(*job)(void *), void *argument)
{
    struct gm_stack_bounds stack = gm_stack_bounds();
    if (stack.here - stack.start >= ROOM_NEEDED) {
        job(argument);
        return true;
    }
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, job, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_attr_destroy(&attributes);
    return started && pthread_join(thread, NULL) == 0;
}
