/* Puts the daemon's parts together, and ticks them before every wait of the loop. */
#include "daemon/server/state.h"

#include "base/paths.h"
#include "daemon/core/table.h"
#include "daemon/server/chores.h"
#include "daemon/server/connection.h"
#include "daemon/server/game_holds.h"
#include "daemon/server/jobs.h"
#include "daemon/server/recorder.h"
#include "daemon/server/remains.h"
#include "schema/names.h"

#include <stdarg.h>
#include <sys/random.h>

#define COMPLAINTS_PER_PERIOD 20
#define COMPLAINT_PERIOD_US 10000000
#define SHORTEST_TIMED_TURN_US 100
#define ACCEPTS_PER_TURN 32
#define ACCEPT_PAUSE_US 100000
#define MAX_LOADER_THREADS 24
#define LOADER_PATIENCE_US 2000000

void server_complain(server_t *server, const char *format, ...)
{
    int64_t now = clock_now_us();
    if (now - server->complaints_since_us > COMPLAINT_PERIOD_US) {
        server->complaints_since_us = now;
        server->complaints = 0;
    }
    if (++server->complaints > COMPLAINTS_PER_PERIOD)
        return;
    failure_t line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.text, sizeof line.text, format, arguments);
    va_end(arguments);
    log_line(&server->logger, "%s%s", line.text,
             server->complaints == COMPLAINTS_PER_PERIOD ? " (leaving out more for a while)" : "");
}

static void on_connectable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    server_t *server = poll->data;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            server_adopt(server, fd);
            continue;
        }
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            server_complain(server, "cannot take a client: %s", strerror(errno));
            uv_poll_stop(poll);
            server->accept_again_us = clock_now_us() + ACCEPT_PAUSE_US;
        }
        return;
    }
}

static int64_t resume_accepting(server_t *server, int64_t now_us)
{
    if (server->accept_again_us && now_us >= server->accept_again_us) {
        server->accept_again_us = 0;
        uv_poll_start(&server->accepting, UV_READABLE, on_connectable);
    }
    return server->accept_again_us ? server->accept_again_us : CORE_NEVER;
}

static void sync_games(server_t *server)
{
    bool has_viewer = false;
    for (game_t *game = LIST_FIRST(&server->games), *next; game; game = next) {
        next = LIST_NEXT(game, link);
        game_sync(game, &has_viewer);
        if (game->damaged)
            connection_close(game->connection, "its shared region is damaged");
    }
}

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
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    int64_t cpu_us = (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
    if (server->timed_us && cpu_us - server->timed_cpu_us > server->longest_turn_us)
        server->longest_turn_us = cpu_us - server->timed_cpu_us;
    server->timed_us = now_us;
    server->timed_cpu_us = cpu_us;
}

static void tick(uv_prepare_t *prepare)
{
    server_t *server = prepare->data;
    int64_t start = clock_now_us();
    core_set_time(server->core, start);
    sync_games(server);
    bool more = core_forget_names(server->core);
    if (more)
        journal_forget(server->journal);
    more |= chores_tick(server);
    int64_t due = core_tick(server->core, start);
    due = earlier(due, recorder_tick(server, start));
    due = earlier(due, jobs_trim(server, start));
    due = earlier(due, remains_tick(server, start));
    due = earlier(due, resume_accepting(server, start));
    more |= jobs_finish_in_place(server);
    game_t *game;
    LIST_FOREACH (game, &server->games, link)
        game_publish_progress(game);

    int64_t now = clock_now_us();
    time_turn(server, now);
    uv_update_time(server->loop);
    if (more || due != CORE_NEVER)
        uv_timer_start(&server->alarm, on_alarm,
                       more || due <= now ? 0 : (uint64_t)(due - now + 999) / 1000, 0);
    else
        uv_timer_stop(&server->alarm);
}

static void on_profile(void *user, profile_t *profile)
{
    server_t *server = user;
    core_set_time(server->core, clock_now_us());
    server->profiles_given++;
    core_give_profile(server->core, profile);
}

static void request_profile(void *user, uint64_t context)
{
    server_t *server = user;
    server->profiles_asked++;
    if (!server->stopping)
        stats_service_profile(server->stats, context, on_profile, server);
}

static void report_move(void *user, uint64_t from, uint64_t to, uint32_t bytes)
{
    journal_note_move(((server_t *)user)->journal, from, to, bytes);
}

static void on_overrides(void *user, const rule_list_t *rules, const failure_t *failure)
{
    (void)failure; /* the service has logged it */
    chores_apply_rules(user, rules);
}

static void on_file_changed(const char *name, void *user)
{
    server_t *server = user;
    core_set_time(server->core, clock_now_us());
    core_asset_t *asset = name ? core_find_asset(server->core, name_id(name)) : NULL;
    if (asset)
        core_asset_changed(server->core, asset);
    else if (name)
        chores_offer_to_rules(server, name);
    else
        core_all_assets_changed(server->core);
}

static bool open_assets(server_t *server, failure_t *failure)
{
    const settings_t *settings = server->settings;
    assets_options_t options = {.roots = (const char *const *)settings->roots,
                                .root_count = settings->root_count,
                                .cache_dir = server->cache_path,
                                .shipped_cache_dir = settings->shipped_cache,
                                .cache_bytes = settings->cache_size,
                                .max_asset_bytes = settings->max_asset_size,
                                .device = settings->device,
                                .cache_device = settings->cache_device,
                                .watch = settings->watch,
                                .logger = server->logger};
    server->assets = assets_create(&options, failure);
    return server->assets != NULL;
}

