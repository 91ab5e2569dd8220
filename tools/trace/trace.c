#include "tools/trace/trace.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COORDINATE 1e30

enum {
    TIME,
    EVENT,
    CONTEXT,
    ASSET,
    LATENCY,
    X,
    DX = X + 3,
    DURATION = DX + 3,
    KIND,
    RUN,
    COLUMN_COUNT
};

static const sheet_column_t columns[COLUMN_COUNT] = {
    {"time_ms", true},  {"event", true},   {"context", false}, {"asset", true},
    {"latency", false}, {"x", false},      {"y", false},       {"z", false},
    {"dx", false},      {"dy", false},     {"dz", false},      {"duration_ms", false},
    {"kind", false},    {"run_id", false},
};

typedef struct name_list {
    id_map_t by_id;
    trace_name_t **names;
    size_t capacity;
} name_list_t;

typedef struct reader {
    sheet_t *sheet;
    name_list_t assets;
    name_list_t contexts;
} reader_t;

static trace_name_t *intern(sheet_t *sheet, name_list_t *list, const char *text)
{
    uint64_t id = name_id(text);
    trace_name_t *name = id_map_find(&list->by_id, id);
    if (name) {
        if (!names_equal(name->text, text))
            sheet_fail(sheet, "'%s' and '%s' have the same ID; rename one", text, name->text);
        return name;
    }
    if (list->by_id.count == TRACE_MAX_NAMES)
        sheet_fail(sheet, "the trace has over %d different names; split it", TRACE_MAX_NAMES);
    size_t size = strlen(text) + 1;
    name = memory_zeroed(1, sizeof *name + size);
    name->id = id;
    name->index = list->by_id.count;
    memcpy(name->text, text, size);
    RESERVE(list->names, list->capacity, name->index + 1);
    list->names[name->index] = name;
    id_map_add(&list->by_id, name);
    return name;
}

static int64_t read_microseconds(sheet_t *sheet, size_t column)
{
    return llround(1000 * sheet_number(sheet, column, 0, TRACE_MAX_MS));
}

/* A flat game may leave z out. */
static void read_box(sheet_t *sheet, trace_event_t *event)
{
    bool is_use = event->type == TRACE_USE;
    event->has_box = !is_use;
    for (size_t axis = 0; axis < 3; axis++)
        event->has_box |= sheet_filled(sheet, X + axis);
    for (size_t axis = 0; event->has_box && axis < 3; axis++) {
        double centre = 0;
        double half = 0;
        if (axis < 2 || sheet_filled(sheet, X + axis))
            centre = sheet_number(sheet, X + axis, -MAX_COORDINATE, MAX_COORDINATE);
        if (is_use && sheet_filled(sheet, DX + axis))
            half = sheet_number(sheet, DX + axis, 0, MAX_COORDINATE);
        event->box.min[axis] = (float)(centre - half);
        event->box.max[axis] = (float)(centre + half);
    }
}

static void read_use(reader_t *reader, trace_event_t *event)
{
    sheet_t *sheet = reader->sheet;
    trace_name_t *asset = intern(sheet, &reader->assets, sheet_asset(sheet, ASSET));
    streamd_kind kind = sheet_kind(sheet, KIND);
    if (kind && asset->kind && kind != asset->kind)
        sheet_reject(sheet, KIND, "differs from the kind that an earlier row gives this asset");
    if (kind)
        asset->kind = kind;
    event->asset = asset;
    event->latency = sheet_latency(sheet, LATENCY);
}

