/* Finds traces for a tester: those that are named, or those that `streamd --record` wrote. */
#ifndef STREAMD_STREAMCTL_TUNING_RECORDINGS_H
#define STREAMD_STREAMCTL_TUNING_RECORDINGS_H

#include "tools/streamctl/tuning/tester.h"

/* It owns the paths. */
typedef struct recordings {
    char **paths;
    size_t count, capacity;
} recordings_t;

/* Takes over the path. */
void recordings_add(recordings_t *recordings, char *path);

/* Adds each trace in order. A folder stands for the recordings in it, newest first. */
bool recordings_add_named(tester_t *tester, char *const *paths, size_t count, failure_t *failure);

/* Fills a zeroed list with the recording of `run`, or for zero the newest, and a few more to check
 * on. All are of runs that the store keeps apart. It stays empty if the first is not there. */
void recordings_of_run(recordings_t *found, const char *folder, store_t *store, uint64_t run);
void recordings_clear(recordings_t *recordings);

#endif
