/* Mirrors a game's holds into the core, and answers the core's questions about them. A state word
 * is never reused, so a slot whose word equals our copy holds nothing new. */
#ifndef STREAMD_SERVER_GAME_HOLDS_H
#define STREAMD_SERVER_GAME_HOLDS_H

#include "daemon/server/game/telemetry.h"

#include <sys/queue.h>

typedef TAILQ_HEAD(game_hold_list, game_hold) game_hold_list_t;

typedef struct game_holds {
    game_region_t *region;
    telemetry_t *telemetry;
    uint64_t *states; /* by slot, as last acted on */
    struct game_hold **mirrors;
    size_t state_capacity, mirror_capacity;
    game_hold_list_t references;
    game_hold_list_t cursors;
    uint32_t taken; /* how many of `states` are */
    int64_t scanned_us;
    int64_t limited_us;  /* when hold_limit was last considered */
    uint32_t resume_at;  /* zero unless a pass over the slots is under way */
    uint32_t unfollowed; /* slots that the pass over the references has yet to look at */
    bool again;          /* the next turn must scan */
    bool rung;           /* since the last pass over the references began */
    bool synced;         /* one pass is complete */
} game_holds_t;

void holds_init(game_holds_t *holds, game_region_t *region, telemetry_t *telemetry);

/* For a game that has gone. Call it, and nothing else, in each turn until it returns true. */
bool holds_close_some(game_holds_t *holds);

/* A reference changes without a new state only when the game has rung its doorbell. Takes a bounded
 * number of changes, and returns true if it wants the next turn at once. */
bool holds_sync(game_holds_t *holds, bool rung, int64_t now_us);

/* As in core_host_t, for this game. */
bool holds_newly_hold(game_holds_t *holds, uint64_t asset);
bool holds_pin(const game_holds_t *holds, uint64_t block_owner);

/* The next slot from `slot` on that has a pin, and its hold's asset as last synced, which may be
 * NULL. False if there is none. */
bool holds_next_pin(const game_holds_t *holds, uint32_t *slot, core_asset_t **asset);

/* Fills in the calls that take a hold's token. */
void holds_serve(core_host_t *host);

#endif
