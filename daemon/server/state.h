/* The server's state, for its own files only. Everything here belongs to the loop's thread. */
#ifndef STREAMD_SERVER_STATE_H
#define STREAMD_SERVER_STATE_H

#include "base/clock.h"
#include "base/memory.h"
#include "base/worker.h"
#include "daemon/assets/watch.h"
#include "daemon/core/inspect.h"
#include "daemon/server/journal.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "daemon/server/shared_memory.h"
#include "daemon/stats/service.h"

#include <sys/queue.h>

#define SERVER_MAX_CONNECTIONS 128

typedef struct connection connection_t;
typedef struct game game_t;
typedef struct recorder recorder_t;
typedef struct recording recording_t;

typedef struct cache_fill {
    bool running;
    size_t total;
    size_t done;
    size_t failed;
    uint64_t bytes;
} cache_fill_t;

struct server {
    uv_loop_t *loop;
    const settings_t *settings;
    logger_t logger;
    char *db_path; /* either is NULL if there is no place for it */
    char *cache_path;
    int64_t started_us;
    bool stopping;
    unsigned users; /* one until it has stopped, and one for each handle that is closing */

    shared_memory_t heap;
    shared_memory_t table;
    core_t *core;
    assets_t *assets;
    watch_t *watch;
    stats_service_t *stats;
    tally_t *tally;
    uint64_t profiles_asked;
    uint64_t profiles_given;
    journal_t *journal;
    recorder_t *recorder; /* NULL unless runs are recorded */

    listener_t listener;
    uv_poll_t accepting;
    int64_t accept_again_us; /* zero unless descriptors ran out */
    TAILQ_HEAD(, connection) connections;
    size_t connection_count;
    LIST_HEAD(, game) games;
    size_t game_count;
    size_t tracked_game_count;
    uint64_t dropped_uses;

    /* The loop ticks before every wait. The alarm only ends a wait. */
    uv_prepare_t before_wait;
    uv_timer_t alarm;
    int64_t timed_us;
    int64_t timed_cpu_us;
    int64_t longest_turn_us;

    worker_t *loader;
    core_job_t *read_in_place[CORE_MAX_JOBS]; /* done during this tick, on the loop itself */
    size_t read_in_place_count;
    uint64_t read_in_place_bytes;
    int64_t trim_at_us; /* zero if there is nothing to give back */
    int64_t complaints_since_us;
    unsigned complaints;

    rule_t *rules; /* the settings', then the database's */
    size_t rule_count;
    bool rules_changed; /* since the files were last listed for them */
    struct listing *rule_listing;
    cache_fill_t cache_fill;
    struct remains *remains;
};

/* Logs what a client or a file can cause again and again, unless that has been done a lot lately.
 */
void server_complain(server_t *server, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
