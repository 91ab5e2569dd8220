/* streamctl export */
#include "tools/streamctl/database.h"
#include "tools/streamctl/stats_csv.h"

#include <stdlib.h>
#include <unistd.h>

static const struct argp argp = {
    .doc =
        "Writes the statistics to standard output as CSV, with a row for each run, context and "
        "asset.\v"
        "A row without an asset counts the visits that next_context followed. A name that a "
        "spreadsheet would run as a formula has an apostrophe in front. 'streamctl import' reads "
        "the table back, whole or summed up."};

int command_export(invocation_t *call)
{
    command_parse(call, &argp, NULL, 0, 0);
    failure_t failure;
    store_t *store = database_read(call, &failure);
    bool ok = store && stats_csv_write(store, stdout, isatty(STDOUT_FILENO), &failure);
    store_close(store);
    return ok ? EXIT_SUCCESS : command_fail(&failure);
}
