#include "daemon/server/status.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "platform/process.h"
#include "schema/record_note.h"

#include <stdlib.h>
#include <unistd.h>

static void put_number(json_t *object, const char *key, uint64_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)(value & INT64_MAX)));
}

static void put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_of_text(text));
}

static void put_texts(json_t *object, const char *key, char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_of_text(texts[i]));
    json_object_set_new(object, key, array);
}

static void put_settings(json_t *status, const status_sources_t *from)
{
    const settings_t *settings = from->settings;
    put_text(status, "version", STREAMD_VERSION);
    put_number(status, "pid", (uint64_t)getpid());
    put_text(status, "game", settings->game ? settings->game : PATHS_DEFAULT_GAME);
    put_text(status, "store", store_name(settings->store));
    put_text(status, "socket", from->socket_path);
    put_text(status, "db", from->db_path);
    put_text(status, "db_trouble", stats_service_trouble(from->stats));
    put_text(status, "profile", settings->profile);
    put_text(status, "cache", from->cache_path);
    put_text(status, "shipped_cache", settings->shipped_cache);
    put_text(status, "record", settings->record);
    json_object_set_new(status, "watching",
                        json_boolean(from->watch && watch_sees_all(from->watch)));
    put_text(status, "device", settings->device ? settings->device->name : NULL);
    put_text(status, "cache_device", settings->cache_device ? settings->cache_device->name : NULL);
    put_number(status, "low_ms", settings->latencies.low_ms);
    put_number(status, "med_ms", settings->latencies.med_ms);
    put_number(status, "high_ms", settings->latencies.high_ms);
    put_texts(status, "roots", settings->roots, settings->root_count);
    put_number(status, "callback_roots", settings->callback_root_count);
    put_texts(status, "declare", settings->declare, settings->declare_count);
}

void status_add_rules(json_t *status, const rule_t *first, size_t count)
{
    json_t *rules = json_array();
    for (const rule_t *rule = first; rule < first + count; rule++)
        json_array_append_new(
            rules, json_pack("{so ss? ss? ss? ss?}", "glob", json_of_text(rule->glob), "latency",
                             rule->latency ? latency_name(rule->latency) : NULL, "resident",
                             rule->residency ? residency_name(rule->residency) : NULL, "store",
                             rule->store ? store_name(rule->store) : NULL, "channels",
                             channels_name(rule->channels)));
    json_object_set_new(status, "rules", rules);
}

static void put_counters(json_t *status, const core_counters_t *counters)
{
    put_number(status, "peak_bytes", counters->peak_bytes);
    put_number(status, "bytes_read", counters->bytes_read);
    put_number(status, "long_bytes_read", counters->long_bytes_read);
    put_number(status, "loads", counters->loads);
    put_number(status, "cancelled_loads", counters->cancelled_loads);
    put_number(status, "evicted_bytes", counters->evicted_bytes);
    put_number(status, "moved_bytes", counters->moved_bytes);
    put_number(status, "moves", counters->moves);
    put_number(status, "overlapping_moves_up", counters->overlapping_moves_up);
    put_number(status, "overlapping_moves_down", counters->overlapping_moves_down);
    put_number(status, "uses", counters->uses);
    put_number(status, "misses", counters->misses);
    put_number(status, "refusals", counters->refusals);
    json_t *causes = json_object();
    uint64_t late = 0;
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++) {
        put_number(causes, late_cause_name(cause), counters->late[cause]);
        late += counters->late[cause];
    }
    put_number(status, "late", late);
    json_object_set_new(status, "late_by_cause", causes);
}

static void put_outside_memory(json_t *status, const games_t *games)
{
    outside_memory_t outside = games_outside_memory(games, false);
    put_number(status, "game_bytes", outside_sum(outside.game_bytes));
    put_number(status, "gpu_bytes", outside_sum(outside.gpu_bytes));
    json_t *kinds = json_object();
    for (int i = 0; i < OUTSIDE_KINDS; i++)
        json_object_set_new(kinds, outside_kind_name(i),
                            json_pack("{sI sI}", "game_bytes", (json_int_t)outside.game_bytes[i],
                                      "gpu_bytes", (json_int_t)outside.gpu_bytes[i]));
    json_object_set_new(status, "outside_by_kind", kinds);
}

json_t *status_describe(const status_sources_t *from)
{
    core_status_t core;
    core_get_status(from->core, &core);
    size_t table_bytes = shared_memory_resident(from->table);
    const game_t *game;
    LIST_FOREACH (game, &from->games->list, link)
        table_bytes += shared_memory_resident(&game->memory);

    json_t *status = json_object();
    put_number(status, "budget_bytes", core.budget_bytes);
    put_number(status, "heap_bytes", core.heap_bytes);
    put_number(status, "used_bytes", core.used_bytes);
    put_number(status, "held_bytes", core.held_bytes);
    put_number(status, "private_bytes", process_private_bytes());
    put_number(status, "table_bytes", table_bytes);
    put_number(status, "failed_allocations", memory_failures());
    put_outside_memory(status, from->games);
    put_number(status, "clients", from->games->count);
    put_number(status, "holds", core.holds);
    put_number(status, "known_assets", core.assets);
    put_number(status, "resident_assets", core.resident_assets);
    put_number(status, "running_loads", core.running_jobs);
    put_number(status, "waiting_holds", core.waiting_holds);
    put_number(status, "planned_loads", core.planned_loads);
    put_number(status, "declared_assets", from->games->declarer->asset_count);
    put_number(status, "declared_globs", from->games->declarer->glob_count);
    put_counters(status, &core.counters);
    const usage_t *usage = &from->games->usage;
    put_number(status, "dropped_uses", usage->dropped_uses + tally_dropped(usage->tally));
    put_number(status, "seek_us", (uint64_t)core.seek_us);
    put_number(status, "bytes_per_second", (uint64_t)core.bytes_per_second);
    put_number(status, "uptime_ms", (uint64_t)(clock_now_us() - from->started_us) / 1000);
    put_number(status, "longest_turn_us", (uint64_t)from->longest_turn_us);
    json_object_set_new(status, "cache_fill", cache_fill_describe(from->cache_fill));
    put_settings(status, from);
    return status;
}

void status_leave_note(const status_sources_t *from)
{
    char *path = from->db_path ? text_format("%s" RECORD_NOTE_ENDING, from->db_path) : NULL;
    if (!path)
        return;
    unlink(path);
    json_t *status = from->settings->record ? status_describe(from) : NULL;
    /* Overrides are in the database, where they may yet change. */
    if (status)
        status_add_rules(status, from->settings->rules, from->settings->rule_count);
    FILE *file = status && paths_make_parents(path) ? fopen(path, "we") : NULL;
    if (file) {
        json_dumpf(status, file, JSON_INDENT(2));
        fclose(file);
    }
    json_decref(status);
    memory_free(path);
}
