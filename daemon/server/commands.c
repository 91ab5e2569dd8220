#include "daemon/server/commands.h"

#include "base/memory.h"
#include "daemon/server/monitor.h"

#include <string.h>

/* Each rule takes about 5 microseconds to write, so a loader writes a status that has more. */
#define MOST_RULES_ON_THE_LOOP 32

/* One request, until it is answered. */
typedef struct call {
    commands_t *commands;
    connection_t *connection;
    const json_t *request; /* only until commands_run returns */
    /* For a status with many rules. */
    task_t writing;
    json_t *status;
    rule_t *rules;
    size_t rule_count;
    reply_t written;
} call_t;

static void reply(call_t *call, json_t *answer)
{
    connection_reply(call->connection, reply_of_json(answer));
    memory_free(call);
}

static void reply_error(call_t *call, const char *text)
{
    reply(call, json_pack("{so}", "error", json_of_text(text)));
}

static void write_status(task_t *task)
{
    call_t *call = CONTAINER_OF(task, call_t, writing);
    status_add_rules(call->status, call->rules, call->rule_count);
    call->written = reply_of_json(call->status);
    rules_free(call->rules, call->rule_count);
    call->rules = NULL;
}

static void send_status(task_t *task)
{
    call_t *call = CONTAINER_OF(task, call_t, writing);
    if (call->rules) /* a loader that is stopping runs nothing */
        write_status(task);
    connection_reply(call->connection, call->written);
    memory_free(call);
}

static void reply_status(call_t *call)
{
    const rule_files_t *files = call->commands->rules;
    size_t count = call->rule_count = files->set.count;
    call->status = status_describe(call->commands->status);
    memory_mark_t mark = memory_mark();
    if (count > MOST_RULES_ON_THE_LOOP && (call->rules = NEW_ARRAY(rule_t, count))) {
        rules_copy(call->rules, files->set.rules, count);
        if (!memory_failed_since(mark)) {
            call->writing = (task_t){write_status, .finish = send_status};
            worker_submit(files->loader, &call->writing);
            return;
        }
        rules_free(call->rules, count);
    }
    status_add_rules(call->status, files->set.rules, count);
    reply(call, call->status);
}

static void on_stats_done(void *user, const failure_t *failure)
{
    call_t *call = user;
    if (failure)
        reply_error(call, failure->text);
    else if (call->commands->stopping)
        reply_error(call, "the daemon is stopping");
    else
        reply_status(call);
}

/* Saves all that games have sent so far, so that the tool can read the database itself. */
static void run_save(call_t *call)
{
    connections_drain_games(call->commands->connections);
    stats_service_sync(call->commands->stats, on_stats_done, call);
}

void commands_apply_overrides(void *user, const rule_list_t *overrides, const failure_t *failure)
{
    (void)failure; /* the service has logged it */
    commands_t *commands = user;
    const settings_t *settings = commands->status->settings;
    if (overrides && !commands->stopping)
        rule_files_set(commands->rules, settings->rules, settings->rule_count, overrides->rules,
                       overrides->count);
}

static void on_overrides(void *user, const rule_list_t *rules, const failure_t *failure)
{
    call_t *call = user;
    commands_apply_overrides(call->commands, rules, failure);
    on_stats_done(call, failure);
}

/* The tool has changed the database. */
static void run_refresh(call_t *call)
{
    core_refresh_profiles(call->commands->core);
    stats_service_load_overrides(call->commands->stats, on_overrides, call);
}

static void on_overrides_known(void *user, const rule_list_t *rules, const failure_t *failure)
{
    (void)rules;
    on_stats_done(user, failure);
}

/* The status, once the overrides of the start and of earlier requests are in force. */
static void run_rules(call_t *call)
{
    stats_service_load_overrides(call->commands->stats, on_overrides_known, call);
}

/* With no field to set, clears the glob's override. */
static void run_override(call_t *call)
{
    stats_service_t *stats = call->commands->stats;
    const char *latency = json_string_value(json_object_get(call->request, "latency"));
    const char *resident = json_string_value(json_object_get(call->request, "resident"));
    const char *store = json_string_value(json_object_get(call->request, "store"));
    const char *channels = json_string_value(json_object_get(call->request, "channels"));
    rule_t rule = {.glob = (char *)json_string_value(json_object_get(call->request, "glob"))};
    if (!rule.glob || (latency && !latency_parse(latency, &rule.latency)) ||
        (resident && !residency_parse(resident, &rule.residency)) ||
        (store && !store_parse(store, &rule.store)) ||
        (channels && !channels_parse(channels, &rule.channels)))
        reply_error(call, "the daemon does not know this override: it may be older than the tool");
    else if (rule_sets_any(&rule))
        stats_service_set_override(stats, &rule, on_overrides, call);
    else
        stats_service_clear_override(stats, rule.glob, on_overrides, call);
}

static void run_budget(call_t *call)
{
    uint64_t heap_bytes = call->commands->status->settings->budget;
    uint64_t bytes = (uint64_t)json_integer_value(json_object_get(call->request, "bytes"));
    if (bytes >= SETTINGS_MIN_BUDGET && bytes <= heap_bytes) {
        core_set_budget(call->commands->core, bytes);
        call->commands->rules->changed = true; /* they may no longer fit */
        reply_status(call);
        return;
    }
    failure_t failure;
    failure_set(&failure,
                "the budget must be from %s to the heap's size, which is %s; for more, start "
                "streamd with a larger --budget",
                text_of_size(SETTINGS_MIN_BUDGET).text, text_of_size(heap_bytes).text);
    reply_error(call, failure.text);
}

static void run_snapshot(call_t *call)
{
    reply(call, monitor_snapshot(call->commands->status, call->request));
}

static void run_journal(call_t *call)
{
    reply(call, monitor_journal(call->commands->status, call->request));
}

static void run_cache(call_t *call)
{
    const char *word = json_string_value(json_object_get(call->request, "store"));
    streamd_store store = STREAMD_STORE_DEFAULT;
    if (word && !store_parse(word, &store))
        reply_error(call, "the daemon does not know this store: it may be older than the tool");
    else if (!cache_fill_start(call->commands->cache_fill, store))
        reply_error(call, "the cache is being filled with another --store; wait until that ends");
    else
        reply_status(call);
}

void commands_run(void *commands, connection_t *connection, const json_t *request)
{
    static const struct {
        const char *name;
        void (*run)(call_t *call);
    } table[] = {
        {"status", reply_status}, {"save", run_save},         {"refresh", run_refresh},
        {"cache", run_cache},     {"rules", run_rules},       {"override", run_override},
        {"budget", run_budget},   {"snapshot", run_snapshot}, {"journal", run_journal},
    };
    call_t *call = NEW(call_t);
    if (!call) {
        connection_reply(connection, reply_of_json(json_pack("{ss}", "error", OUT_OF_MEMORY)));
        return;
    }
    *call = (call_t){commands, connection, .request = request};
    const char *name = json_string_value(json_object_get(request, "command"));
    for (size_t i = 0; name && i < COUNT_OF(table); i++)
        if (!strcmp(name, table[i].name)) {
            table[i].run(call);
            return;
        }
    reply_error(call, "the daemon does not know this command: it may be older than the tool");
}
