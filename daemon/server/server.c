/* Puts the daemon's parts together, carries events between them, and ticks them before every wait
 * of the loop. */
#include "daemon/server/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "daemon/core/heap/table.h"
#include "daemon/core/inspect.h"
#include "daemon/server/commands.h"
#include "daemon/server/jobs.h"
#include "daemon/server/listener.h"
#include "daemon/server/old_heaps.h"
#include "daemon/server/rule_check.h"
#include "daemon/server/shortage.h"
#include "daemon/server/trim.h"
#include "platform/process.h"
#include "schema/names.h"

#include <errno.h>

#define SHORTEST_TIMED_TURN_US 100
/* For the loop, the workers, the heap, the database, one client and a file to load. */
#define SERVER_HANDLES 25
#define CLIENT_HANDLES 5
#define MAX_LOADER_THREADS 24
#define LOADER_PATIENCE_US 2000000

struct server {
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
};

/* ---- The tick ---- */

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void on_alarm(uv_timer_t *timer)
{
    (void)timer;
}

/* A turn is all that the loop does between two waits. It is timed in the thread's CPU time, which a
 * busy machine does not inflate; reading that is a system call, so short turns are added to the
 * next. */
static void time_turn(server_t *server, int64_t now_us)
{
    if (now_us - server->timed_us < SHORTEST_TIMED_TURN_US)
        return;
    int64_t cpu_us = clock_thread_cpu_us();
    if (server->timed_us && cpu_us - server->timed_cpu_us > server->status.longest_turn_us)
        server->status.longest_turn_us = cpu_us - server->timed_cpu_us;
    server->timed_us = now_us;
    server->timed_cpu_us = cpu_us;
}

/* Holds and visits need nothing here: the games' regions are looked at in every turn. */
static void make_up_for_shortage(server_t *server)
{
    core_plan_again(server->core);
    declarer_offer_file(&server->declarer, NULL);
    stats_service_load_overrides(server->stats, commands_apply_overrides, &server->commands);
}

static void tick(uv_prepare_t *prepare)
{
    server_t *server = prepare->data;
    int64_t start = clock_now_us();
    core_set_time(server->core, start);
    if (shortage_take_retry(&server->shortage, start))
        make_up_for_shortage(server);
    bool more = games_sync(&server->games, start);
    if (core_forget_names(server->core)) {
        journal_forget(server->journal, server->core);
        more = true;
    }
    server->rule_check.wanted |= server->rules.changed;
    more |= rule_files_tick(&server->rules);
    rule_check_tick(&server->rule_check);
    declarer_tick(&server->declarer);
    int64_t due = core_tick(server->core, start);
    due = earlier(due, recorder_tick(server->recorder, start));
    due = earlier(due, trim_tick(&server->trim, start));
    due = earlier(due, old_heaps_tick(&server->old_heaps, start));
    due = earlier(due, listener_tick(&server->listener, start));
    more |= jobs_finish_in_place(&server->jobs);
    games_publish_progress(&server->games, shortage_is_lasting(&server->shortage));
    more |= describer_tick(&server->describer);
    if (server->describer.serving)
        trim_later(&server->trim);

    int64_t now = clock_now_us();
    due = earlier(due, shortage_tick(&server->shortage, now));
    time_turn(server, now);
    uv_update_time(server->loop);
    if (more || due != CORE_NEVER)
        uv_timer_start(&server->alarm, on_alarm,
                       more || due <= now ? 0 : (uint64_t)(due - now + 999) / 1000, 0);
    else
        uv_timer_stop(&server->alarm);
}

/* ---- What the core asks for ---- */

static void start_job(void *user, core_job_t *job)
{
    server_t *server = user;
    if (job->kind == JOB_OPEN)
        range_index_note(&server->ranges, job->name);
    trim_later(&server->trim);
    jobs_start(&server->jobs, job);
}

static void close_source(void *user, void *source)
{
    (void)user;
    source_close(source);
}

