#include "daemon/server/wiring.h"

#include "base/clock.h"
#include "daemon/core/heap/table.h"
#include "daemon/core/inspect.h"
#include "schema/names.h"

#define SHORTEST_TIMED_TURN_US 100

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

core_host_t wiring_core_host(server_t *server)
{
    core_host_t host = {.user = server,
                        .start_job = start_job,
                        .close_source = close_source,
                        .request_profile = request_profile,
                        .is_newly_held = is_newly_held,
                        .is_pinned = is_pinned,
                        .report_move = report_move,
                        .note_listed = note_listed,
                        .find_head = find_head,
                        .discard = discard};
    holds_serve(&host);
    return host;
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

void wiring_on_file_changed(const char *name, void *user)
{
    server_t *server = user;
    if (server->ranges.incomplete) {
        range_index_clear(&server->ranges);
        wiring_on_file_changed(NULL, server);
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

void wiring_connect(server_t *server, const char *socket_path)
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
    server->rules =
        (rule_files_t){server->core, assets, loader, wiring_on_file_changed, .user = server};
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
    server->status = (status_sources_t){
        settings,      socket_path,    server->db_path,     server->cache_path,
        server->core,  &server->table, &server->games,      server->stats,
        server->watch, &server->rules, &server->cache_fill, .started_us = clock_now_us()};
    server->commands =
        (commands_t){&server->status,      server->core,   server->stats,
                     &server->connections, &server->rules, .cache_fill = &server->cache_fill};
    uv_prepare_start(&server->before_wait, tick);
}
