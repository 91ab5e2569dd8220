/* Reading the table back, as it was exported or as a spreadsheet or a warehouse summed it up. */
#include "tools/streamctl/stats_csv.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "daemon/stats/runs.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COUNT (1ULL << 50)

typedef struct run {
    uint64_t label;
    bool has_id;
    uint64_t contents; /* a sum over rows, so their order does not matter */
    batch_t batch;
} run_t;

/* A stay or a row that has been read. */
typedef struct seen {
    uint64_t key;
    size_t index;
} seen_t;

typedef struct reader {
    sheet_t *sheet;
    id_map_t by_label;
    id_map_t seen;
    run_t **runs; /* in the file's order */
    size_t capacity;
} reader_t;

static double amount_or(sheet_t *sheet, size_t column, double most, double otherwise)
{
    return sheet_filled(sheet, column) ? sheet_number(sheet, column, 0, most) : otherwise;
}

static double seconds_or(sheet_t *sheet, size_t column, double otherwise)
{
    return amount_or(sheet, column, (double)MAX_COUNT, otherwise);
}

static double weight(sheet_t *sheet, size_t column)
{
    return amount_or(sheet, column, 1, 1);
}

static uint64_t count_or(sheet_t *sheet, size_t column, uint64_t otherwise)
{
    return sheet_filled(sheet, column) ? sheet_count(sheet, column, MAX_COUNT) : otherwise;
}

static run_t *read_run(reader_t *reader)
{
    const char *text = sheet_text(reader->sheet, CSV_RUN);
    run_t *run = id_map_find(&reader->by_label, name_id(text));
    if (run)
        return run;
    run = NEW(run_t);
    run->label = name_id(text);
    run->has_id = run_label_parse(text, &run->batch.run);
    run->batch.started_ms = (int64_t)count_or(reader->sheet, CSV_STARTED, 0);
    RESERVE(reader->runs, reader->capacity, reader->by_label.count + 1);
    reader->runs[reader->by_label.count] = run;
    id_map_add(&reader->by_label, run);
    return run;
}

/* The earlier entry, or NULL after making one. */
static const seen_t *note_seen(reader_t *reader, uint64_t key, size_t index)
{
    seen_t *seen = id_map_find(&reader->seen, key);
    if (seen)
        return seen;
    seen = NEW(seen_t);
    *seen = (seen_t){key, index};
    id_map_add(&reader->seen, seen);
    return NULL;
}

static const stay_row_t *read_stay(reader_t *reader, run_t *run)
{
    sheet_t *sheet = reader->sheet;
    const char *name = sheet_context(sheet, CSV_CONTEXT);
    stay_row_t stay = {.context = name_id(name), .runs = count_or(sheet, CSV_CONTEXT_RUNS, 1)};
    stay.visits = count_or(sheet, CSV_CONTEXT_VISITS, stay.runs);
    stay.played_s = seconds_or(sheet, CSV_CONTEXT_PLAYED, (double)stay.visits * STATS_CSV_VISIT_S);
    stay.aged_visits = (double)stay.visits * weight(sheet, CSV_CONTEXT_VISIT_WEIGHT);
    stay.aged_s = stay.played_s * weight(sheet, CSV_CONTEXT_TIME_WEIGHT);
    stay.own_s = stay.aged_s * weight(sheet, CSV_CONTEXT_OWN_SHARE);

    const seen_t *seen =
        note_seen(reader, digest_add(run->label, stay.context), run->batch.stay_count);
    stay_row_t *row =
        seen ? &run->batch.stays[seen->index] : batch_add_stay(&run->batch, stay.context, name);
    stay.name = row->name;
    if (!seen)
        *row = stay;
    if (row->visits != stay.visits || fabs(row->played_s - stay.played_s) > 1e-6 * stay.played_s)
        sheet_fail(sheet,
                   "an earlier row gives '%s' other context_visits or context_played_s; keep the "
                   "run column, or give the context's totals in each of its rows",
                   name);
    return row;
}

static void read_latency_and_box(sheet_t *sheet, usage_row_t *usage)
{
    latency_t given = sheet_latency(sheet, CSV_LATENCY);
    if (sheet_filled(sheet, CSV_LATENCY_MS))
        given.ms = (uint32_t)fmax(1, round(sheet_number(sheet, CSV_LATENCY_MS, 0, UINT32_MAX)));
    latency_t latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, given.level, given.ms);
    latency.level = given.level ? given.level : latency.level;

    bool has_box = false;
    for (size_t i = 0; i < 6; i++)
        has_box |= sheet_filled(sheet, CSV_MIN + i);
    streamd_box box;
    for (size_t axis = 0; has_box && axis < 3; axis++) {
        double least = sheet_number(sheet, CSV_MIN + axis, -BOX_MAX_COORDINATE, BOX_MAX_COORDINATE);
        box.min[axis] = (float)least;
        box.max[axis] = (float)sheet_number(sheet, CSV_MAX + axis, least, BOX_MAX_COORDINATE);
    }
    usage_widen(usage, latency, has_box ? &box : NULL);
}