static void discard(void *user, void (*destroy)(void *object), void *object)
{
    jobs_discard(&((server_t *)user)->jobs, destroy, object);
}

static void on_profile(void *user, profile_t *profile)
{
    declarer_pass_profile(&((server_t *)user)->declarer, profile);
}

static void request_profile(void *user, uint64_t context)
{
    server_t *server = user;
    server->games.profiles_asked++;
    if (!server->stopping)
        stats_service_profile(server->stats, context, on_profile, server);
}

static bool is_newly_held(void *user, uint64_t asset)
{
    return games_newly_hold(&((server_t *)user)->games, asset);
}

static bool is_pinned(void *user, uint64_t block_owner)
{
    return games_pin(&((server_t *)user)->games, block_owner);
}

static void report_move(void *user, uint64_t from, uint64_t to, uint32_t bytes)
{
    journal_note_move(((server_t *)user)->journal, from, to, bytes);
}

static void note_listed(void *user, uint64_t context, uint64_t asset, streamd_kind kind)
{
    describer_note_listed(&((server_t *)user)->describer, context, asset, kind);
}

static bool find_head(void *user, uint64_t asset, variant_t variant, head_record_t *record)
{
    return assets_find_head(((server_t *)user)->assets, asset, variant, &record->position,
                            &record->bytes);
}

/* ---- Events from the parts ---- */

static void tally_opened(server_t *server, const core_job_t *job)
{
    uint64_t id = name_id(job->name);
    asset_format_t format = job->format;
    if (!format.sample_rate && core_asset_is_paged(core_find_asset(server->core, id)))
        format.variant = VARIANT_PAGED;
    tally_loaded(server->games.usage.tally, id, job->name, &format);
}

static void on_job_finished(void *user, core_job_t *job, const char *problem)
{
    server_t *server = user;
    if (server->stopping)
        return;
    if (problem)
        log_limited(&server->log, "%s", problem);
    if (job->kind == JOB_OPEN && job->status == STREAMD_OK && server->games.usage.tracked_games)
        tally_opened(server, job);
    if (!job->guessed || job->status != STREAMD_ERROR_NOT_FOUND)
        journal_note_job(server->journal, job);
    core_set_time(server->core, clock_now_us());
    uint64_t opened = job->kind == JOB_OPEN ? name_id(job->name) : 0;
    core_finish_job(server->core, job);
    if (opened)
        describer_note_opened(&server->describer, opened);
}

static bool is_range_known(void *user, uint64_t range)
{
    const server_t *server = user;
    return core_find_asset(server->core, range) ||
           description_writer_find(&server->describer.writer, range);
}

static void on_range_changed(void *user, uint64_t range)
{
    server_t *server = user;
    core_asset_t *asset = core_find_asset(server->core, range);
    if (asset)
        core_asset_changed(server->core, asset);
    describer_note_change(&server->describer, range);
}

static void on_file_changed(const char *name, void *user)
{
    server_t *server = user;
    if (server->ranges.incomplete) {
        range_index_clear(&server->ranges);
        on_file_changed(NULL, server);
    }
    core_set_time(server->core, clock_now_us());
    declarer_offer_file(&server->declarer, name);
    core_asset_t *asset = name ? core_find_asset(server->core, name_id(name)) : NULL;
    if (asset)
        core_asset_changed(server->core, asset);
    else if (name)
        rule_files_offer(&server->rules, name);
    else
        core_all_assets_changed(server->core);
    describer_note_change(&server->describer, name ? name_id(name) : 0);
    if (name)
        range_index_report(&server->ranges, name_id(name));
}

static void on_game_closed(void *user, bool ends_run)
{
    server_t *server = user;
    if (ends_run) {
        declarer_end_run(&server->declarer);
        stats_service_end_run(server->stats);
    }
    trim_soon(&server->trim);
}

