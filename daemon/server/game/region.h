/* One game's region (schema/region.h), and checked copies of the names in it. The game may rewrite
 * the region at any moment, so each value is read once, and checked before it is used. */
#ifndef STREAMD_SERVER_GAME_REGION_H
#define STREAMD_SERVER_GAME_REGION_H

#include "base/message.h"
#include "daemon/core/core.h"
#include "schema/region.h"

typedef struct game_name {
    uint64_t id;
    const char *text;    /* NULL until it is resolved, and empty with `refusal` */
    core_asset_t *asset; /* NULL for a context, or with `refusal` */
    uint32_t holds;
    int16_t refusal; /* a streamd_status */
    uint8_t kind;
} game_name_t;

typedef struct game_region {
    region_t shared;
    core_t *core;
    limited_log_t *log;
    const latency_classes_t *latencies;
    int64_t connected_us;
    uint32_t older_holds_end; /* of those that were taken before hold_limit was set */
    bool extended;            /* it said HELLO_EXTENDED */
    bool damaged;             /* it makes no sense, and the game is to be dropped */
    game_name_t *names;
    size_t name_count, name_capacity;
    /* A ring of the latest names that were new or missing. One that leaves it, and is missing and
     * not held, goes back to being unresolved, so that the core can forget it. */
    uint32_t *recent;
    size_t recent_count, recent_capacity; /* the count is of all that have entered */
} game_region_t;

/* NULL, and the region is damaged, unless that is a valid name of that sort. Also NULL if memory
 * runs out. The result lasts until the next call. */
const game_name_t *game_name(game_region_t *region, uint32_t number, bool is_context);

/* A name stays resolved between these two calls, which nest. */
void game_hold_name(game_region_t *region, uint32_t number);
void game_release_name(game_region_t *region, uint32_t number);

/* The ID behind an asset's number, without a call into the core; zero if there is none. */
uint64_t game_peek_asset_id(const game_region_t *region, uint32_t number);

/* Call it in each turn until it returns true, and then game_free_names, from any thread. */
bool game_drop_some_names(game_region_t *region);
void game_free_names(game_region_t *region);

/* A time from the game, brought within the life of this connection. */
int64_t game_time(const game_region_t *region, int64_t when_us);

/* Resolves a latency as the region and the wire have it. */
latency_t game_latency(const game_region_t *region, uint32_t latency);

/* No hold from this number on needs to be looked at. */
uint32_t game_holds_in_use(const game_region_t *region);

#endif
