/* One game's region (schema/region.h), mirrored into the core. The game may rewrite the region at
 * any moment, so each value is read once, and checked before it is used. */
#ifndef STREAMD_SERVER_GAME_H
#define STREAMD_SERVER_GAME_H

#include "daemon/server/state.h"
#include "schema/region.h"
#include "schema/wire.h"

/* A name of the region, copied and checked. */
typedef struct game_name {
    uint64_t id;
    const char *text;    /* NULL until it is resolved, and empty with `refusal` */
    core_asset_t *asset; /* NULL for a context, or with `refusal` */
    streamd_status refusal;
    uint8_t kind;
} game_name_t;

typedef struct game_visit {
    uint64_t state;
    core_context_t *context; /* if it is entered */
    bool complete;
} game_visit_t;

/* A visit as the frames tell of it, for the statistics. */
typedef struct told_visit {
    uint32_t serial;
    uint32_t name;
    bool open;
} told_visit_t;

struct game {
    server_t *server;
    connection_t *connection;
    LIST_ENTRY(game) link;
    region_t region;
    int region_fd;
    int doorbell_fd;
    uv_poll_t doorbell;
    int64_t connected_us;
    recording_t *recording;
    bool tracked;
    bool synced;
    bool damaged; /* its region makes no sense, and it is to be dropped */

    game_name_t *names;
    size_t name_capacity;
    uint64_t *states; /* as last acted on */
    struct game_hold **holds;
    size_t hold_count;
    game_visit_t visits[REGION_VISITS];
    uint64_t last_profile; /* the number of the last one that its visits asked for */
    told_visit_t told[REGION_VISITS];
    uint32_t told_end; /* no visit from here on was ever told of */
    struct intake *intake;
};

/* Takes over the descriptors that the connection was passed. */
game_t *game_open(connection_t *connection, const wire_hello_t *hello, failure_t *failure);

/* Releases everything that it held. */
void game_close(game_t *game);

/* Tells the core what has changed in the region. The core follows one viewer: the first game that
 * has one sets `has_viewer`, and the others' are then passed over. */
void game_sync(game_t *game, bool *has_viewer);

void game_publish_progress(game_t *game);

/* NULL, and the game is damaged, unless that is a valid name of that sort. The result lasts until
 * the next call. */
const game_name_t *game_name(game_t *game, uint32_t number, bool is_context);

/* The asset of the hold in this place, as last synced; NULL for none. */
core_asset_t *game_held_asset(const game_t *game, size_t place);

/* A time from the game, brought within the life of this connection. */
int64_t game_time(const game_t *game, int64_t when_us);

/* The ID behind an asset's number, without a call into the core; zero if there is none. */
uint64_t game_peek_asset_id(const game_t *game, uint32_t number);

#endif