void server_adopt(server_t *server, os_handle_t connection)
{
    connections_add_local(&server->connections, connection);
}

/* ---- Starting and stopping ---- */

bool server_open_loop(uv_loop_t *loop, bool listen, failure_t *failure)
{
    /* libuv also aborts when it closes a descriptor below 3. */
    process_fill_standard_streams();
    unsigned needed = SERVER_HANDLES + (listen ? 0 : CLIENT_HANDLES);
    return (process_can_open(needed) && os_loop_init(loop)) ||
           FAIL(failure,
                "cannot open the %u files that streamd needs at least: raise the limit on "
                "open files (ulimit -n)",
                needed);
}

static void choose_paths(server_t *server)
{
    const settings_t *settings = server->settings;
    failure_t homeless = {""};
    server->db_path =
        settings->db ? text_copy(settings->db) : paths_database(settings->game, &homeless);
    server->cache_path =
        settings->cache ? text_copy(settings->cache) : paths_cache(settings->game, &homeless);
    if (*homeless.text)
        log_line(&server->log.logger, "%s", homeless.text);
}

static bool open_assets(server_t *server, failure_t *failure)
{
    const settings_t *settings = server->settings;
    assets_options_t options = {.roots = (const char *const *)settings->roots,
                                .root_count = settings->root_count,
                                .cache_dir = server->cache_path,
                                .shipped_cache_dir = settings->shipped_cache,
                                .cache_bytes = settings->cache_size,
                                .cache_longest_ms = settings->cache_longest_ms,
                                .max_asset_bytes = settings->max_asset_size,
                                .device = settings->device,
                                .cache_device = settings->cache_device,
                                .watch = settings->watch,
                                .logger = server->log.logger,
                                .callback_roots = settings->callback_roots,
                                .callback_root_count = settings->callback_root_count};
    server->assets = assets_create(&options, failure);
    return server->assets && (server->trim.heads = heads_update_create(server->assets));
}

static const char *fix_for_shared_memory(int error)
{
    return error == EINVAL   ? "streamd needs Linux 5.1"
           : error == EFBIG  ? "raise the limit on file size (ulimit -f), or lower --budget"
           : error == ENOMEM ? "lower --budget, or raise the limit on address space (ulimit -v)"
                             : "raise the limit on open files (ulimit -n)";
}

static bool create_core(server_t *server, failure_t *failure)
{
    uint64_t budget = server->settings->budget;
    size_t table_bytes = table_bytes_for(budget);
    size_t described_bytes = description_writer_extend(table_bytes, shared_memory_limit());
    if ((!server->heap.borrowed &&
         !shared_memory_make(&server->heap, "streamd-heap", budget, SHARED_PREFAULT)) ||
        !shared_memory_make(&server->table, "streamd-table", described_bytes, 0))
        return FAIL(failure, "cannot make %s of shared memory: %s; %s", text_of_size(budget).text,
                    strerror(errno), fix_for_shared_memory(errno));
    core_options_t options = {.host = {.user = server,
                                       .start_job = start_job,
                                       .close_source = close_source,
                                       .request_profile = request_profile,
                                       .is_newly_held = is_newly_held,
                                       .is_pinned = is_pinned,
                                       .report_move = report_move,
                                       .note_listed = note_listed,
                                       .find_head = find_head,
                                       .discard = discard},
                              .heap = server->heap.bytes,
                              .heap_bytes = budget,
                              .table = server->table.bytes,
                              .first_serial = (uint32_t)clock_now_us(),
                              .latencies = server->settings->latencies,
                              .store = server->settings->store};
    holds_serve(&options.host);
    uv_random(NULL, NULL, &options.first_serial, sizeof options.first_serial, 0, NULL);
    server->core = core_create(&options, clock_now_us());
    description_writer_init(&server->describer.writer, server->table.bytes, table_bytes,
                            described_bytes);
    return server->core;
}

