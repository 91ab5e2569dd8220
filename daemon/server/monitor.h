/* The replies behind `streamctl top` and `export --chrome`. Each is of a bounded size, whatever the
 * heap holds. Times are in microseconds since the daemon started. */
#ifndef STREAMD_SERVER_MONITOR_H
#define STREAMD_SERVER_MONITOR_H

#include "daemon/server/status.h"

/* What is going on now. The request may give the `cells` of the map, and the `rows` of each list.
 */
json_t *monitor_snapshot(const status_sources_t *from, const json_t *request);

/* A page of each of the journal's rings, from the number that the request gives under its name. */
json_t *monitor_journal(const status_sources_t *from, const json_t *request);

#endif
