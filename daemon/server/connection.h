/* The clients' sockets: cuts each stream into messages, and hands them to its game or upward.
 * Whatever a client gets wrong ends that connection and nothing else. */
#ifndef STREAMD_SERVER_CONNECTION_H
#define STREAMD_SERVER_CONNECTION_H

#include "daemon/server/game/games.h"
#include "daemon/server/old_heaps.h"

#include <jansson.h>

typedef struct connection connection_t;

/* The owner fills in all that comes before `list`. */
typedef struct connections {
    games_t *games;
    old_heaps_t *old_heaps;
    os_handle_t table_and_heap[TRANSPORT_HANDLES]; /* no heap, if that is a game's own memory */
    /* A tool's request. Ends in one connection_reply, now or later. */
    void (*request)(void *user, connection_t *connection, const json_t *request);
    void *user;

    LIST_HEAD(, connection) list; /* newest first */
    size_t count;
} connections_t;

/* Takes over the handle. `user` is the connections_t. */
void connections_add(void *user, os_handle_t handle);

/* The same, for the game that the daemon runs inside. */
void connections_add_local(connections_t *all, os_handle_t handle);

/* Takes in what every game has already sent. */
void connections_drain_games(connections_t *all);

void connections_close(connections_t *all);

/* A whole message. It has no bytes if memory ran out. */
typedef struct reply {
    char *bytes;
    size_t size, capacity;
} reply_t;

/* From any thread. Takes over the reference. */
reply_t reply_of_json(json_t *json);

/* Answers the request in hand, exactly once, even if the connection has closed since. Takes over
 * the bytes. */
void connection_reply(connection_t *connection, reply_t reply);

#endif
