/* libdw and the demangler need hundreds of kilobytes of stack, which the program's thread or
 * coroutine may not have. */
#ifndef GM_REPORT_SYMBOLS_THREAD_H
#define GM_REPORT_SYMBOLS_THREAD_H

#include <stdbool.h>

/* Runs `job` here if there is room, or else on a short-lived thread, and waits for it. False if it
 * could not be run. */
bool gm_run_with_large_stack(void *(*job)(void *), void *argument);

#endif
