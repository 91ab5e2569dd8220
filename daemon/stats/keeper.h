/* Writes to the daemon's database, and to memory for as long as that cannot be done. For one
 * thread, which may wait for the disk. */
#ifndef STREAMD_STATS_KEEPER_H
#define STREAMD_STATS_KEEPER_H

#include "daemon/stats/overrides.h"
#include "daemon/stats/runs.h"

/* Plain data, for other threads to take a copy of. */
typedef struct keeper_state {
    store_trouble_t trouble;
    failure_t why;
    char unsaved[48]; /* the name of the database in memory; empty if there is none */
} keeper_state_t;

/* Start from a zeroed keeper with the first two fields set, and call keeper_connect. */
typedef struct keeper {
    const char *path; /* NULL to keep everything in memory */
    int lock_wait_ms;
    keeper_state_t state;
    store_t *file; /* NULL while there is trouble */
    store_t *memory;
    unsigned memories_made;
    uint64_t last_run;
} keeper_t;

/* Opens the file if it is not open, and moves into it what is in memory. A file that was found
 * unusable is left alone until it is gone. */
void keeper_connect(keeper_t *keeper);

/* Stops writing to a file that a reader found damaged. */
void keeper_distrust(keeper_t *keeper, const failure_t *why);

void keeper_add(keeper_t *keeper, const batch_t *batch);

/* These fail if the change was refused, or is not in the file. A rule that sets nothing clears. */
bool keeper_override(keeper_t *keeper, const rule_t *rule, failure_t *failure);
bool keeper_forget(keeper_t *keeper, forget_what_t what, uint64_t id, failure_t *failure);

/* Whether all that was added is in the file. */
bool keeper_saved(const keeper_t *keeper, failure_t *failure);

void keeper_close(keeper_t *keeper);

#endif