static bool create_core(server_t *server, failure_t *failure)
{
    uint64_t budget = server->settings->budget;
    if (!shared_memory_create(&server->heap, "streamd-heap", budget, true, failure) ||
        !shared_memory_create(&server->table, "streamd-table", table_bytes_for(budget), false,
                              failure))
        return false;
    core_options_t options = {.host = {.user = server,
                                       .start_job = jobs_start,
                                       .close_source = jobs_close_source,
                                       .request_profile = request_profile,
                                       .report_move = report_move},
                              .heap = server->heap.bytes,
                              .heap_bytes = budget,
                              .table = server->table.bytes,
                              .first_serial = (uint32_t)server->started_us,
                              .latencies = server->settings->latencies};
    game_holds_serve(&options.host);
    (void)!getrandom(&options.first_serial, sizeof options.first_serial, GRND_NONBLOCK);
    server->core = core_create(&options, server->started_us);
    return true;
}

static void free_server(server_t *server)
{
    if (server->core)
        core_destroy(server->core);
    if (server->assets)
        assets_destroy(server->assets);
    listener_close(&server->listener);
    chores_free(server);
    remains_free(server);
    journal_destroy(server->journal);
    shared_memory_destroy(&server->table);
    shared_memory_destroy(&server->heap);
    free(server->db_path);
    free(server->cache_path);
    free(server);
}

static void release(void *user)
{
    server_t *server = user;
    if (!--server->users)
        free_server(server);
}

static void on_handle_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static void close_handle(server_t *server, void *handle)
{
    if (!((uv_handle_t *)handle)->data)
        return;
    server->users++;
    uv_close(handle, on_handle_closed);
}

static bool start_threads(server_t *server, failure_t *failure)
{
    if (!(server->loader = worker_start(server->loop, "streamd-loader", MAX_LOADER_THREADS)))
        return FAIL(failure, "cannot start a thread: raise the limit on processes");
    stats_options_t options = {.database = server->db_path,
                               .profile = server->settings->profile,
                               .logger = server->logger};
    if (!(server->stats = stats_service_start(server->loop, &options, failure)))
        return false;
    server->tally = stats_service_tally(server->stats);
    return recorder_start(server, failure);
}

static void start_handles(server_t *server)
{
    uv_timer_init(server->loop, &server->alarm);
    uv_prepare_init(server->loop, &server->before_wait);
    server->alarm.data = server->before_wait.data = server;
    uv_prepare_start(&server->before_wait, tick);
    if (server->listener.fd >= 0) {
        uv_poll_init(server->loop, &server->accepting, server->listener.fd);
        server->accepting.data = server;
        uv_poll_start(&server->accepting, UV_READABLE, on_connectable);
    }
    if (server->settings->watch)
        server->watch = watch_start(server->loop, server->assets, on_file_changed, server);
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
        log_line(&server->logger, "%s", homeless.text);
}

server_t *server_start(uv_loop_t *loop, const server_options_t *options, failure_t *failure)
{
    const settings_t *settings = options->settings;
    server_t *server = NEW(server_t);
    *server = (server_t){.loop = loop,
                         .settings = settings,
                         .logger = options->logger,
                         .started_us = clock_now_us(),
                         .users = 1,
                         .journal = journal_create(),
                         .listener.fd = -1};
    TAILQ_INIT(&server->connections);
    if (!settings->read_only)
        choose_paths(server);

    /* A client that comes before the rest is ready waits in the socket's backlog. */
    if ((options->listen &&
         !listener_open(&server->listener, settings->socket, settings->game, failure)) ||
        !open_assets(server, failure) || !create_core(server, failure) ||
        !start_threads(server, failure)) {
        server_stop(server);
        return NULL;
    }
    start_handles(server);
    chores_apply_rules(server, &(rule_list_t){0});
    stats_service_load_overrides(server->stats, on_overrides, server);
    return server;
}

const char *server_socket_path(const server_t *server)
{
    return server->listener.address.sun_family ? server->listener.address.sun_path : NULL;
}

/* The statistics are saved first, so that a load that hangs cannot cost them. */
static void on_saved(void *user, const failure_t *failure)
{
    server_t *server = user;
    if (failure)
        log_line(&server->logger, "%s", failure->text);
    /* A load that is stuck may still write to the heap, so the server is freed only after it. */
    if (!server->loader)
        release(server);
    else if (!worker_stop_within(server->loader, LOADER_PATIENCE_US, release, server))
        log_line(&server->logger, "a load is stuck: stopping without it");
}

void server_stop(server_t *server)
{
    close_handle(server, &server->accepting);
    listener_close(&server->listener);
    connection_drain_games(server);
    while (!TAILQ_EMPTY(&server->connections))
        connection_close(TAILQ_FIRST(&server->connections), NULL);
    server->stopping = true;
    recorder_stop(server);
    watch_stop(server->watch);
    close_handle(server, &server->before_wait);
    close_handle(server, &server->alarm);
    if (server->stats)
        stats_service_stop(server->stats, on_saved, server);
    else
        on_saved(server, NULL);
}
