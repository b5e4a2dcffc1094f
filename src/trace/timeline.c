#include "trace/timeline.h"

#include "trace/ledger.h"

#include <string.h>

enum {
    FIRST_INTERVAL_NS = 20000
};

/* Keeps the last sample of each interval. */
static void thin(struct gm_timeline *timeline)
{
    timeline->interval_ns *= 2;
    unsigned kept = 0;
    for (unsigned i = 0; i < timeline->count; i++) {
        struct gm_sample sample = timeline->samples[i];
        if (kept > 0 && timeline->samples[kept - 1].time_ns / timeline->interval_ns ==
                            sample.time_ns / timeline->interval_ns) {
            kept--;
            sample.high = GM_MAX(sample.high, timeline->samples[kept].high);
        }
        for (int d = 0; d < gm_ledger.device_count; d++)
            gm_ledger.devices[d].samples[kept] = gm_ledger.devices[d].samples[i];
        timeline->samples[kept++] = sample;
    }
    timeline->count = kept;
}

void gm_timeline_sample(void)
{
    struct gm_timeline *timeline = &gm_ledger.timeline;
    if (!timeline->interval_ns)
        timeline->interval_ns = FIRST_INTERVAL_NS;
    while (timeline->count == GM_SAMPLES)
        thin(timeline);

    for (int d = 0; d < gm_ledger.device_count; d++) {
        struct gm_device *device = &gm_ledger.devices[d];
        if (device->cached_bytes)
            device->samples[timeline->count] = (struct gm_device_sample){
                device->live_bytes, *device->cached_bytes, device->other_bytes};
    }
    struct gm_sample *sample = &timeline->samples[timeline->count++];
    *sample = (struct gm_sample){.time_ns = gm_ledger.now,
                                 .high = gm_ledger.high_bytes,
                                 .pinned = gm_ledger.host_bytes,
                                 .resident = gm_ledger.resident_bytes};
    memcpy(sample->by_class, gm_ledger.class_bytes, sizeof sample->by_class);
    gm_ledger.high_bytes = gm_ledger.live_bytes;
}
