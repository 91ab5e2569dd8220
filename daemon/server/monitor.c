#include "daemon/server/monitor.h"

#include "base/clock.h"
#include "daemon/core/activity.h"

#include <sys/param.h>

#define DEFAULT_CELLS 64
#define DEFAULT_ROWS 16
#define MAX_ROWS 64
#define MAX_PINS 256
#define PAGE_EVENTS 128
#define RECENT_MOVES_US 2000000

static size_t asked_for(const json_t *request, const char *key, size_t otherwise, size_t at_most)
{
    json_int_t value = json_integer_value(json_object_get(request, key));
    return value > 0 ? MIN((size_t)value, at_most) : otherwise;
}

static json_t *describe_load(const journal_load_t *load)
{
    static const char *const kinds[] = {
        [JOB_OPEN] = "open", [JOB_READ] = "read", [JOB_PREPARE] = "decode"};
    return json_pack("{so ss sI sI ss?}", "asset", json_of_text(load->name), "job",
                     kinds[load->kind], "bytes", (json_int_t)load->bytes, "elapsed_us",
                     (json_int_t)load->elapsed_us, "error",
                     load->status < 0 ? streamd_status_text(load->status) : NULL);
}

static json_t *describe_moves(const journal_moves_t *moves)
{
    return json_pack("{ss si sI sI sI}", "direction", moves->upward ? "up" : "down", "blocks",
                     moves->blocks, "bytes", (json_int_t)moves->bytes, "lowest",
                     (json_int_t)moves->lowest, "highest", (json_int_t)moves->highest);
}

static json_t *describe_late(const journal_late_t *use)
{
    return json_pack("{so ss ss sI}", "asset", json_of_text(use->name), "cause",
                     late_cause_name(use->cause), "latency", latency_name(use->latency.level),
                     "latency_ms", (json_int_t)use->latency.ms);
}

static json_t *describe_event(const status_sources_t *from, journal_ring_t ring, uint64_t number)
{
    const journal_event_t *event = journal_event(from->games->usage.journal, ring, number);
    json_t *object = ring == JOURNAL_LOADS   ? describe_load(&event->load)
                     : ring == JOURNAL_MOVES ? describe_moves(&event->moves)
                                             : describe_late(&event->late);
    json_object_set_new(object, "time_us", json_integer(event->time_us - from->started_us));
    return object;
}

/* Newest first. */
static json_t *list_latest(const status_sources_t *from, journal_ring_t ring, size_t rows,
                           int64_t since_us)
{
    json_t *list = json_array();
    uint64_t first = journal_first(from->games->usage.journal, ring);
    for (uint64_t next = from->games->usage.journal->ends[ring]; rows && next > first; rows--) {
        if (journal_event(from->games->usage.journal, ring, --next)->time_us < since_us)
            break;
        json_array_append_new(list, describe_event(from, ring, next));
    }
    return list;
}

static json_t *describe_map(const status_sources_t *from, size_t count)
{
    map_cell_t cells[CORE_MAP_MAX_CELLS];
    core_map_heap(from->core, cells, count);
    json_t *low = json_array(), *high = json_array();
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(low, json_integer((json_int_t)cells[i].low_bytes));
        json_array_append_new(high, json_integer((json_int_t)cells[i].high_bytes));
        bytes += cells[i].bytes;
    }
    return json_pack("{sI so so}", "bytes", (json_int_t)bytes, "low_bytes", low, "high_bytes",
                     high);
}

static void list_pins(const game_t *game, json_t *list)
{
    core_asset_t *asset;
    for (uint32_t i = 0;
         json_array_size(list) < MAX_PINS && holds_next_pin(&game->holds, &i, &asset); i++) {
        uint64_t owner = PEEK(game->region.shared.pins[i]);
        block_place_t place;
        if (asset && core_find_block(asset, owner, &place))
            json_array_append_new(list, json_pack("{so sI sI}", "asset",
                                                  json_of_text(core_asset_name(asset)), "offset",
                                                  (json_int_t)place.offset, "bytes",
                                                  (json_int_t)place.bytes));
    }
}

