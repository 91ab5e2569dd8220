/* Starts the daemon's parts, and stops and frees them in an order that loses no statistics. */
#include "daemon/server/server.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "daemon/core/heap/table.h"
#include "daemon/server/wiring.h"
#include "platform/process.h"

#include <errno.h>

/* For the loop, the workers, the heap, the database, one client and a file to load. */
#define SERVER_HANDLES 25
#define CLIENT_HANDLES 5
#define MAX_LOADER_THREADS 24
#define LOADER_PATIENCE_US 2000000

void server_adopt(server_t *server, os_handle_t connection)
{
    connections_add_local(&server->connections, connection);
}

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
    core_options_t options = {.host = wiring_core_host(server),
                              .heap = server->heap.bytes,
                              .heap_bytes = budget,
                              .table = server->table.bytes,
                              .first_serial = (uint32_t)clock_now_us(),
                              .latencies = server->settings->latencies,
                              .store = server->settings->store};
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
        server->watch = watch_start(server->loop, server->assets, wiring_on_file_changed, server);
    return true;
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
    wiring_connect(server, server_socket_path(server));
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
