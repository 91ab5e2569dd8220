/* The daemon's statistics. Every call is for the loop's thread and none of them waits: SQLite runs
 * on threads of the service's own. While nothing is being counted, nothing wakes up.
 *
 * Trouble with the database never stops the service. It logs one message, learns in memory, and
 * saves that once it can.
 *
 * A request's callback is called exactly once, later, on the loop, and before that of
 * stats_service_stop. Requests other than profiles are answered in the order they were made. One
 * that there is no memory for is answered at once, with a failure. */
#ifndef STREAMD_STATS_SERVICE_H
#define STREAMD_STATS_SERVICE_H

#include "daemon/declarations/declarations.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/runs.h"
#include "daemon/stats/tally.h"

#include <uv.h>

typedef struct stats_service stats_service_t;

typedef struct stats_options {
    const char *database; /* NULL to learn in memory only */
    const char *profile;  /* a shipped database, which is only read; NULL for none */
    logger_t logger;      /* called on the loop */
    int lock_wait_ms;     /* before a locked database counts as trouble; default 2000 */
} stats_options_t;

/* `failure` is NULL for success, and lasts only for the call. */
typedef void stats_done_fn(void *user, const failure_t *failure);

/* The profile may be empty, and is NULL only if memory ran out. The callee passes it to
 * profile_free. */
typedef void stats_profile_fn(void *user, profile_t *profile);

/* `rules` is every override now in force, even after a failure to save one, or NULL if memory ran
 * out. Both arguments last only for the call. */
typedef void stats_rules_fn(void *user, const rule_list_t *rules, const failure_t *failure);

/* Copies the options. NULL only if the system refuses a thread, or memory runs out. */
stats_service_t *stats_service_start(uv_loop_t *loop, const stats_options_t *options,
                                     failure_t *failure);

/* Saves everything, frees the service, and calls `done`, whose failure says what was not saved.
 * Meanwhile the loop must run, and neither the service nor its tally may be used. */
void stats_service_stop(stats_service_t *service, stats_done_fn *done, void *user);

/* Count into this, with times from clock_now_us. The service takes its batches. */
tally_t *stats_service_tally(stats_service_t *service);

/* Ends the run, as when the last client has gone. The next one begins with whatever is counted
 * next. `streamctl late` shows the latest run. */
void stats_service_end_run(stats_service_t *service);

/* The profile of a context, or of all contexts for zero, including what this run has saved. Those
 * of all contexts have a thread to themselves, so they delay nothing else. */
void stats_service_profile(stats_service_t *service, uint64_t context, stats_profile_fn *done,
                           void *user);

/* Calls `done` once all that has been counted so far is in the file, or cannot be. */
void stats_service_sync(stats_service_t *service, stats_done_fn *done, void *user);

/* See overrides.h. Arguments are copied. */
void stats_service_load_overrides(stats_service_t *service, stats_rules_fn *done, void *user);
void stats_service_set_override(stats_service_t *service, const rule_t *rule, stats_rules_fn *done,
                                void *user);
void stats_service_clear_override(stats_service_t *service, const char *glob, stats_rules_fn *done,
                                  void *user);

/* Takes over what a game has declared, for `streamctl ship` and the simulator to read. A context's
 * first rows in a run replace those of earlier runs. With no usable database they are dropped. */
void stats_service_save_declarations(stats_service_t *service, declaration_rows_t *rows);

/* What is wrong with the database now, for a status display; NULL if nothing is. */
const char *stats_service_trouble(const stats_service_t *service);

#endif
