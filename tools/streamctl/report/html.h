/* Puts the report together from the embedded files of page/, and saves it. */
#ifndef STREAMD_REPORT_HTML_H
#define STREAMD_REPORT_HTML_H

#include "base/message.h"

#include <stddef.h>

/* False if `path` holds something other than a web page, such as the database. */
bool html_may_replace(const char *path, failure_t *failure);

/* `data` is from report_data. `bytes` gets the page's size. */
bool html_write(const char *path, const char *data, size_t *bytes, failure_t *failure);

#endif
