/* Gathers all that the report shows, from one snapshot of the statistics. page/data.js describes
 * the result, which is private to the page that carries it. */
#ifndef STREAMD_REPORT_DATA_H
#define STREAMD_REPORT_DATA_H

#include "tools/streamctl/scenario.h"

typedef struct report_request {
    const scenario_t *scenario; /* open */
    const char *title;          /* may be NULL */
    bool assumes_budget;        /* neither a daemon nor the user has given one */
    const char **contexts;      /* whose pre-cache lists must be there */
    size_t context_count;
} report_request_t;

/* JSON that is safe inside a <script> element, which the caller frees; NULL on failure. */
char *report_data(const report_request_t *request, failure_t *failure);

#endif
