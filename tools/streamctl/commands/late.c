/* streamctl late */
#include "daemon/stats/queries.h"
#include "daemon/stats/runs.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/late_advice.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/table.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct options {
    bool all;
    uint64_t run;
} options_t;

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    options_t *options = state->input;
    if (key == 'a')
        options->all = true;
    else if (key == 'r')
        options->run = command_run_argument(state, value);
    else
        return ARGP_ERR_UNKNOWN;
    if (options->all && options->run)
        argp_error(state, "give --all or --run, not both");
    return 0;
}

static const struct argp argp = {
    .options = (const struct argp_option[]){{"all", 'a', NULL, 0, "Add up all runs", 0},
                                            {"run", 'r', "RUN", 0,
                                             "Show this run, as 'streamctl runs' names it", 0},
                                            {0}},
    .parser = parse_option,
    .doc =
        "Shows the late uses of the latest live run by asset, worst first, each with its cause "
        "and the change that would fix it.\v"
        "A use is late if its first bytes were not there within its latency, if it found no room, "
        "or if its playback ran dry."};

static void print_json(const late_list_t *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const late_total_t *entry = &list->entries[i];
        char *fix = late_fix(entry);
        json_array_append_new(
            array, json_pack("{so sI sI ss ss so}", "asset", json_of_text(entry->asset), "late",
                             (json_int_t)entry->late, "uses", (json_int_t)entry->uses, "latency",
                             latency_name(entry->latency.level), "cause",
                             late_cause_name(entry->cause), "fix", json_of_text(fix)));
        free(fix);
    }
    output_json(array);
}

static void print_table(const late_list_t *list, uint64_t run)
{
    output_line("%" PRIu64 " of %" PRIu64 " uses %s late in %s%s.", list->late, list->uses,
                list->late == 1 ? "was" : "were", run ? "run " : "all runs",
                run ? run_label(run).text : "");
    if (!list->count)
        return;
    bool seen[LATE_CAUSE_COUNT] = {0};
    table_t *table = TABLE(">LATE", ">USES", "ASSET", "LATENCY", "CAUSE", "FIX");
    for (size_t i = 0; i < list->count; i++) {
        const late_total_t *entry = &list->entries[i];
        char *fix = late_fix(entry);
        table_cell(table, "%" PRIu64, entry->late);
        table_cell(table, "%" PRIu64, entry->uses);
        table_cell(table, "%s", entry->asset);
        table_cell(table, "%s", latency_name(entry->latency.level));
        table_cell(table, "%s", late_cause_name(entry->cause));
        table_cell(table, "%s", fix);
        free(fix);
        seen[entry->cause] = true;
    }
    putchar('\n');
    table_print(table);
    putchar('\n');
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        if (seen[cause])
            output_line("%s: %s", late_cause_name(cause), late_explanation(cause));
}

int command_late(invocation_t *call)
{
    options_t options = {0};
    command_parse(call, &argp, &options, 0, 0);
    failure_t failure;
    late_list_t list = {0};
    store_t *store = database_read(call, &failure);
    bool ok = store &&
              (options.all || options.run || query_latest_run(store, &options.run, &failure)) &&
              query_late(store, options.run, &list, &failure);
    store_close(store);
    if (ok && call->json)
        print_json(&list);
    else if (ok)
        print_table(&list, options.run);
    late_list_clear(&list);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}
