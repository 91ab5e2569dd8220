/* One client's socket: cuts the stream into messages, and hands them to its game or to the
 * commands. Whatever a client gets wrong ends that connection and nothing else. */
#ifndef STREAMD_SERVER_CONNECTION_H
#define STREAMD_SERVER_CONNECTION_H

#include "daemon/server/state.h"
#include "schema/socket.h"

#include <jansson.h>

struct connection {
    server_t *server;
    TAILQ_ENTRY(connection) link;
    uv_poll_t poll;
    int fd;
    int passed[SOCKET_PASSED_FDS];
    uint32_t role;
    game_t *game;
    bool closed;
    unsigned users; /* its handle, and a command that has yet to reply */
    bool awaits_reply;
    bool counting; /* the frame in `payload`, so nothing more is read yet */
    bool interrupted;

    /* The message being received. */
    wire_header_t header;
    size_t received;
    uint8_t *payload;
    size_t payload_capacity;

    char *reply;
    size_t reply_bytes;
    size_t reply_sent;
};

/* Takes in what every game has already sent. */
void connection_drain_games(server_t *server);

/* `why` is NULL if nothing was wrong. */
void connection_close(connection_t *connection, const char *why);

/* Answers the request in hand, exactly once, even if the connection has closed since. Takes over
 * the reference. */
void connection_reply(connection_t *connection, json_t *reply);

#endif
