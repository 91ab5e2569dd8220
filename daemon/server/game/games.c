#include "daemon/server/game/games.h"

#include "base/clock.h"
#include "base/memory.h"
#include "platform/wakeup.h"

#include <math.h>
#include <stdlib.h>

#define MAX_WAITING_PROFILES 64

static void on_doorbell(os_poll_t *poll, bool failed)
{
    game_t *game = poll->data;
    if (failed || !wakeup_clear(game->doorbell))
        game->drop(game->user, "its doorbell is not a wake-up handle");
}

game_t *game_open(games_t *games, const wire_hello_t *hello, os_handle_t handles[TRANSPORT_HANDLES],
                  game_drop_fn *drop, void *user)
{
    game_t *game = NEW(game_t);
    if (!game)
        return NULL;
    *game = (game_t){games, .drop = drop, .user = user};
    if (!(game->telemetry = telemetry_create(&game->region, &games->usage)) ||
        !shared_memory_map_writable(&game->memory, &handles[0],
                                    region_bytes(hello->max_handles, hello->max_names)) ||
        !os_handle_is_open(handles[1]) ||
        !os_poll_init(&game->doorbell_poll, games->loop, handles[1])) {
        shared_memory_close(&game->memory);
        telemetry_destroy(game->telemetry);
        memory_free(game);
        return NULL;
    }
    game->doorbell = os_handle_take(&handles[1]);
    game->doorbell_poll.data = game;
    os_poll_start(&game->doorbell_poll, POLL_READABLE, on_doorbell);
    game->region =
        (game_region_t){region_at(game->memory.bytes, hello->max_handles, hello->max_names),
                        games->core,
                        games->log,
                        games->latencies,
                        .connected_us = clock_now_us(),
                        .extended = hello->flags & HELLO_EXTENDED};
    game->tracked = !(hello->flags & HELLO_UNTRACKED);
    core_note_client(games->core, hello->flags & HELLO_EXTENDED, game->tracked);
    if (game->tracked) {
        if (!games->usage.tracked_games++)
            journal_begin_run(games->usage.journal, games->core);
        game->recording =
            recording_start(games->recorder, &game->region, tally_run(games->usage.tally));
    }
    telemetry_record_to(game->telemetry, game->recording);
    holds_init(&game->holds, &game->region, game->telemetry);
    game->visits = (game_visits_t){&game->region, games->describer, .recording = game->recording};
    game->declarations =
        (game_declarations_t){&game->region, .declarer = game->tracked ? games->declarer : NULL};

    LIST_INSERT_HEAD(&games->list, game, link);
    games->count++;
    core_set_game_connected(games->core, games->usage.tracked_games > 0);
    return game;
}

static void on_closed(uv_handle_t *handle)
{
    memory_free(handle->data);
}

/* Freeing a large region's pages takes milliseconds, so a loader does it. */
static void free_pages(task_t *task)
{
    game_t *game = CONTAINER_OF(task, game_t, freeing);
    shared_memory_close(&game->memory);
    game_free_names(&game->region);
}

static void finish_freeing(task_t *task)
{
    game_t *game = CONTAINER_OF(task, game_t, freeing);
    free_pages(task); /* a loader that is stopping runs nothing */
    os_poll_close(&game->doorbell_poll, on_closed);
    os_handle_close(&game->doorbell);
}

static void release_some(game_t *game)
{
    if (!holds_close_some(&game->holds) || !visits_leave_some(&game->visits) ||
        !game_drop_some_names(&game->region))
        return;
    LIST_REMOVE(game, link);
    game->freeing = (task_t){free_pages, .finish = finish_freeing};
    worker_submit(game->games->loader, &game->freeing);
}

bool games_release_closed(games_t *games)
{
    if (!LIST_EMPTY(&games->closed_list))
        release_some(LIST_FIRST(&games->closed_list));
    return !LIST_EMPTY(&games->closed_list);
}

