/* What the tests of a running daemon's tools share. Results live until the test exits. */
#ifndef STREAMD_TESTS_LIVE_FIXTURE_H
#define STREAMD_TESTS_LIVE_FIXTURE_H

#include "base/memory.h"
#include "tests/support/daemon.h"

#include <criterion/criterion.h>
#include <string.h>

#define RATE 48000
#define TRACE_HEADER "time_ms,event,context,asset,latency,duration_ms\n"

/* Runs streamctl, which must succeed, for its text or its JSON. */
const char *ctl_text(const daemon_t *daemon, const char *const *arguments);
const json_t *ctl_json(const daemon_t *daemon, const char *const *arguments);

/* The same for any command, with no daemon. */
const json_t *run_json(const char *const *command);

/* Follows a path of keys and indexes, such as "run.worst.0.asset". NULL if it leads nowhere. */
const json_t *json_at(const json_t *json, const char *path);
double number_at(const json_t *json, const char *path);
const char *text_at(const json_t *json, const char *path);

/* A reference that is ready. */
streamd_handle hold_ready(streamd_client *client, const char *name, streamd_latency latency);

/* Uses an asset once, and returns how that ended. */
streamd_status use_once(streamd_client *client, const char *name, streamd_latency latency);

#endif
