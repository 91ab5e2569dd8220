/* A real daemon for a test, with its socket, database and cache in the scratch folder and its root
 * at scratch_path("assets"). It dies with the test. */
#ifndef STREAMD_TESTS_DAEMON_H
#define STREAMD_TESTS_DAEMON_H

#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <streamd/streamd.h>

typedef struct daemon {
    pid_t process;
    const char *socket;
    const char *db;
    const char *log_path;
} daemon_t;

/* Returns once it answers. `arguments` come after the defaults, as in ARGS("--budget", "1M"), and
 * may be NULL. A daemon that is started again has the same paths. */
daemon_t daemon_start(const char *const *arguments);

/* The same at another socket, for a second daemon. */
daemon_t daemon_start_at(const char *socket, const char *const *arguments);

/* Sends SIGTERM, and insists on a clean exit. */
void daemon_stop(daemon_t *daemon);
void daemon_kill(daemon_t *daemon);

/* What it has written to standard error so far. */
const char *daemon_log(const daemon_t *daemon);

/* The reply to `status`, which the caller owns, or one number of it. */
json_t *daemon_status(const daemon_t *daemon);
double daemon_number(const daemon_t *daemon, const char *key);

/* Runs streamctl against it, as in daemon_ctl(&daemon, ARGS("stats", "level")). The second adds
 * --json, insists on success, and returns a reference that the caller owns. */
outcome_t daemon_ctl(const daemon_t *daemon, const char *const *arguments);
json_t *daemon_ctl_json(const daemon_t *daemon, const char *const *arguments);

/* The uses of all contexts in a database file. */
double database_uses(const char *db);

/* A connected client. `options` may be NULL. */
streamd_client *daemon_client(const daemon_t *daemon, const streamd_options *options);

streamd_asset client_asset(streamd_client *client, const char *name, streamd_kind kind);

/* Flushes and polls until the handle is ready or has failed. */
streamd_status client_await(streamd_client *client, streamd_handle handle);

/* Enters a context, and waits until its list is loaded. */
streamd_context client_enter_loaded(streamd_client *client, const char *name);

#endif
