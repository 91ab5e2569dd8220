#include "daemon/server/game/trace_writer.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/text_builder.h"
#include "base/worker.h"
#include "daemon/stats/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <sys/param.h>
#include <unistd.h>

#define HEADER "time_ms,event,context,asset,latency,x,y,z,duration_ms,dx,dy,dz,kind,run_id\n"
#define MAX_WAITING_BYTES (16U << 20)
#define ROWS_PER_CHUNK 1024
#define WRITE_BYTES (64U << 10)
#define MAX_COORDINATE 1e29

/* The thread's. */
typedef struct trace_file {
    char path[PATH_MAX]; /* empty until the first row */
    int fd;
    uint64_t rows;
    uint64_t bytes;
    bool ended_early;
} trace_file_t;

typedef struct chunk {
    task_t task;
    trace_writer_t *writer;
    uint64_t run;
    trace_row_t *rows; /* it owns their names */
    size_t count, capacity;
    size_t bytes;
    bool ends_run;
} chunk_t;

struct trace_writer {
    char *folder;
    logger_t logger;
    worker_t *worker;
    locale_t plain_numbers;
    trace_file_t file;

    uint64_t run;
    chunk_t *filling;
    chunk_t *last; /* of the run: made with its first row, so that ending needs no memory */
    size_t waiting_bytes;
    bool gave_up; /* on this run */
    bool stopping;
};

static void end_early(trace_writer_t *writer, const char *why)
{
    if (!writer->file.ended_early)
        log_line(&writer->logger, "cannot record to %s: %s", writer->file.path, why);
    writer->file.ended_early = true;
}

static void create_file(trace_writer_t *writer, uint64_t run)
{
    char date[32];
    time_t now = time(NULL);
    strftime(date, sizeof date, "%Y-%m-%d-%H%M%S", localtime_r(&now, &(struct tm){0}));
    trace_file_t *file = &writer->file;
    snprintf(file->path, sizeof file->path, "%s/%s-%s.csv", writer->folder, date,
             run_label(run).text);
    paths_make_parents(file->path);
    file->fd = open(file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->fd < 0)
        end_early(writer, strerror(errno));
}

/* Readers take only UTF-8, and so does JSON. */
static void print_name(text_builder_t *out, const char *name)
{
    json_t *valid = name ? json_of_text(name) : NULL;
    if (valid) {
        const char *text = json_string_value(valid);
        builder_add(out, looks_like_formula(text) ? "\"'" : "\"");
        for (; *text; text++)
            builder_format(out, *text == '"' ? "\"%c" : "%c", *text);
        builder_add(out, "\"");
    }
    json_decref(valid);
    builder_add(out, ",");
}

/* Half the sum of the corners is the centre, and half their difference the half extent. */
static void print_halves(text_builder_t *out, const streamd_box *box, double sign)
{
    for (int i = 0; i < 3; i++) {
        if (box)
            builder_format(out, "%.9g",
                           fmax(fmin((box->max[i] + sign * box->min[i]) / 2, MAX_COORDINATE),
                                -MAX_COORDINATE));
        builder_add(out, ",");
    }
}

static void print_row(text_builder_t *out, const trace_row_t *row, const char *run)
{
    static const char *const events[] = {TRACE_EVENT_WORDS};
    static const char *const kinds[] = {TRACE_KIND_WORDS};
    const streamd_box *box = row->has_box ? &row->box : NULL;
    bool is_point = true;
    for (int i = 0; box && i < 3; i++)
        is_point &= box->min[i] == box->max[i];

    builder_format(out, "%.3f,%s,", (double)row->time_us / 1000, events[row->type]);
    print_name(out, row->context);
    print_name(out, row->asset);
    if (row->latency.ms)
        builder_format(out, "%u,", row->latency.ms);
    else
        builder_format(out, "%s,", row->latency.level ? latency_name(row->latency.level) : "");
    print_halves(out, box, 1);
    if (row->duration_us)
        builder_format(out, "%.0f", ceil((double)row->duration_us / 1000));
    builder_add(out, ",");
    print_halves(out, is_point ? NULL : box, -1);
    builder_format(out, "%s,%s\n", row->kind ? kinds[row->kind] : "", run);
}

static void append_text(trace_writer_t *writer, text_builder_t *out)
{
    trace_file_t *file = &writer->file;
    size_t bytes = out->length;
    out->length = 0;
    if (out->failed)
        end_early(writer, OUT_OF_MEMORY);
    if (file->rows > TRACE_MAX_EVENTS || file->bytes + bytes > TRACE_MAX_BYTES)
        end_early(writer, "a trace holds 10 million events or 2 GiB; play shorter runs");
    for (size_t done = 0; done < bytes && !file->ended_early;) {
        ssize_t wrote = write(file->fd, out->text + done, bytes - done);
        done += wrote > 0 ? (size_t)wrote : 0;
        if (wrote < 0 && errno != EINTR) {
            end_early(writer, strerror(errno));
            (void)!ftruncate(file->fd, (off_t)file->bytes);
        }
    }
    file->bytes += bytes;
}

