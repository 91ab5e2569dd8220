/* The table's columns, and writing it. */
#include "tools/streamctl/stats_csv.h"

#include "base/text.h"
#include "daemon/sheets/sheet_values.h"
#include "daemon/stats/runs.h"
#include "tools/streamctl/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const sheet_column_t stats_csv_columns[CSV_COLUMN_COUNT] = {
    [CSV_RUN] = {.name = "run"},
    [CSV_STARTED] = {.name = "started_ms"},
    [CSV_CONTEXT] = {.name = "context", .required = true},
    [CSV_ASSET] = {.name = "asset", .required = true},
    [CSV_NEXT] = {.name = "next_context"},
    [CSV_KIND] = {.name = "kind"},
    [CSV_LATENCY] = {.name = "latency"},
    [CSV_LATENCY_MS] = {.name = "latency_ms"},
    [CSV_USES] = {.name = "uses", .required = true},
    [CSV_VISITS] = {.name = "visits"},
    [CSV_FIRST_USE] = {.name = "first_use_s"},
    [CSV_LATE + LATE_NEVER_SEEN] = {.name = "late_never_seen"},
    [CSV_LATE + LATE_EVICTED] = {.name = "late_evicted"},
    [CSV_LATE + LATE_NO_ROOM] = {.name = "late_no_room"},
    [CSV_LATE + LATE_DEVICE_BUSY] = {.name = "late_device_busy"},
    [CSV_LATE + LATE_MISSING_FILE] = {.name = "late_missing_file"},
    [CSV_MIN] = {.name = "min_x"},
    [CSV_MIN + 1] = {.name = "min_y"},
    [CSV_MIN + 2] = {.name = "min_z"},
    [CSV_MAX] = {.name = "max_x"},
    [CSV_MAX + 1] = {.name = "max_y"},
    [CSV_MAX + 2] = {.name = "max_z"},
    [CSV_BYTES] = {.name = "bytes"},
    [CSV_BYTE_RATE] = {.name = "byte_rate"},
    [CSV_CONTEXT_RUNS] = {.name = "context_runs"},
    [CSV_CONTEXT_VISITS] = {.name = "context_visits"},
    [CSV_CONTEXT_PLAYED] = {.name = "context_played_s"},
    [CSV_LAST_USE] = {.name = "last_use_s"},
    [CSV_LAST_VISIT] = {.name = "last_visit"},
    [CSV_USE_WEIGHT] = {.name = "use_weight"},
    [CSV_VISIT_WEIGHT] = {.name = "visit_weight"},
    [CSV_OWN_SHARE] = {.name = "own_share"},
    [CSV_CONTEXT_TIME_WEIGHT] = {.name = "context_time_weight"},
    [CSV_CONTEXT_VISIT_WEIGHT] = {.name = "context_visit_weight"},
    [CSV_CONTEXT_OWN_SHARE] = {.name = "context_own_share"},
};

typedef struct writer {
    FILE *file;
    bool escape;
} writer_t;

typedef struct line {
    const char *asset;
    const char *next;
    const char *kind;
    const char *latency;
    double numbers[CSV_COLUMN_COUNT]; /* NaN for an empty cell */
} line_t;

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 1;
}

static line_t line_of_stay(const stay_row_t *stay)
{
    line_t line = {.kind = "", .latency = ""};
    double *numbers = line.numbers;
    for (size_t i = 0; i < CSV_COLUMN_COUNT; i++)
        numbers[i] = NAN;
    numbers[CSV_USES] = 0;
    numbers[CSV_CONTEXT_RUNS] = (double)stay->runs;
    numbers[CSV_CONTEXT_VISITS] = (double)stay->visits;
    numbers[CSV_CONTEXT_PLAYED] = stay->played_s;
    numbers[CSV_CONTEXT_TIME_WEIGHT] = ratio(stay->aged_s, stay->played_s);
    numbers[CSV_CONTEXT_VISIT_WEIGHT] = ratio(stay->aged_visits, (double)stay->visits);
    numbers[CSV_CONTEXT_OWN_SHARE] = ratio(stay->own_s, stay->aged_s);
    return line;
}

