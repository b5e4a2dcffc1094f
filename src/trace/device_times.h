/* Joins the device's records of transfers to the calls that made them. Records come late, in any
 * order, or never, so the tables have fixed sizes and forget their oldest entries. What is
 * forgotten stays untimed. Everything here needs the ledger's lock. */
#ifndef GM_TRACE_DEVICE_TIMES_H
#define GM_TRACE_DEVICE_TIMES_H

#include "trace/copies.h"

enum {
    GM_REMEMBERED_CALLS = 1 << 16
};

/* False if there is no memory. Until it succeeds, and after gm_times_discard, records are ignored
 * and no ticket may be issued. */
bool gm_times_prepare(void);

/* Before a call. Returns its ticket, never 0. */
uint64_t gm_times_expect(const struct gm_copy_part *parts, unsigned count);
/* After it has failed, for each part; their tickets are consecutive. False if the part has a time
 * already. */
bool gm_times_cancel(uint64_t ticket);

void gm_times_take(const struct gm_activity *records, size_t count);

/* Whether records are still due for calls made since the last gm_times_give_up. Late ones count
 * even so. */
bool gm_times_are_due(void);
void gm_times_give_up(void);

/* Takes every device time back out of the sites. */
void gm_times_discard(void);

void gm_times_after_fork(void);

#endif