static trace_event_t read_event(reader_t *reader)
{
    static const char *const types[] = {TRACE_EVENT_WORDS};
    sheet_t *sheet = reader->sheet;
    trace_event_t event = {.time_us = read_microseconds(sheet, TIME)};
    event.type = (trace_event_type_t)sheet_word(sheet, EVENT, types, COUNT_OF(types));
    bool is_visit = event.type != TRACE_USE && event.type != TRACE_VIEWER;
    if (is_visit || (event.type == TRACE_USE && sheet_filled(sheet, CONTEXT)))
        event.context = intern(sheet, &reader->contexts, sheet_context(sheet, CONTEXT));
    if (event.type == TRACE_USE)
        read_use(reader, &event);
    if ((event.type == TRACE_USE || event.type == TRACE_EXPECT) && sheet_filled(sheet, DURATION))
        event.duration_us = read_microseconds(sheet, DURATION);
    if (!is_visit)
        read_box(sheet, &event);
    return event;
}

/* Anything else in that column is the file's own business. */
static uint64_t read_run(const sheet_t *sheet)
{
    const char *text = sheet_text(sheet, RUN);
    bool is_label = (*text | 0x20) == 'r' && strspn(text + 1, "0123456789abcdefABCDEF") == 16;
    return is_label && !text[17] ? strtoull(text + 1, NULL, 16) : 0;
}

static int by_time(const void *left, const void *right)
{
    const trace_event_t *a = left;
    const trace_event_t *b = right;
    if (a->time_us != b->time_us)
        return a->time_us < b->time_us ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

trace_t *trace_read_sheet(sheet_t *sheet, failure_t *failure)
{
    reader_t reader = {.sheet = sheet};
    trace_t *trace = NEW(trace_t);
    size_t capacity = 0;
    bool ordered = true;
    sheet_start(sheet, columns, COLUMN_COUNT);
    while (sheet_next(sheet)) {
        size_t count = trace->event_count;
        if (count == TRACE_MAX_EVENTS)
            sheet_fail(sheet, "the trace has over %d events; split it", TRACE_MAX_EVENTS);
        trace_event_t event = read_event(&reader);
        event.row = (uint32_t)count;
        trace->run = trace->run ? trace->run : read_run(sheet);
        ordered &= !count || trace->events[count - 1].time_us <= event.time_us;
        RESERVE(trace->events, capacity, count + 1);
        trace->events[trace->event_count++] = event;
        trace->use_count += event.type == TRACE_USE;
    }
    if (!trace->event_count)
        sheet_fail(sheet, "there are no events below the header");

    trace->assets = reader.assets.names;
    trace->asset_count = reader.assets.by_id.count;
    trace->contexts = reader.contexts.names;
    trace->context_count = reader.contexts.by_id.count;
    id_map_clear(&reader.assets.by_id, NULL);
    id_map_clear(&reader.contexts.by_id, NULL);
    if (!sheet_close(sheet, failure)) {
        trace_free(trace);
        return NULL;
    }
    if (!ordered)
        qsort(trace->events, trace->event_count, sizeof *trace->events, by_time);
    return trace;
}

trace_t *trace_read(const char *path, failure_t *failure)
{
    return trace_read_sheet(sheet_open(path), failure);
}

void trace_free(trace_t *trace)
{
    if (!trace)
        return;
    for (size_t i = 0; i < trace->asset_count; i++)
        free(trace->assets[i]);
    for (size_t i = 0; i < trace->context_count; i++)
        free(trace->contexts[i]);
    free(trace->assets);
    free(trace->contexts);
    free(trace->events);
    free(trace);
}

uint64_t trace_digest(const trace_t *trace)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < trace->event_count; i++) {
        const trace_event_t *event = &trace->events[i];
        const uint64_t words[] = {(uint64_t)event->time_us,
                                  (uint64_t)event->duration_us,
                                  event->type,
                                  event->context ? event->context->id : 0,
                                  event->asset ? event->asset->id : 0,
                                  (uint64_t)event->latency.level << 32 | event->latency.ms};
        for (size_t word = 0; word < COUNT_OF(words); word++)
            digest = digest_add(digest, words[word]);
        for (size_t axis = 0; event->has_box && axis < 3; axis++)
            digest = digest_add_real(digest_add_real(digest, event->box.min[axis]),
                                     event->box.max[axis]);
    }
    return digest;
}
