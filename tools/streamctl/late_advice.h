/* What to tell a designer about a late use. */
#ifndef STREAMD_STREAMCTL_LATE_ADVICE_H
#define STREAMD_STREAMCTL_LATE_ADVICE_H

#include "daemon/stats/queries.h"

/* A sentence or two on what the cause means. */
const char *late_explanation(late_cause_t cause);

/* The change that would fix it: where there is one, a command to paste. The caller frees it. */
char *late_fix(const late_total_t *entry);

#endif
