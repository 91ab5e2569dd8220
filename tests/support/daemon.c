#include "tests/support/daemon.h"

#include "base/memory.h"
#include "tools/streamctl/control.h"

static const char *const *joined(const char *const *first, const char *const *second)
{
    const char **all = scratch_keep(NEW_ARRAY(const char *, 128));
    size_t count = 0;
    while (*first)
        all[count++] = *first++;
    while (second && *second)
        all[count++] = *second++;
    return all;
}

static json_t *try_status(const daemon_t *daemon)
{
    return control_command(&(invocation_t){.socket = daemon->socket}, "status", &(failure_t){""});
}

static bool answers(const daemon_t *daemon)
{
    if (process_has_ended(daemon->process)) {
        fprintf(stderr, "the daemon did not start:\n%s", daemon_log(daemon));
        abort();
    }
    json_t *status = try_status(daemon);
    json_decref(status);
    return status != NULL;
}

daemon_t daemon_start(const char *const *arguments)
{
    return daemon_start_at(scratch_path("daemon.sock"), arguments);
}

daemon_t daemon_start_at(const char *socket, const char *const *arguments)
{
    daemon_t daemon = {
        .socket = socket, .db = scratch_path("stats.db"), .log_path = scratch_path("daemon.log")};
    const char *const *defaults = ARGS(
        (STREAMD), "--config", process_null_device, "--socket", daemon.socket, "--db", daemon.db,
        "--cache", scratch_path("cache"), "--assets", scratch_path("assets/"), "--budget", "8M");
    daemon.process =
        process_start(joined(defaults, arguments), scratch_path("daemon.out"), daemon.log_path);
    WAIT_UNTIL(answers(&daemon));
    return daemon;
}

void daemon_stop(daemon_t *daemon)
{
    process_stop(daemon->process);
    int status = process_wait(daemon->process);
    if (status)
        fprintf(stderr, "the daemon exited with %d:\n%s", status, daemon_log(daemon));
    CHECK(status == 0);
}

void daemon_kill(daemon_t *daemon)
{
    process_kill(daemon->process);
    int status = process_wait(daemon->process);
    if (status != PROCESS_KILLED)
        fprintf(stderr, "the daemon had exited with %d:\n%s", status, daemon_log(daemon));
    CHECK(status == PROCESS_KILLED);
}

const char *daemon_log(const daemon_t *daemon)
{
    return scratch_keep(file_read(daemon->log_path, NULL));
}

json_t *daemon_status(const daemon_t *daemon)
{
    json_t *status = try_status(daemon);
    if (!status)
        fprintf(stderr, "the daemon does not answer:\n%s", daemon_log(daemon));
    CHECK(status);
    return status;
}

double daemon_number(const daemon_t *daemon, const char *key)
{
    json_t *status = daemon_status(daemon);
    double number = json_number_at(status, key);
    json_decref(status);
    return number;
}

outcome_t daemon_ctl(const daemon_t *daemon, const char *const *arguments)
{
    return process_run(joined(ARGS((STREAMCTL), "--socket", daemon->socket), arguments));
}

json_t *daemon_ctl_json(const daemon_t *daemon, const char *const *arguments)
{
    return process_run_json(
        joined(ARGS((STREAMCTL), "--json", "--socket", daemon->socket), arguments));
}

double database_uses(const char *db)
{
    json_t *contexts = process_run_json(ARGS((STREAMCTL), "contexts", "--json", "--db", db));
    double uses = 0;
    for (size_t i = 0; i < json_array_size(contexts); i++)
        uses += json_number_at(json_array_get(contexts, i), "uses");
    json_decref(contexts);
    return uses;
}

streamd_client *daemon_client(const daemon_t *daemon, const streamd_options *options)
{
    streamd_client *client =
        control_open_client(&(invocation_t){.socket = daemon->socket}, options, &(failure_t){""});
    CHECK(client);
    return client;
}

streamd_asset client_asset(streamd_client *client, const char *name, streamd_kind kind)
{
    streamd_asset asset;
    CHECK(streamd_register_asset(client, name, kind, &asset) == STREAMD_OK);
    return asset;
}

static bool is_waiting(streamd_client *client, streamd_status status)
{
    streamd_flush(client);
    return status == STREAMD_PENDING || status == STREAMD_DISCONNECTED;
}

streamd_status client_await(streamd_client *client, streamd_handle handle)
{
    streamd_status status;
    WAIT_UNTIL(!is_waiting(client, status = streamd_poll(client, handle)));
    return status;
}

streamd_context client_enter_loaded(streamd_client *client, const char *name)
{
    streamd_context context;
    CHECK(streamd_register_context(client, name, &context) == STREAMD_OK);
    CHECK(streamd_enter(client, context) == STREAMD_OK);
    WAIT_UNTIL(!is_waiting(client, streamd_get_progress(client, context, NULL)));
    return context;
}
