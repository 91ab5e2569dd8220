/* streamctl status: the running daemon's state. */
#include "base/text.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"

#include <stdlib.h>

#define SIZE_AT(key) text_of_size(control_number(status, key)).text
#define COUNT_AT(key) ((unsigned long long)control_number(status, key))
#define ROW(label, ...) (table_cell(table, "%s", label), table_cell(table, __VA_ARGS__))

static const char *text_or(const json_t *status, const char *key, const char *otherwise)
{
    return control_text(status, key) ? control_text(status, key) : otherwise;
}

static void add_outside_memory(table_t *table, const char *label, const json_t *status)
{
    if (COUNT_AT("game_bytes") || COUNT_AT("gpu_bytes"))
        ROW(label, "%s in the game, %s on the GPU", SIZE_AT("game_bytes"), SIZE_AT("gpu_bytes"));
}

static void print_status(const json_t *status)
{
    table_t *table = TABLE("", "");
    ROW("Daemon", "streamd %s, process %llu, up %s", text_or(status, "version", "?"),
        COUNT_AT("pid"), output_duration((double)COUNT_AT("uptime_ms") / 1000).text);
    ROW("Clients", "%llu, with %llu handles", COUNT_AT("clients"), COUNT_AT("holds"));
    ROW("Heap", "%s of %s in use by %llu assets; %s held; peak %s", SIZE_AT("used_bytes"),
        SIZE_AT("budget_bytes"), COUNT_AT("resident_assets"), SIZE_AT("held_bytes"),
        SIZE_AT("peak_bytes"));
    ROW("Overhead", "%s private, %s in shared tables", SIZE_AT("private_bytes"),
        SIZE_AT("table_bytes"));
    if (COUNT_AT("failed_allocations"))
        ROW("Out of memory", "%llu allocations failed: let the game's allocator give streamd more",
            COUNT_AT("failed_allocations"));
    add_outside_memory(table, "Outside heap", status);
    const char *kind;
    const json_t *share;
    json_object_foreach (json_object_get(status, "outside_by_kind"), kind, share) {
        char label[32];
        snprintf(label, sizeof label, "  %s", kind);
        add_outside_memory(table, label, share);
    }
    ROW("Uses", "%llu; %llu missed, %llu late, %llu refused, %llu not counted", COUNT_AT("uses"),
        COUNT_AT("misses"), COUNT_AT("late"), COUNT_AT("refusals"), COUNT_AT("dropped_uses"));
    ROW("Loading", "%s read, %s moved; %llu running, %llu waiting, %llu planned",
        SIZE_AT("bytes_read"), SIZE_AT("moved_bytes"), COUNT_AT("running_loads"),
        COUNT_AT("waiting_holds"), COUNT_AT("planned_loads"));
    if (COUNT_AT("loads"))
        ROW("Device", "%s; measured %.2f ms a read and %s/s", text_or(status, "device", "real"),
            (double)COUNT_AT("seek_us") / 1000, SIZE_AT("bytes_per_second"));
    else
        ROW("Device", "%s; not measured yet", text_or(status, "device", "real"));
    const json_t *roots = json_object_get(status, "roots");
    for (size_t i = 0; i < json_array_size(roots); i++) {
        table_cell(table, "%s", i ? "" : "Roots");
        table_cell(table, "%s", json_string_value(json_array_get(roots, i)));
    }
    ROW("Statistics", "%s", text_or(status, "db_trouble", text_or(status, "db", "in memory only")));
    ROW("Cache", "%s", text_or(status, "cache", "none"));
    ROW("Socket", "%s", text_or(status, "socket", "none"));
    table_print(table);
}

int command_status(invocation_t *call)
{
    command_parse(call, &(flag_set_t){.doc = "Shows the state of the running daemon."}, NULL, 0, 0);
    failure_t failure;
    json_t *status = control_command(call, "status", &failure);
    if (!status)
        return command_fail(&failure);
    if (call->json) {
        output_json(status);
    } else {
        print_status(status);
        json_decref(status);
    }
    return EXIT_SUCCESS;
}