static bool start_threads(server_t *server, failure_t *failure)
{
    const settings_t *settings = server->settings;
    if (!(server->loader = worker_start(server->loop, "streamd-loader", MAX_LOADER_THREADS)) ||
        (settings->record &&
         !(server->recorder = recorder_start(server->loop, settings->record, &server->log.logger))))
        return FAIL(failure, "%s", worker_refusal());
    stats_options_t options = {
        .database = server->db_path, .profile = settings->profile, .logger = server->log.logger};
    if (!(server->stats = stats_service_start(server->loop, &options, failure)))
        return false;
    if (settings->watch)
        server->watch = watch_start(server->loop, server->assets, on_file_changed, server);
    return true;
}

static void connect_parts(server_t *server)
{
    const settings_t *settings = server->settings;
    assets_t *assets = server->assets;
    worker_t *loader = server->loader;
    server->jobs = (jobs_t){assets, loader, on_job_finished, .user = server};
    server->trim =
        (trim_t){assets, loader, .owns_process = server->owns_process, server->trim.heads};
    server->shortage = (shortage_t){
        &server->log, .published = &((table_header_t *)server->table.bytes)->failed_allocations};
    server->old_heaps.loader = loader;
    server->rules = (rule_files_t){server->core, assets, loader, on_file_changed, .user = server};
    server->rule_check = (rule_check_t){&server->rules, &server->log, .store = settings->store};
    server->declarer.host = (declarer_host_t){
        server->core, assets, loader, server->stats, &server->log, &server->games.profiles_given};
    if (settings->watch)
        server->ranges = (range_index_t){is_range_known, on_range_changed, .user = server};
    describer_init(&server->describer, server->core, assets, loader, &server->ranges);
    /* Decoding gains from a second thread, but a modelled device would only seek more. */
    server->cache_fill = (cache_fill_t){
        assets,          loader,
        &server->log,    .at_once = settings->device ? 1 : 2,
        &server->trim,   &server->rules,
        settings->store, settings->cache_size ? settings->cache_size : ASSETS_DEFAULT_CACHE_BYTES};
    server->games =
        (games_t){server->loop,
                  server->core,
                  &server->log,
                  &settings->latencies,
                  server->recorder,
                  &server->declarer,
                  &server->describer,
                  loader,
                  .usage = {stats_service_tally(server->stats), .journal = server->journal},
                  .closed = on_game_closed,
                  server};
    server->connections = (connections_t){&server->games,
                                          &server->old_heaps,
                                          {server->table.handle, server->heap.handle},
                                          commands_run,
                                          .user = &server->commands};
    server->status = (status_sources_t){settings,
                                        server_socket_path(server),
                                        server->db_path,
                                        server->cache_path,
                                        server->core,
                                        &server->table,
                                        &server->games,
                                        server->stats,
                                        server->watch,
                                        &server->rules,
                                        &server->cache_fill,
                                        .started_us = clock_now_us()};
    server->commands =
        (commands_t){&server->status,      server->core,   server->stats,
                     &server->connections, &server->rules, .cache_fill = &server->cache_fill};
}

static bool start_parts(server_t *server, bool listen, failure_t *failure)
{
    const settings_t *settings = server->settings;
    if (!settings->read_only)
        choose_paths(server);
    /* A client that comes before the rest is ready waits in the socket's backlog. */
    if ((listen && !listener_open(&server->listener, server->loop, settings->socket, settings->game,
                                  failure)) ||
        !declarer_read(&server->declarer, settings, failure) || !open_assets(server, failure) ||
        !create_core(server, failure) || !start_threads(server, failure))
        return false;
    connect_parts(server);
    uv_prepare_start(&server->before_wait, tick);
    rule_files_set(&server->rules, settings->rules, settings->rule_count, NULL, 0);
    stats_service_load_overrides(server->stats, commands_apply_overrides, &server->commands);
    status_leave_note(&server->status);
    return true;
}

