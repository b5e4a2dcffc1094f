/* The library's one thread: snapshots, resident memory and the idle timer. It calls the driver
 * only for GPUMEM_IDLE_TIMER, and never the loader. */
#ifndef GM_CORE_BACKGROUND_H
#define GM_CORE_BACKGROUND_H

/* Starts it if any option needs it. */
void gm_background_start(void);

/* Brings the ledger's figure for resident memory up to date. */
void gm_sample_resident_memory(void);

#endif
