/* streamctl runs */
#include "daemon/stats/runs.h"
#include "daemon/stats/queries.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

static const flag_set_t flags = {
    .doc = "Lists every run, oldest first.\v"
           "Old runs are rolled up: they still count, but no longer one by one. A forgotten run "
           "counts for nothing, and stays listed so that no merge or import brings it back."};

static const char *const states[] = {
    [RUN_KEPT] = "kept", [RUN_ROLLED_UP] = "rolled up", [RUN_FORGOTTEN] = "forgotten"};

static void print_json(const run_list_t *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const run_total_t *run = &list->runs[i];
        bool kept = run->state == RUN_KEPT;
        json_array_append_new(
            array, json_pack("{ss sI ss so? so? so? so?}", "run", run_label(run->id).text,
                             "started_ms", (json_int_t)run->started_ms, "state", states[run->state],
                             "source", *run->source ? json_of_text(run->source) : NULL, "played_s",
                             kept ? json_real(run->played_s) : NULL, "uses",
                             kept ? json_integer((json_int_t)run->uses) : NULL, "late",
                             kept ? json_integer((json_int_t)run->late) : NULL));
    }
    output_json(array);
}

static void print_table(const run_list_t *list)
{
    table_t *table = TABLE("RUN", "STARTED", "STATE", ">PLAYED", ">USES", ">LATE", "SOURCE");
    for (size_t i = 0; i < list->count; i++) {
        const run_total_t *run = &list->runs[i];
        char started[32];
        struct tm local = {0};
        localtime_r(&(time_t){run->started_ms / 1000}, &local);
        strftime(started, sizeof started, "%Y-%m-%d %H:%M", &local);
        table_cell(table, "%s", run_label(run->id).text);
        table_cell(table, "%s", started);
        table_cell(table, "%s", states[run->state]);
        if (run->state == RUN_KEPT) {
            table_cell(table, "%s", output_duration(run->played_s).text);
            table_cell(table, "%" PRIu64, run->uses);
            table_cell(table, "%" PRIu64, run->late);
        } else {
            for (int column = 0; column < 3; column++)
                table_cell(table, "-");
        }
        table_cell(table, "%s", *run->source ? run->source : "live");
    }
    table_print(table);
}

int command_runs(invocation_t *call)
{
    command_parse(call, &flags, NULL, 0, 0);
    failure_t failure;
    run_list_t list = {0};
    store_t *store = database_read(call, &failure);
    bool ok = store && query_runs(store, &list, &failure);
    store_close(store);
    if (ok)
        (call->json ? print_json : print_table)(&list);
    run_list_clear(&list);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}
