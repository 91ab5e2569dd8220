/* Writes runs as trace files, on a thread of its own. Every call is for the loop's thread, and none
 * waits. A file that cannot go on ends at a whole row, with one message, and the game never
 * notices.
 */
#ifndef STREAMD_SERVER_GAME_TRACE_WRITER_H
#define STREAMD_SERVER_GAME_TRACE_WRITER_H

#include "base/message.h"
#include "daemon/core/types/vocabulary.h"
#include "schema/trace.h"

#include <uv.h>

typedef struct trace_writer trace_writer_t;

typedef struct trace_row {
    trace_event_type_t type;
    uint32_t count; /* of equal rows; zero counts as one */
    int64_t time_us;
    int64_t duration_us; /* zero for none */
    const char *context; /* either may be NULL */
    const char *asset;
    streamd_kind kind;
    latency_t latency; /* as the game gave it */
    bool has_box;
    streamd_box box;
} trace_row_t;

/* Copies its arguments. NULL if the system refuses a thread. */
trace_writer_t *trace_writer_start(uv_loop_t *loop, const char *folder, const logger_t *logger);

/* Rows go between these two. A run without rows leaves no file. */
void trace_writer_begin_run(trace_writer_t *writer, uint64_t run);
void trace_writer_end_run(trace_writer_t *writer);

/* Copies the row. It is written at the next flush, or at the end of the run. */
void trace_writer_add(trace_writer_t *writer, const trace_row_t *row);
void trace_writer_flush(trace_writer_t *writer);

/* Between runs. The loop frees the writer once all has been written. */
void trace_writer_stop(trace_writer_t *writer);

#endif
