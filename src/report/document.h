/* The report's JSON, as gpumem-report(5) describes it. */
#ifndef GM_REPORT_DOCUMENT_H
#define GM_REPORT_DOCUMENT_H

#include "report/frames.h"
#include "report/view.h"

/* Returns 0 or an errno value. */
int gm_write_document(int fd, const struct gm_view *view);

/* The parts that have stacks: "sites", "objects", "copies" and "failures". */
void gm_write_listings(struct gm_json *json, struct gm_frame_table *frames,
                       const struct gm_view *view);

/* The fields alone, into an open object. */
void gm_write_usage(struct gm_json *json, const struct gm_usage *usage);

#endif
