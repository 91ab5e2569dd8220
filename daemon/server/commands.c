#include "daemon/server/commands.h"

#include "base/text.h"
#include "daemon/server/chores.h"
#include "daemon/server/monitor.h"
#include "daemon/server/status.h"

typedef struct command {
    const char *name;
    void (*run)(connection_t *connection, const json_t *request);
} command_t;

static void reply_error(connection_t *connection, const char *text)
{
    connection_reply(connection, json_pack("{so}", "error", json_of_text(text)));
}

static void reply_status(connection_t *connection)
{
    connection_reply(connection, status_describe(connection->server));
}

static void run_status(connection_t *connection, const json_t *request)
{
    (void)request;
    reply_status(connection);
}

static void on_stats_done(void *user, const failure_t *failure)
{
    connection_t *connection = user;
    if (failure)
        reply_error(connection, failure->text);
    else if (connection->server->stopping)
        reply_error(connection, "the daemon is stopping");
    else
        reply_status(connection);
}

/* Saves all that games have sent so far, so that the tool can read the database itself. */
static void run_save(connection_t *connection, const json_t *request)
{
    (void)request;
    connection_drain_games(connection->server);
    stats_service_sync(connection->server->stats, on_stats_done, connection);
}

static void on_overrides(void *user, const rule_list_t *rules, const failure_t *failure)
{
    connection_t *connection = user;
    if (!connection->server->stopping)
        chores_apply_rules(connection->server, rules);
    on_stats_done(connection, failure);
}

/* The tool has changed the database. */
static void run_refresh(connection_t *connection, const json_t *request)
{
    (void)request;
    core_refresh_profiles(connection->server->core);
    stats_service_load_overrides(connection->server->stats, on_overrides, connection);
}

static void on_overrides_known(void *user, const rule_list_t *rules, const failure_t *failure)
{
    (void)rules;
    on_stats_done(user, failure);
}

/* The status, once the overrides of the start and of earlier requests are in force. */
static void run_rules(connection_t *connection, const json_t *request)
{
    (void)request;
    stats_service_load_overrides(connection->server->stats, on_overrides_known, connection);
}

/* With neither a latency nor a residency, clears the glob's override. */
static void run_override(connection_t *connection, const json_t *request)
{
    stats_service_t *stats = connection->server->stats;
    const char *latency = json_string_value(json_object_get(request, "latency"));
    const char *resident = json_string_value(json_object_get(request, "resident"));
    rule_t rule = {.glob = (char *)json_string_value(json_object_get(request, "glob"))};
    if (!rule.glob || (latency && !latency_parse(latency, &rule.latency)) ||
        (resident && !residency_parse(resident, &rule.residency)))
        reply_error(connection,
                    "the daemon does not know this override: it may be older than the tool");
    else if (latency || resident)
        stats_service_set_override(stats, &rule, on_overrides, connection);
    else
        stats_service_clear_override(stats, rule.glob, on_overrides, connection);
}

static void run_budget(connection_t *connection, const json_t *request)
{
    uint64_t heap_bytes = connection->server->settings->budget;
    uint64_t bytes = (uint64_t)json_integer_value(json_object_get(request, "bytes"));
    if (bytes >= SETTINGS_MIN_BUDGET && bytes <= heap_bytes) {
        core_set_budget(connection->server->core, bytes);
        reply_status(connection);
        return;
    }
    failure_t failure;
    failure_set(&failure,
                "the budget must be from %s to the heap's size, which is %s; for more, start "
                "streamd with a larger --budget",
                text_of_size(SETTINGS_MIN_BUDGET).text, text_of_size(heap_bytes).text);
    reply_error(connection, failure.text);
}

static void run_snapshot(connection_t *connection, const json_t *request)
{
    connection_reply(connection, monitor_snapshot(connection->server, request));
}

static void run_journal(connection_t *connection, const json_t *request)
{
    connection_reply(connection, monitor_journal(connection->server, request));
}

static void run_cache(connection_t *connection, const json_t *request)
{
    (void)request;
    chores_fill_cache(connection->server);
    reply_status(connection);
}

void commands_run(connection_t *connection, const json_t *request)
{
    static const command_t commands[] = {
        {"status", run_status}, {"save", run_save},         {"refresh", run_refresh},
        {"cache", run_cache},   {"rules", run_rules},       {"override", run_override},
        {"budget", run_budget}, {"snapshot", run_snapshot}, {"journal", run_journal},
    };
    const char *name = json_string_value(json_object_get(request, "command"));
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i].name)) {
            commands[i].run(connection, request);
            return;
        }
    reply_error(connection, "the daemon does not know this command: it may be older than the tool");
}