server_t *server_start(uv_loop_t *loop, const server_options_t *options, failure_t *failure)
{
    const settings_t *settings = options->settings;
    memory_mark_t mark = memory_mark();
    server_t *server = NEW(server_t);
    if (!server) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    *server = (server_t){loop, settings, .log.logger = options->logger, .journal = NEW(journal_t),
                         .listener = {&server->log, connections_add, .user = &server->connections}};
    server->owns_process = options->owns_process;
    if (options->heap)
        server->heap = (shared_memory_t){options->heap, settings->budget, .borrowed = true};
    uv_timer_init(loop, &server->alarm);
    uv_prepare_init(loop, &server->before_wait);
    server->alarm.data = server->before_wait.data = server;
    if (server->journal && start_parts(server, options->listen, failure) &&
        !memory_failed_since(mark))
        return server;
    if (memory_failed_since(mark))
        failure_set(failure, OUT_OF_MEMORY);
    server_stop(server);
    return NULL;
}

const char *server_socket_path(const server_t *server)
{
    const transport_listener_t *transport = &server->listener.transport;
    return os_handle_is_open(transport->handle) ? transport->address.path : NULL;
}

bool server_borrows_from_game(const server_t *server)
{
    return server->settings->callback_root_count || server->heap.borrowed || memory_has_hooks();
}

static void free_server(uv_handle_t *alarm)
{
    server_t *server = alarm->data;
    if (server->core)
        core_destroy(server->core);
    heads_update_destroy(server->trim.heads);
    if (server->assets)
        assets_destroy(server->assets);
    declarer_free(&server->declarer);
    describer_free(&server->describer);
    range_index_clear(&server->ranges);
    rule_check_free(&server->rule_check);
    rule_files_free(&server->rules);
    old_heaps_close(&server->old_heaps);
    memory_free(server->journal);
    shared_memory_close(&server->table);
    shared_memory_close(&server->heap);
    memory_free(server->db_path);
    cache_fill_free(&server->cache_fill);
    memory_free(server->cache_path);
    memory_free(server);
}

/* The alarm is the last handle to close, and takes the server with it. */
static void on_loader_stopped(void *user)
{
    uv_close((uv_handle_t *)&((server_t *)user)->alarm, free_server);
}

/* The statistics are saved first, so that a load that hangs cannot cost them. Such a load may still
 * write to the heap, so the server is freed only after it. */
static void on_saved(void *user, const failure_t *failure)
{
    server_t *server = user;
    if (failure)
        log_line(&server->log.logger, "%s", failure->text);
    if (!worker_stop_within(server->loader, LOADER_PATIENCE_US, on_loader_stopped, server))
        log_line(
            &server->log.logger,
            server_borrows_from_game(server)
                ? "a load is stuck: waiting for it, since it may use the game's callbacks or memory"
                : "a load is stuck: stopping without it");
}

/* Handles that are closed in one turn may finish in any order, so the rest waits for this one. */
static void on_ticking_stopped(uv_handle_t *before_wait)
{
    server_t *server = before_wait->data;
    if (server->stats)
        stats_service_stop(server->stats, on_saved, server);
    else if (server->loader)
        on_saved(server, NULL);
    else
        on_loader_stopped(server);
}

void server_stop(server_t *server)
{
    if (server_socket_path(server))
        os_poll_close(&server->listener.poll, NULL);
    transport_stop_listening(&server->listener.transport);
    if (server->connections.games)
        connections_drain_games(&server->connections);
    connections_close(&server->connections);
    while (games_release_closed(&server->games))
        continue;
    server->stopping = server->commands.stopping = server->cache_fill.cancelled = true;
    server->rule_check.cancelled = true;
    if (server->recorder && server->status.settings)
        status_leave_note(&server->status);
    recorder_stop(server->recorder);
    watch_stop(server->watch);
    uv_timer_stop(&server->alarm);
    uv_close((uv_handle_t *)&server->before_wait, on_ticking_stopped);
}
