/* Joins the daemon's parts, carries events between them, and ticks them before every wait of the
 * loop. Only for server.c, which starts and stops them, and only on the loop's thread. */
#ifndef STREAMD_SERVER_WIRING_H
#define STREAMD_SERVER_WIRING_H

#include "daemon/server/commands.h"
#include "daemon/server/jobs.h"
#include "daemon/server/listener.h"
#include "daemon/server/old_heaps.h"
#include "daemon/server/rule_check.h"
#include "daemon/server/shortage.h"
#include "daemon/server/trim.h"

typedef struct server {
    uv_loop_t *loop;
    const settings_t *settings;
    limited_log_t log;
    char *db_path; /* either is NULL if there is no place for it */
    char *cache_path;
    bool owns_process;
    bool stopping;

    shared_memory_t heap;
    shared_memory_t table;
    core_t *core;
    assets_t *assets;
    watch_t *watch;
    worker_t *loader;
    stats_service_t *stats;
    recorder_t *recorder;
    journal_t *journal;

    jobs_t jobs;
    trim_t trim;
    shortage_t shortage;
    old_heaps_t old_heaps;
    rule_files_t rules;
    rule_check_t rule_check;
    declarer_t declarer;
    describer_t describer;
    range_index_t ranges;
    cache_fill_t cache_fill;
    games_t games;
    connections_t connections;
    listener_t listener;
    status_sources_t status;
    commands_t commands;

    uv_prepare_t before_wait;
    uv_timer_t alarm; /* only ends a wait */
    int64_t timed_us;
    int64_t timed_cpu_us;
} server_t;

core_host_t wiring_core_host(server_t *server);

/* For watch_start; `user` is the server. */
void wiring_on_file_changed(const char *name, void *user);

/* Once the core, the assets and the threads exist. Starts the ticking. */
void wiring_connect(server_t *server, const char *socket_path);

#endif