static line_t line_of_usage(const stay_row_t *stay, const usage_row_t *usage,
                            const asset_row_t *asset)
{
    line_t line = line_of_stay(stay);
    line.asset = asset->name;
    line.kind = asset->kind ? sheet_kind_name(asset->kind) : "";
    line.latency = latency_name(usage->latency.level);
    double *numbers = line.numbers;
    numbers[CSV_LATENCY_MS] = usage->latency.ms;
    numbers[CSV_USES] = (double)usage->uses;
    numbers[CSV_VISITS] = (double)usage->visits;
    numbers[CSV_FIRST_USE] = usage_first_use_s(usage);
    for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        numbers[CSV_LATE + cause] = (double)usage->late[cause];
    for (int axis = 0; usage->has_box && axis < 3; axis++) {
        numbers[CSV_MIN + axis] = output_float(usage->box.min[axis]);
        numbers[CSV_MAX + axis] = output_float(usage->box.max[axis]);
    }
    numbers[CSV_BYTES] = asset->bytes ? (double)asset->bytes : NAN;
    numbers[CSV_BYTE_RATE] = asset->byte_rate ? (double)asset->byte_rate : NAN;
    numbers[CSV_LAST_USE] = usage->last_use_s;
    numbers[CSV_LAST_VISIT] = (double)usage->last_visit;
    numbers[CSV_USE_WEIGHT] = ratio(usage->aged_uses, (double)usage->uses);
    numbers[CSV_VISIT_WEIGHT] = ratio(usage->aged_visits, (double)usage->visits);
    numbers[CSV_OWN_SHARE] = ratio(usage->own_uses, usage->aged_uses);
    return line;
}

static void write_name(const writer_t *writer, const char *name)
{
    fputc(',', writer->file);
    char *escaped = name && writer->escape ? text_for_terminal(name) : NULL;
    if (name)
        sheet_write_name(writer->file, escaped ? escaped : name);
    free(escaped);
}

static void write_line(const writer_t *writer, const batch_t *batch, const line_t *line)
{
    FILE *file = writer->file;
    fprintf(file, "%s,%" PRId64, run_label(batch->run).text, batch->started_ms);
    write_name(writer, batch->stays->name);
    write_name(writer, line->asset);
    write_name(writer, line->next);
    fprintf(file, ",%s,%s", line->kind, line->latency);
    for (size_t i = CSV_LATENCY_MS; i < CSV_COLUMN_COUNT; i++) {
        double number = line->numbers[i];
        fputc(',', file);
        if (number == floor(number) && fabs(number) < 0x1p53)
            fprintf(file, "%" PRId64, (int64_t)number);
        else if (!isnan(number))
            fprintf(file, "%.10g", number);
    }
    fputc('\n', file);
}

static void write_stay(void *user, const batch_t *batch, char *const *next_names)
{
    line_t line = line_of_stay(batch->stays);
    if (!batch->usage_count && !batch->transition_count)
        write_line(user, batch, &line);
    for (size_t i = 0; i < batch->usage_count; i++) {
        line = line_of_usage(batch->stays, &batch->usages[i], &batch->assets[i]);
        write_line(user, batch, &line);
    }
    for (size_t i = 0; i < batch->transition_count; i++) {
        const transition_row_t *transition = &batch->transitions[i];
        line = line_of_stay(batch->stays);
        line.next = next_names[i];
        line.numbers[CSV_VISITS] = (double)transition->visits;
        line.numbers[CSV_VISIT_WEIGHT] = ratio(transition->aged_visits, (double)transition->visits);
        write_line(user, batch, &line);
    }
}

bool stats_csv_write(store_t *store, FILE *file, bool escape, failure_t *failure)
{
    for (size_t i = 0; i < CSV_COLUMN_COUNT; i++)
        fprintf(file, "%s%c", stats_csv_columns[i].name, i + 1 < CSV_COLUMN_COUNT ? ',' : '\n');
    return runs_each(store, write_stay, &(writer_t){file, escape}, failure);
}
