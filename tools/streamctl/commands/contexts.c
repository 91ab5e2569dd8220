/* streamctl contexts */
#include "daemon/stats/queries.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"

#include <inttypes.h>
#include <stdlib.h>

static const flag_set_t flags = {
    .doc = "Lists every known context, with totals over all runs.\v"
           "A use that names no context counts for each active one, or for " NO_CONTEXT_NAME
           " if there is none."};

static void print_json(const context_list_t *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const context_total_t *total = &list->contexts[i];
        json_array_append_new(
            array, json_pack("{so sI sI sf sI sI sI}", "context", json_of_text(total->name), "runs",
                             (json_int_t)total->runs, "visits", (json_int_t)total->visits,
                             "played_s", total->played_s, "assets", (json_int_t)total->assets,
                             "uses", (json_int_t)total->uses, "late", (json_int_t)total->late));
    }
    output_json(array);
}

static void print_table(const context_list_t *list)
{
    if (!list->count) {
        output_line(
            "Nothing has been learned yet. Play the game, or see 'streamctl import --help'.");
        return;
    }
    table_t *table = TABLE("CONTEXT", ">RUNS", ">VISITS", ">PLAYED", ">ASSETS", ">USES", ">LATE");
    for (size_t i = 0; i < list->count; i++) {
        const context_total_t *total = &list->contexts[i];
        table_cell(table, "%s", total->name);
        table_cell(table, "%" PRIu64, total->runs);
        table_cell(table, "%" PRIu64, total->visits);
        table_cell(table, "%s", output_duration(total->played_s).text);
        table_cell(table, "%" PRIu64, total->assets);
        table_cell(table, "%" PRIu64, total->uses);
        table_cell(table, "%" PRIu64, total->late);
    }
    table_print(table);
}

int command_contexts(invocation_t *call)
{
    command_parse(call, &flags, NULL, 0, 0);
    failure_t failure;
    context_list_t list = {0};
    store_t *store = database_read(call, &failure);
    bool ok = store && query_contexts(store, &list, &failure);
    store_close(store);
    if (ok)
        (call->json ? print_json : print_table)(&list);
    context_list_clear(&list);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}
