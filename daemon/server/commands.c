#include "daemon/server/commands.h"

#include "base/text.h"
#include "daemon/server/chores.h"
#include "daemon/server/status.h"

typedef struct command {
    const char *name;
    void (*run)(connection_t *connection, const json_t *request);
} command_t;

static void reply_error(connection_t *connection, const char *text)
{
    connection_reply(connection, json_pack("{so}", "error", status_text(text)));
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

/* The tool has changed the database. */
static void run_refresh(connection_t *connection, const json_t *request)
{
    (void)request;
    core_refresh_profiles(connection->server->core);
    reply_status(connection);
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
        {"status", run_status},
        {"save", run_save},
        {"refresh", run_refresh},
        {"cache", run_cache},
    };
    const char *name = json_string_value(json_object_get(request, "command"));
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i].name)) {
            commands[i].run(connection, request);
            return;
        }
    reply_error(connection, "the daemon does not know this command: it may be older than the tool");
}
