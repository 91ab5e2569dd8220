/* One reading of whichever of the daemon's databases can be read. Each is open only for the call,
 * so reading holds no memory in between. Any thread; it may wait for the disk. */
#ifndef STREAMD_STATS_SNAPSHOT_H
#define STREAMD_STATS_SNAPSHOT_H

#include "daemon/stats/overrides.h"

typedef struct snapshot_source {
    const char *path; /* NULL for none */
    uint64_t stamp;   /* of the file, before it was read */
    store_trouble_t trouble;
    failure_t why; /* it was left out, if there is trouble */
} snapshot_source_t;

typedef struct snapshot {
    snapshot_source_t unsaved;
    snapshot_source_t local;
    snapshot_source_t shipped;
    const atomic_bool *cancel;
} snapshot_t;

/* These fail only if memory runs out: a database that cannot be read is left out. */
profile_t *snapshot_profile(snapshot_t *snapshot, uint64_t context);
bool snapshot_overrides(snapshot_t *snapshot, rule_list_t *list);

#endif
