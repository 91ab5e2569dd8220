/* streamctl merge */
#include "daemon/stats/merge.h"
#include "daemon/stats/sql.h"
#include "tools/streamctl/database.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/progress.h"

#include <inttypes.h>
#include <stdlib.h>

static const flag_set_t flags = {
    .arguments = "DB...",
    .doc = "Adds other databases to the one that --db names, which is created if need be.\v"
           "The result is the same in any order, and no run counts twice, so it is safe to merge a "
           "playtester's database again after more play. Overrides and each context's declarations "
           "are merged too, and the latest "
           "win. The other databases are only read. If any of them fails, nothing changes."};

/* Without a store to merge into, it only checks that each one opens. */
static bool merge_all(const invocation_t *call, store_t *store, merge_counts_t *counts,
                      failure_t *failure)
{
    progress_t progress = {.label = store ? "Merging" : "Checking"};
    bool ok = true;
    for (size_t i = 0; ok && i < call->argument_count; i++) {
        progress_show(&progress, (double)i, (double)call->argument_count);
        store_t *source = store_open(
            &(store_options_t){.path = call->arguments[i], .cache_kib = 4096}, NULL, failure);
        ok = source && (!store || merge_store(store, source, counts, failure));
        store_close(source);
    }
    return ok;
}

int command_merge(invocation_t *call)
{
    command_parse(call, &flags, NULL, 1, ANY_NUMBER);
    failure_t failure;
    store_t *store = merge_all(call, NULL, NULL, &failure) ? database_write(call, &failure) : NULL;
    if (!store)
        return command_fail(&failure);

    merge_counts_t counts = {0};
    store_begin(store);
    if (!merge_all(call, store, &counts, &failure))
        sql_refuse(store, "%s", failure.text);
    bool ok = store_end(store, &failure);
    store_close(store);
    if (!ok)
        return command_fail(&failure);
    database_tell_daemon(call);

    if (call->json)
        output_json(json_pack("{sI sI sI sI}", "databases", (json_int_t)call->argument_count,
                              "added_runs", (json_int_t)counts.added, "updated_runs",
                              (json_int_t)counts.updated, "known_runs", (json_int_t)counts.known));
    else
        output_line("Merged %zu database%s: %" PRIu64 " run%s added, %" PRIu64 " updated, %" PRIu64
                    " already there.",
                    call->argument_count, plural(call->argument_count), counts.added,
                    plural(counts.added), counts.updated, counts.known);
    return EXIT_SUCCESS;
}
