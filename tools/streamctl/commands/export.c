/* streamctl export */
#include "base/arguments.h"
#include "tools/streamctl/chrome_trace.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/rules_csv.h"
#include "tools/streamctl/stats_csv.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct options {
    bool chrome;
    bool rules;
    double seconds;
} options_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    options_t *options = state->input;
    if (key == 'c')
        options->chrome = true;
    else if (key == 'r')
        options->rules = true;
    else if (key == FLAG_END && options->rules && options->chrome)
        flags_error(state, "give --rules or --chrome, not both");
    else if (key == 's')
        options->seconds = argument_number(state, "--seconds", value, 0.001, 1e6);
    else if (key == FLAG_END && options->seconds > 0 && !options->chrome)
        flags_error(state, "--seconds goes with --chrome");
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    .options =
        (const flag_t[]){
            {"rules", 'r', NULL, 0, "Instead, write the overrides that 'streamctl set' made"},
            {"chrome", 'c', NULL, 0,
             "Instead, write the running daemon's latest loads, moves and late uses as Chrome "
             "trace JSON, for Perfetto"},
            {"seconds", 's', "N", 0,
             "With --chrome, go on for N seconds, or until Ctrl-C or the daemon's end"},
            {0}},
    .parser = parse_option,
    .doc =
        "Writes the statistics to standard output as CSV, with a row for each run, context and "
        "asset.\v"
        "A row without an asset counts the visits that next_context followed. A name that a "
        "spreadsheet would run as a formula has an apostrophe in front. 'streamctl import' reads "
        "the table back, whole or summed up."};

int command_export(invocation_t *call)
{
    options_t options = {0};
    command_parse(call, &flags, &options, 0, 0);
    failure_t failure;
    if (options.chrome)
        return chrome_trace_write(call, options.seconds, &failure) ? EXIT_SUCCESS
                                                                   : command_fail(&failure);
    store_t *store = database_read(call, &failure);
    bool to_terminal = isatty(STDOUT_FILENO);
    if (store && to_terminal)
        store_on_progress(store, NULL);
    bool ok = store && (options.rules ? rules_csv_write : stats_csv_write)(store, stdout,
                                                                           to_terminal, &failure);
    output_clear_progress();
    store_close(store);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}
