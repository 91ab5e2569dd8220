/* Adds runs to a store, and takes things out again. */
#ifndef STREAMD_STATS_RUNS_H
#define STREAMD_STATS_RUNS_H

#include "daemon/stats/batch.h"
#include "daemon/stats/store.h"

/* Adds a batch to its run, which is created if need be. If that run has meanwhile been forgotten or
 * rolled up, the rest of it goes on under another ID. */
bool runs_add(store_t *store, const batch_t *batch, failure_t *failure);

/* Adds all that `source` holds in the same way, as more of the same runs. */
bool runs_add_store(store_t *store, store_t *source, failure_t *failure);

/* Calls `visit` with each run or roll-up, oldest first and a context at a time. The batch has one
 * stay, and an asset for each usage at the same index; `next_names` does the same for transitions.
 */
typedef void runs_visit_fn(void *user, const batch_t *batch, char *const *next_names);
bool runs_each(store_t *store, runs_visit_fn *visit, void *user, failure_t *failure);

typedef enum import_outcome {
    IMPORT_ADDED,
    IMPORT_KNOWN,
    IMPORT_FORGOTTEN
} import_outcome_t;

/* Adds a whole run, unless its ID is known. `source` names the file that it came from. A
 * `copy` gives way to the original when the two meet in a merge. */
bool runs_import(store_t *store, const batch_t *run, const char *source, bool copy,
                 import_outcome_t *outcome, failure_t *failure);

typedef enum forget_what {
    FORGET_ASSET,
    FORGET_CONTEXT,
    FORGET_RUN
} forget_what_t;

/* `found` says whether there was anything to forget. A run inside a roll-up is refused. */
bool runs_forget(store_t *store, forget_what_t what, uint64_t id, bool *found, failure_t *failure);

/* How people and spreadsheets see a run's ID: 'r' and 16 hexadecimal digits. */
typedef struct run_label {
    char text[18];
} run_label_t;

run_label_t run_label(uint64_t run);
bool run_label_parse(const char *text, uint64_t *run);

#endif