static void write_rows(trace_writer_t *writer, const chunk_t *chunk)
{
    trace_file_t *file = &writer->file;
    text_builder_t out = {0};
    builder_add(&out, file->rows ? "" : HEADER);
    for (const trace_row_t *row = chunk->rows; row && row < chunk->rows + chunk->count; row++)
        for (uint32_t i = 0; i < MAX(row->count, 1) && !file->ended_early; i++) {
            print_row(&out, row, file->rows++ ? "" : run_label(chunk->run).text);
            if (out.length >= WRITE_BYTES)
                append_text(writer, &out);
        }
    append_text(writer, &out);
    memory_free(out.text);
}

static void run_chunk(task_t *task)
{
    chunk_t *chunk = CONTAINER_OF(task, chunk_t, task);
    trace_writer_t *writer = chunk->writer;
    trace_file_t *file = &writer->file;
    locale_t before = uselocale(writer->plain_numbers);
    if (!*file->path)
        create_file(writer, chunk->run);
    write_rows(writer, chunk);
    uselocale(before);
    for (size_t i = 0; i < chunk->count; i++) {
        memory_free((char *)chunk->rows[i].context);
        memory_free((char *)chunk->rows[i].asset);
    }
    if (!chunk->ends_run)
        return;
    if (file->fd >= 0 && close(file->fd))
        end_early(writer, strerror(errno));
    if (!file->ended_early)
        log_line(&writer->logger, "recorded %s", file->path);
    *file = (trace_file_t){0};
}

static void free_if_done(trace_writer_t *writer)
{
    if (!writer->stopping || worker_busy(writer->worker))
        return;
    worker_stop(writer->worker);
    freelocale(writer->plain_numbers);
    memory_free(writer->folder);
    memory_free(writer);
}

static void finish_chunk(task_t *task)
{
    chunk_t *chunk = CONTAINER_OF(task, chunk_t, task);
    chunk->writer->waiting_bytes -= chunk->bytes;
    free_if_done(chunk->writer);
    memory_free(chunk->rows);
    memory_free(chunk);
}

/* Makes the chunk if there is none. False if memory runs out. */
static bool have_chunk(trace_writer_t *writer, chunk_t **chunk)
{
    if (!*chunk && (*chunk = NEW(chunk_t)))
        **chunk = (chunk_t){{.run = run_chunk, .finish = finish_chunk}, writer, .run = writer->run};
    return *chunk;
}

/* False if memory runs out. */
static bool add_row(trace_writer_t *writer, trace_row_t row)
{
    if (!have_chunk(writer, &writer->last) || !have_chunk(writer, &writer->filling))
        return false;
    chunk_t *chunk = writer->filling;
    memory_mark_t mark = memory_mark();
    row.context = row.context ? text_copy(row.context) : NULL;
    row.asset = row.asset ? text_copy(row.asset) : NULL;
    if (memory_failed_since(mark) || !RESERVE(chunk->rows, chunk->capacity, chunk->count + 1)) {
        memory_free((char *)row.context);
        memory_free((char *)row.asset);
        return false;
    }
    chunk->rows[chunk->count++] = row;
    size_t bytes =
        sizeof row + (row.context ? strlen(row.context) : 0) + (row.asset ? strlen(row.asset) : 0);
    chunk->bytes += bytes;
    writer->waiting_bytes += bytes;
    if (chunk->count == ROWS_PER_CHUNK)
        trace_writer_flush(writer);
    return true;
}

trace_writer_t *trace_writer_start(uv_loop_t *loop, const char *folder, const logger_t *logger)
{
    trace_writer_t *writer = NEW(trace_writer_t);
    char *copy = text_copy(folder);
    worker_t *worker = writer && copy ? worker_start(loop, "streamd-record", 1) : NULL;
    if (!worker) {
        memory_free(writer);
        memory_free(copy);
        return NULL;
    }
    *writer =
        (trace_writer_t){copy, *logger, worker, .plain_numbers = newlocale(LC_ALL_MASK, "C", NULL)};
    return writer;
}

void trace_writer_begin_run(trace_writer_t *writer, uint64_t run)
{
    writer->run = run;
    writer->gave_up = false;
}

void trace_writer_end_run(trace_writer_t *writer)
{
    trace_writer_flush(writer);
    if (!writer->last)
        return;
    writer->last->ends_run = true;
    worker_submit(writer->worker, &writer->last->task);
    writer->last = NULL;
}

void trace_writer_add(trace_writer_t *writer, const trace_row_t *row)
{
    if (!writer->gave_up && writer->waiting_bytes > MAX_WAITING_BYTES) {
        log_line(&writer->logger, "the recording of this run ends here: %s is too slow for it",
                 writer->folder);
        writer->gave_up = true;
    }
    /* A trace with a gap could leave a context that it never entered. */
    if (!writer->gave_up && !add_row(writer, *row)) {
        log_line(&writer->logger, "the recording of this run ends here: " OUT_OF_MEMORY);
        writer->gave_up = true;
    }
}

void trace_writer_flush(trace_writer_t *writer)
{
    if (writer->filling)
        worker_submit(writer->worker, &writer->filling->task);
    writer->filling = NULL;
}

void trace_writer_stop(trace_writer_t *writer)
{
    writer->stopping = true;
    free_if_done(writer);
}
