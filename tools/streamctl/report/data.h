/* Gathers all that the report shows, from one snapshot of the statistics. page/data.js describes
 * the result, which is private to the page that carries it. */
#ifndef STREAMD_REPORT_DATA_H
#define STREAMD_REPORT_DATA_H

#include "tools/streamctl/report/request.h"

/* JSON that is safe inside a <script> element, which the caller frees; NULL on failure. */
char *report_data(const report_request_t *request, failure_t *failure);

#endif
