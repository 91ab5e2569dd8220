/* How the result of running a trace is printed. */
#ifndef STREAMD_STREAMCTL_SCORE_H
#define STREAMD_STREAMCTL_SCORE_H

#include "tools/streamctl/table.h"
#include "tools/trace/score.h"

#include <jansson.h>

/* The caller may add keys, or rows of a label and a value, and then prints the result. */
json_t *score_json(const score_t *score);
table_t *score_table(const score_t *score);

#endif
