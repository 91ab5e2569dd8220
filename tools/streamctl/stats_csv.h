/* Statistics as one CSV table, with a row for each run, context and asset. A row without an asset
 * counts the visits that `next_context` followed, or stands for a context in which nothing was
 * used. docs/statistics.md describes the columns. */
#ifndef STREAMD_STREAMCTL_STATS_CSV_H
#define STREAMD_STREAMCTL_STATS_CSV_H

#include "daemon/sheets/sheet.h"
#include "daemon/stats/batch.h"
#include "daemon/stats/store.h"

#include <stdio.h>

#define STATS_CSV_MAX_ROWS 5000000

/* Stands in for a context_played_s that a file leaves out, for each visit. */
#define STATS_CSV_VISIT_S 300

enum {
    CSV_RUN,
    CSV_STARTED,
    CSV_CONTEXT,
    CSV_ASSET,
    CSV_NEXT,
    CSV_KIND,
    CSV_LATENCY,
    CSV_LATENCY_MS, /* the first of the columns that hold only numbers */
    CSV_USES,
    CSV_VISITS,
    CSV_FIRST_USE,
    CSV_LATE,
    CSV_MIN = CSV_LATE + LATE_CAUSE_COUNT,
    CSV_MAX = CSV_MIN + 3,
    CSV_BYTES = CSV_MAX + 3,
    CSV_BYTE_RATE,
    CSV_CONTEXT_RUNS,
    CSV_CONTEXT_VISITS,
    CSV_CONTEXT_PLAYED,
    CSV_LAST_USE,
    CSV_LAST_VISIT,
    CSV_USE_WEIGHT,
    CSV_VISIT_WEIGHT,
    CSV_OWN_SHARE,
    CSV_CONTEXT_TIME_WEIGHT,
    CSV_CONTEXT_VISIT_WEIGHT,
    CSV_CONTEXT_OWN_SHARE,
    CSV_COLUMN_COUNT
};

extern const sheet_column_t stats_csv_columns[CSV_COLUMN_COUNT];

/* With `escape`, names are made safe for a terminal, and no longer read back exactly. */
bool stats_csv_write(store_t *store, FILE *file, bool escape, failure_t *failure);

/* Calls `take` with each run, whose rows it then owns, once the whole sheet has been found good. A
 * run keeps an exported ID; otherwise its ID comes from its contents. Closes the sheet. */
bool stats_csv_read(sheet_t *sheet, void (*take)(void *user, batch_t run), void *user,
                    failure_t *failure);

#endif