outside_memory_t games_outside_memory(const games_t *games, bool only_tracked)
{
    outside_memory_t sum = {0};
    const game_t *game;
    LIST_FOREACH (game, &games->list, link)
        if (game->tracked || !only_tracked)
            outside_add(&sum, &game->region.shared.header->outside);
    return sum;
}

static void count_outside_memory(const games_t *games)
{
    outside_memory_t now = games_outside_memory(games, true);
    tally_outside(games->usage.tally, &now);
}

void game_close(game_t *game)
{
    games_t *games = game->games;
    count_outside_memory(games);
    os_poll_stop(&game->doorbell_poll);
    LIST_REMOVE(game, link);
    LIST_INSERT_HEAD(&games->closed_list, game, link);
    telemetry_destroy(game->telemetry);
    recording_end(game->recording);

    games->count--;
    release_some(game);
    games->usage.tracked_games -= game->tracked;
    core_set_game_connected(games->core, games->usage.tracked_games > 0);
    games->closed(games->user, game->tracked && !games->usage.tracked_games);
}

/* A game that enters contexts faster than their profiles can be read waits for the reader. Visits
 * are state, so it misses only those that are over by then. */
static bool sync_visits(game_t *game)
{
    games_t *games = game->games;
    uint64_t asked_before = games->profiles_asked;
    bool more = game->last_profile <= games->profiles_given + MAX_WAITING_PROFILES &&
                visits_sync(&game->visits);
    if (games->profiles_asked != asked_before)
        game->last_profile = games->profiles_asked;
    return more;
}

static void take_describe_requests(game_t *game)
{
    _Atomic uint32_t *requests = game->region.shared.header->to_describe;
    for (unsigned i = 0; i < REGION_DESCRIBE_REQUESTS; i++) {
        uint32_t request = atomic_load(&requests[i]) ? atomic_exchange(&requests[i], 0) : 0;
        const game_name_t *name = request ? game_name(&game->region, request - 1, false) : NULL;
        if (name && name->asset)
            describer_ask(game->games->describer, name->id, name->kind);
    }
}

bool games_sync(games_t *games, int64_t now_us)
{
    bool more = false;
    bool has_viewer = false;
    count_outside_memory(games);
    for (game_t *game = LIST_FIRST(&games->list), *next; game; game = next) {
        next = LIST_NEXT(game, link);
        region_header_t *header = game->region.shared.header;
        bool rung = PEEK(header->doorbell_rung) && atomic_exchange(&header->doorbell_rung, 0);
        if (!has_viewer && atomic_load(&header->has_viewer)) {
            float at[] = {PEEK(header->viewer[0]), PEEK(header->viewer[1]),
                          PEEK(header->viewer[2])};
            if (isfinite(at[0] + at[1] + at[2]))
                core_set_viewer(games->core, at);
            has_viewer = true;
        }
        if (rung)
            take_describe_requests(game);
        more |= game_declarations_sync(&game->declarations);
        more |= sync_visits(game);
        more |= holds_sync(&game->holds, rung, now_us);
        if (game->region.damaged)
            game->drop(game->user, "its shared region is damaged");
    }
    return games_release_closed(games) || more;
}

void games_publish_progress(games_t *games, bool gives_up)
{
    /* What was declared ahead of an entry is listed by the time that the entry is seen. */
    if (!gives_up && declarer_is_behind(games->declarer))
        return;
    game_t *game;
    /* The planner loads nothing ahead for a game that it does not learn from. */
    LIST_FOREACH (game, &games->list, link)
        if (!game_declarations_are_unread(&game->declarations))
            visits_publish_progress(&game->visits, !gives_up && games->usage.tracked_games > 0);
}

bool games_newly_hold(games_t *games, uint64_t asset)
{
    game_t *game = LIST_FIRST(&games->list);
    while (game && !holds_newly_hold(&game->holds, asset))
        game = LIST_NEXT(game, link);
    return game;
}

bool games_pin(const games_t *games, uint64_t block_owner)
{
    const game_t *game = LIST_FIRST(&games->list);
    while (game && !holds_pin(&game->holds, block_owner))
        game = LIST_NEXT(game, link);
    return game;
}
