#include "tools/streamctl/database.h"

#include "base/memory.h"
#include "base/nearest.h"
#include "base/paths.h"
#include "daemon/stats/queries.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/progress.h"

#include <stdlib.h>
#include <unistd.h>

#define CACHE_KIB 32768

char *database_locate(const invocation_t *call, failure_t *failure)
{
    if (call->db)
        return text_copy(call->db);
    if (!call->socket && !control_is_running(call))
        return paths_database(call->game, failure);
    json_t *status = control_command(call, "save", failure);
    char *path = control_text(status, "db") ? text_copy(control_text(status, "db")) : NULL;
    if (status && !path)
        failure_set(failure, "the daemon keeps no database: start it with --db");
    json_decref(status);
    return path;
}

static store_t *open_located(const invocation_t *call, bool writable, bool must_exist,
                             failure_t *failure)
{
    char *path = database_locate(call, failure);
    store_options_t options = {.path = path,
                               .writable = writable && !must_exist,
                               .may_be_absent = !must_exist,
                               .cache_kib = CACHE_KIB};
    store_t *store = path ? store_open(&options, NULL, failure) : NULL;
    if (store && writable && must_exist) {
        store_close(store);
        options.writable = true;
        store = store_open(&options, NULL, failure);
    }
    free(path);
    if (store && !writable)
        store_on_progress(store, progress_show_step);
    return store;
}

store_t *database_read(const invocation_t *call, failure_t *failure)
{
    return open_located(call, false, call->db != NULL, failure);
}

store_t *database_read_or_empty(const invocation_t *call, failure_t *failure)
{
    store_t *store = open_located(call, false, false, failure);
    if (store && call->db && access(call->db, F_OK))
        log_line(NULL, "there is no database at %s, so nothing has been learned", call->db);
    return store;
}

store_t *database_write(const invocation_t *call, failure_t *failure)
{
    return open_located(call, true, false, failure);
}

store_t *database_change(const invocation_t *call, failure_t *failure)
{
    return open_located(call, true, true, failure);
}

void database_tell_daemon(const invocation_t *call)
{
    failure_t failure;
    if (!control_is_running(call))
        return;
    json_t *status = control_command(call, "refresh", &failure);
    if (!status)
        log_line(NULL, "the change is saved, but the daemon has not taken it up: %s", failure.text);
    json_decref(status);
}

void database_lacks_context(store_t *store, const char *name, failure_t *failure)
{
    context_list_t list = {0};
    nearest_t nearest = {.typed = name};
    query_contexts(store, &list, failure);
    for (size_t i = 0; i < list.count; i++)
        nearest_offer(&nearest, list.contexts[i].name);
    if (nearest.best)
        failure_set(failure, "there is no context '%s'; did you mean '%s'?", name, nearest.best);
    else
        failure_set(failure, "there is no context '%s'; 'streamctl contexts' lists them", name);
    context_list_clear(&list);
}
