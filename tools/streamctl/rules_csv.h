/* A database's overrides as a CSV table, oldest first: glob, latency, resident and store. */
#ifndef STREAMD_STREAMCTL_RULES_CSV_H
#define STREAMD_STREAMCTL_RULES_CSV_H

#include "daemon/sheets/sheet.h"
#include "daemon/stats/overrides.h"

#include <stdio.h>

/* With `escape`, globs are made safe for a terminal, and no longer read back exactly. */
bool rules_csv_write(store_t *store, FILE *file, bool escape, failure_t *failure);

/* Appends to the list, which the caller clears in any case. Closes the sheet. */
bool rules_csv_read(sheet_t *sheet, rule_list_t *list, failure_t *failure);

#endif
