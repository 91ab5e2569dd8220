/* A trace file in memory: what one run of a game did, in order of time. docs/traces.md has the
 * format. A trace never changes once it is read, so any number of threads may share it. */
#ifndef STREAMD_TRACE_TRACE_H
#define STREAMD_TRACE_TRACE_H

#include "daemon/core/types/vocabulary.h"
#include "daemon/sheets/sheet.h"
#include "schema/trace.h"

#define TRACE_MAX_NAMES 1000000 /* of assets, and of contexts */
#define TRACE_MAX_MS 1e10       /* 115 days */

typedef struct trace_name {
    uint64_t id;
    size_t index;      /* in the trace's `assets` or `contexts` */
    streamd_kind kind; /* of an asset; AUTO unless the file says */
    char text[];       /* as first spelled */
} trace_name_t;

typedef struct trace_event {
    int64_t time_us;
    int64_t duration_us;         /* of a use; zero for the sound's own length */
    const trace_name_t *context; /* NULL for a viewer, and for a use that names none */
    const trace_name_t *asset;   /* NULL except for a use */
    trace_event_type_t type;
    latency_t latency; /* as written: a class, milliseconds or neither; see latency_resolve */
    uint32_t row;      /* its place in the file, which orders events of the same time */
    bool has_box;      /* always, for a viewer, whose position is box.min */
    streamd_box box;
} trace_event_t;

typedef struct trace {
    trace_event_t *events; /* at least one */
    size_t event_count;
    size_t use_count;
    trace_name_t **assets; /* in order of first mention */
    size_t asset_count;
    trace_name_t **contexts;
    size_t context_count;
    uint64_t run; /* if a daemon recorded it, the ID under which that daemon learned it */
} trace_t;

/* Each returns NULL on failure. The second closes the sheet. */
trace_t *trace_read(const char *path, failure_t *failure);
trace_t *trace_read_sheet(sheet_t *sheet, failure_t *failure);
void trace_free(trace_t *trace);

/* The same for the same events, however the file was saved. Databases keep it as a run's ID. */
uint64_t trace_digest(const trace_t *trace);

#endif
