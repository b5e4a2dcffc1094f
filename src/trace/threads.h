/* Numbers for the program's threads, so that the report can tell which blocks outlived theirs. */
#ifndef GM_TRACE_THREADS_H
#define GM_TRACE_THREADS_H

#include <stdbool.h>
#include <stdint.h>

/* Gives the calling thread a number above 0, good until it ends. Call once, with no lock held. */
uint32_t gm_threads_join(void);

/* Needs the ledger's lock. */
bool gm_thread_has_ended(uint32_t number);

void gm_threads_after_fork(void);

#endif
