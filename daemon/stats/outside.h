/* Each run's peak of outside memory in a database. The table is made with its first row and needs
 * no new format version, so version 1.0 passes over it. Every call needs a transaction. */
#ifndef STREAMD_STATS_OUTSIDE_H
#define STREAMD_STATS_OUTSIDE_H

#include "daemon/stats/sql.h"
#include "schema/outside.h"

/* Keeps whichever has the higher total: `peak`, or what the run has already. */
void outside_save(store_t *store, uint64_t run, const outside_memory_t *peak);

/* The same for each of the source's runs. */
void outside_merge(store_t *store, store_t *source);

/* Of the latest run that reported any and is not forgotten; all zero if there is none. */
outside_memory_t outside_latest(store_t *store);

#endif
