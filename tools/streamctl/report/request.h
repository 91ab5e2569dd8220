/* What a report is asked to show. */
#ifndef STREAMD_REPORT_REQUEST_H
#define STREAMD_REPORT_REQUEST_H

#include "tools/streamctl/tuning/late_advice.h"

typedef struct report_request {
    const scenario_t *scenario; /* open */
    const late_advice_t *advice;
    const char *title;     /* may be NULL */
    bool assumes_budget;   /* neither a daemon nor the user has given one */
    const char **contexts; /* whose pre-cache lists must be there */
    size_t context_count;
    bool has_list_count; /* which then replaces the limits on entries and time */
    size_t list_count;
} report_request_t;

#endif