static void list_contexts(const game_t *game, int64_t started_us, json_t *list, size_t rows)
{
    for (size_t i = 0; i < REGION_VISITS && json_array_size(list) < rows; i++) {
        const game_visit_t *visit = &game->visits.mirrors[i];
        if (!visit->context)
            continue;
        core_progress_t progress = core_get_progress(game->region.core, visit->context);
        int64_t entered_us =
            game_time(&game->region, PEEK(game->region.shared.header->visits[i].entered_us));
        json_array_append_new(
            list, json_pack("{so sI sI sI sI sb}", "context",
                            json_of_text(game->region.names[hold_name(visit->state)].text),
                            "time_us", (json_int_t)(entered_us - started_us), "loaded_bytes",
                            (json_int_t)progress.loaded_bytes, "total_bytes",
                            (json_int_t)progress.total_bytes, "remaining_ms",
                            (json_int_t)progress.remaining_ms, "complete",
                            progress.complete || visit->complete));
    }
}

static json_t *list_queue(const status_sources_t *from, size_t rows)
{
    static const char *const stages[] = {
        [LOAD_OPENING] = "opening",        [LOAD_READING] = "reading",
        [LOAD_DECODING] = "decoding",      [LOAD_AWAITS_DEVICE] = "waiting",
        [LOAD_AWAITS_ROOM] = "needs room", [LOAD_PLANNED] = "planned"};
    queued_load_t loads[MAX_ROWS];
    size_t count = core_list_loads(from->core, loads, rows);
    json_t *list = json_array();
    for (const queued_load_t *load = loads; load < loads + count; load++)
        json_array_append_new(list, json_pack("{so ss ss sI so}", "asset", json_of_text(load->name),
                                              "stage", stages[load->stage], "latency",
                                              latency_name(load->latency), "bytes",
                                              (json_int_t)load->bytes, "due_us",
                                              load->due_us == CORE_NEVER
                                                  ? json_null()
                                                  : json_integer(load->due_us - from->started_us)));
    return list;
}

static json_t *describe_run(const status_sources_t *from, size_t rows)
{
    const journal_run_t *run = &from->games->usage.journal->run;
    json_t *worst = json_array();
    for (size_t i = 0; i < run->worst_count && i < rows; i++) {
        json_t *asset = describe_late(&run->worst[i].use);
        json_object_set_new(asset, "late", json_integer((json_int_t)run->worst[i].count));
        json_array_append_new(worst, asset);
    }
    core_status_t now;
    core_get_status(from->core, &now);
    uint64_t late = 0;
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        late += now.counters.late[cause] - run->before.late[cause];
    return json_pack("{sI sI sI so}", "uses", (json_int_t)(now.counters.uses - run->before.uses),
                     "misses", (json_int_t)(now.counters.misses - run->before.misses), "late",
                     (json_int_t)late, "worst", worst);
}

json_t *monitor_snapshot(const status_sources_t *from, const json_t *request)
{
    size_t cells = asked_for(request, "cells", DEFAULT_CELLS, CORE_MAP_MAX_CELLS);
    size_t rows = asked_for(request, "rows", DEFAULT_ROWS, MAX_ROWS);
    json_t *pins = json_array(), *contexts = json_array();
    const game_t *game;
    LIST_FOREACH (game, &from->games->list, link) {
        list_pins(game, pins);
        list_contexts(game, from->started_us, contexts, rows);
    }
    json_t *status = status_describe(from);
    int64_t now = clock_now_us();
    return json_pack("{sI so so so so so so so so}", "time_us",
                     (json_int_t)(now - from->started_us), "status", status, "map",
                     describe_map(from, cells), "moves",
                     list_latest(from, JOURNAL_MOVES, MAX_ROWS, now - RECENT_MOVES_US), "pins",
                     pins, "contexts", contexts, "queue", list_queue(from, rows), "latest_late",
                     list_latest(from, JOURNAL_LATE, rows, 0), "run", describe_run(from, rows));
}

json_t *monitor_journal(const status_sources_t *from, const json_t *request)
{
    static const char *const names[JOURNAL_RING_COUNT] = {
        [JOURNAL_LOADS] = "loads", [JOURNAL_MOVES] = "moves", [JOURNAL_LATE] = "late"};
    json_t *reply = json_pack("{sI}", "started_us", (json_int_t)from->started_us);
    for (journal_ring_t ring = 0; ring < JOURNAL_RING_COUNT; ring++) {
        uint64_t end = from->games->usage.journal->ends[ring];
        uint64_t first = MAX(asked_for(request, names[ring], 0, end),
                             journal_first(from->games->usage.journal, ring));
        json_t *events = json_array();
        for (uint64_t i = first; i < end && i < first + PAGE_EVENTS; i++)
            json_array_append_new(events, describe_event(from, ring, i));
        json_object_set_new(reply, names[ring],
                            json_pack("{sI sI so}", "first", (json_int_t)first, "end",
                                      (json_int_t)end, "events", events));
    }
    return reply;
}