static const usage_row_t *read_usage(sheet_t *sheet, batch_t *batch, const stay_row_t *stay)
{
    const char *name = sheet_asset(sheet, CSV_ASSET);
    asset_row_t *asset = batch_add_asset(batch, name_id(name), name);
    asset->kind = sheet_kind(sheet, CSV_KIND);
    asset->bytes = count_or(sheet, CSV_BYTES, 0);
    if (sheet_filled(sheet, CSV_BYTE_RATE))
        asset->byte_rate = (uint32_t)sheet_count(sheet, CSV_BYTE_RATE, UINT32_MAX);

    usage_row_t *usage = batch_add_usage(batch, stay->context, asset->id);
    usage->uses = sheet_count(sheet, CSV_USES, MAX_COUNT);
    usage->visits =
        count_or(sheet, CSV_VISITS, usage->uses < stay->visits ? usage->uses : stay->visits);
    usage->aged_uses = (double)usage->uses * weight(sheet, CSV_USE_WEIGHT);
    usage->aged_visits = (double)usage->visits * weight(sheet, CSV_VISIT_WEIGHT);
    usage->own_uses = usage->aged_uses * weight(sheet, CSV_OWN_SHARE);
    usage->first_use_s = usage->aged_visits * seconds_or(sheet, CSV_FIRST_USE, 0);
    usage->last_use_s = seconds_or(sheet, CSV_LAST_USE, stay->played_s);
    usage->last_visit = count_or(sheet, CSV_LAST_VISIT, stay->visits);
    for (size_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        usage->late[cause] = count_or(sheet, CSV_LATE + cause, 0);
    read_latency_and_box(sheet, usage);
    return usage;
}

static const transition_row_t *read_transition(sheet_t *sheet, batch_t *batch,
                                               const stay_row_t *stay)
{
    transition_row_t *transition =
        batch_add_transition(batch, stay->context, name_id(sheet_context(sheet, CSV_NEXT)));
    transition->visits = sheet_count(sheet, CSV_VISITS, MAX_COUNT);
    transition->aged_visits = (double)transition->visits * weight(sheet, CSV_VISIT_WEIGHT);
    return transition;
}

static void read_row(reader_t *reader)
{
    sheet_t *sheet = reader->sheet;
    run_t *run = read_run(reader);
    const stay_row_t *stay = read_stay(reader, run);
    uint64_t key = digest_add(run->label, stay->context);
    uint64_t contents = digest_add_real(stay->visits, stay->played_s);
    if (sheet_filled(sheet, CSV_ASSET) || count_or(sheet, CSV_USES, 0)) {
        const usage_row_t *usage = read_usage(sheet, &run->batch, stay);
        key = digest_add(key, usage->asset);
        contents = digest_add(digest_add(contents, usage->uses), usage->latency.ms);
    } else if (sheet_filled(sheet, CSV_NEXT)) {
        const transition_row_t *transition = read_transition(sheet, &run->batch, stay);
        key = digest_add(~key, transition->next);
        contents = digest_add(contents, transition->visits);
    } else {
        key = ~key;
    }
    if (note_seen(reader, key, 0))
        sheet_fail(sheet, "an earlier row has the same run, context and asset; remove one, or add "
                          "them up into one row");
    run->contents += digest_add(key, contents);
}

bool stats_csv_read(sheet_t *sheet, void (*take)(void *user, batch_t run), void *user,
                    failure_t *failure)
{
    reader_t reader = {.sheet = sheet};
    sheet_start(sheet, stats_csv_columns, CSV_COLUMN_COUNT);
    for (size_t rows = 0; sheet_next(sheet); rows++) {
        if (rows == STATS_CSV_MAX_ROWS)
            sheet_fail(sheet, "the file has over %d rows; split it by run", STATS_CSV_MAX_ROWS);
        read_row(&reader);
    }
    if (!reader.runs)
        sheet_fail(sheet, "there are no statistics below the header");

    bool ok = sheet_close(sheet, failure);
    for (size_t i = 0; reader.runs && i < reader.by_label.count; i++) {
        run_t *run = reader.runs[i];
        if (!run->has_id)
            run->batch.run = run->contents;
        if (ok)
            take(user, run->batch);
        else
            batch_clear(&run->batch);
    }
    id_map_clear(&reader.by_label, free);
    id_map_clear(&reader.seen, free);
    free(reader.runs);
    return ok;
}
