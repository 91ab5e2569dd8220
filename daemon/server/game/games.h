/* The connected games. Each is put together from the other parts in this folder. */
#ifndef STREAMD_SERVER_GAME_GAMES_H
#define STREAMD_SERVER_GAME_GAMES_H

#include "daemon/server/game/declarations.h"
#include "daemon/server/game/holds.h"
#include "daemon/server/game/visits.h"
#include "platform/poll.h"
#include "platform/shared_memory.h"

/* The owner fills in all that comes before `list`. */
typedef struct games {
    uv_loop_t *loop;
    core_t *core;
    limited_log_t *log;
    const latency_classes_t *latencies;
    recorder_t *recorder; /* NULL unless runs are recorded */
    declarer_t *declarer;
    describer_t *describer;
    worker_t *loader;
    usage_t usage;
    uint64_t profiles_asked; /* by the core, ever */
    uint64_t profiles_given;
    /* `ends_run` is true for the last tracked game. */
    void (*closed)(void *user, bool ends_run);
    void *user;

    LIST_HEAD(, game) list;
    size_t count;
    LIST_HEAD(, game) closed_list; /* whose holds and names are still being released */
} games_t;

/* Must lead to game_close. */
typedef void game_drop_fn(void *user, const char *why);

typedef struct game {
    games_t *games;
    LIST_ENTRY(game) link;
    game_drop_fn *drop;
    void *user;
    shared_memory_t memory;
    os_handle_t doorbell;
    os_poll_t doorbell_poll;
    bool tracked;
    uint64_t last_profile; /* the number of the last one that its visits asked for */
    game_region_t region;
    recording_t *recording;
    telemetry_t *telemetry;
    game_holds_t holds;
    game_visits_t visits;
    game_declarations_t declarations;
    task_t freeing;
} game_t;

/* Takes over the handles that came with the greeting. NULL if they cannot be used, or memory runs
 * out. */
game_t *game_open(games_t *games, const wire_hello_t *hello, os_handle_t handles[TRANSPORT_HANDLES],
                  game_drop_fn *drop, void *user);

/* Releases what it held: if that is much, with the help of games_release_closed. */
void game_close(game_t *game);

/* Does one turn's share. True if more is left. */
bool games_release_closed(games_t *games);

/* Tells the core what has changed in the regions. The core follows the first game's viewer.
 * True if it wants the next turn at once. */
bool games_sync(games_t *games, int64_t now_us);

/* What the games say that they keep outside the heap. */
outside_memory_t games_outside_memory(const games_t *games, bool only_tracked);

/* With `gives_up`, every entry is complete, whatever is still missing. */
void games_publish_progress(games_t *games, bool gives_up);

/* As in core_host_t. */
bool games_newly_hold(games_t *games, uint64_t asset);
bool games_pin(const games_t *games, uint64_t block_owner);

#endif
