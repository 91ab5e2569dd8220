#include "daemon/server/connection.h"

#include "daemon/server/commands.h"
#include "daemon/server/game.h"
#include "daemon/server/messages.h"
#include "daemon/server/remains.h"
#include "daemon/server/telemetry.h"

#include <sys/param.h>

/* So that a client that floods its socket holds the loop only for a moment at a time. */
#define BYTES_PER_TURN (256U << 10)
#define READS_PER_TURN 64
#define TURN_US 1000
#define PAYLOAD_STEP_BYTES (64U << 10)
/* Enough turns to empty a full socket buffer. */
#define DRAINING_TURNS 32
#define DRAINING_US 1000000

static void release(connection_t *connection)
{
    if (--connection->users)
        return;
    free(connection->payload);
    free(connection->reply);
    free(connection);
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

void connection_close(connection_t *connection, const char *why)
{
    server_t *server = connection->server;
    if (connection->closed)
        return;
    connection->closed = true;
    if (why)
        server_complain(server, "dropped a client: %s", why);
    if (why && !connection->role)
        socket_send_greeting(connection->fd, WIRE_WELCOME, &(wire_welcome_t){WIRE_MAGIC, 0},
                             sizeof(wire_welcome_t), NULL);
    if (connection->game) {
        telemetry_end(connection->game);
        game_close(connection->game);
    }
    TAILQ_REMOVE(&server->connections, connection, link);
    server->connection_count--;
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    close(connection->fd);
    socket_close_passed(connection->passed);
}

static void on_ready(uv_poll_t *poll, int status, int events);

/* A tool is not listened to until it has taken its reply, so nothing can pile up for it. */
static void send_reply(connection_t *connection)
{
    ssize_t sent =
        send(connection->fd, connection->reply + connection->reply_sent,
             connection->reply_bytes - connection->reply_sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        connection_close(connection, NULL);
        return;
    }
    connection->reply_sent += sent > 0 ? (size_t)sent : 0;
    connection->awaits_reply = connection->reply_sent < connection->reply_bytes;
    if (!connection->awaits_reply) {
        free(connection->reply);
        connection->reply = NULL;
    }
    uv_poll_start(&connection->poll, connection->awaits_reply ? UV_WRITABLE : UV_READABLE,
                  on_ready);
}

void connection_reply(connection_t *connection, json_t *reply)
{
    if (!connection->closed) {
        wire_header_t header = {(uint32_t)json_dumpb(reply, NULL, 0, JSON_COMPACT), WIRE_REPLY};
        connection->reply_bytes = sizeof header + header.payload_bytes;
        connection->reply_sent = 0;
        connection->reply = NEW_ARRAY(char, connection->reply_bytes);
        json_dumpb(reply, mempcpy(connection->reply, &header, sizeof header), header.payload_bytes,
                   JSON_COMPACT);
        send_reply(connection);
    }
    json_decref(reply);
    release(connection);
}

static bool take_hello(connection_t *connection, failure_t *failure)
{
    server_t *server = connection->server;
    wire_hello_t hello;
    if (!message_parse_hello(connection->payload, connection->header.payload_bytes, &hello,
                             failure))
        return false;
    if (hello.role == ROLE_GAME && !(connection->game = game_open(connection, &hello, failure)))
        return false;
    connection->role = hello.role;
    /* If this fails the client has gone, which the next read shows. */
    socket_send_greeting(connection->fd, WIRE_WELCOME, &(wire_welcome_t){WIRE_MAGIC, WIRE_VERSION},
                         sizeof(wire_welcome_t),
                         connection->game ? (int[]){server->table.fd, server->heap.fd} : NULL);
    return true;
}

static bool take_request(connection_t *connection, failure_t *failure)
{
    json_t *request =
        json_loadb((char *)connection->payload, connection->header.payload_bytes, 0, NULL);
    if (!request)
        return FAIL(failure, "its request is not JSON");
    connection->awaits_reply = true;
    connection->users++;
    uv_poll_stop(&connection->poll);
    commands_run(connection, request);
    json_decref(request);
    return true;
}

static bool take_message(connection_t *connection, failure_t *failure)
{
    if (!connection->role)
        return take_hello(connection, failure);
    if (connection->role == ROLE_TOOL)
        return take_request(connection, failure);
    if (connection->header.type == WIRE_REMAINS) {
        remains_take(connection->server, connection->passed);
        return true;
    }
    frame_t frame;
    if (!message_parse_frame(connection->payload, connection->header.payload_bytes, &frame,
                             failure))
        return false;
    telemetry_begin(connection->game, &frame);
    connection->counting = true;
    return true;
}

/* False if some of the frame is left. A game's socket always has room to write, so waiting for that
 * brings the next turn at once. */
static bool count_frame(connection_t *connection, int64_t until_us)
{
    bool was_interrupted = connection->interrupted;
    connection->counting = !telemetry_continue(connection->game, until_us);
    connection->interrupted = connection->counting;
    if (connection->interrupted != was_interrupted)
        uv_poll_start(&connection->poll, connection->counting ? UV_WRITABLE : UV_READABLE,
                      on_ready);
    if (connection->game->damaged)
        connection_close(connection, "its frame refers to a name that it never registered");
    return !connection->counting;
}

/* Acts on the bytes that have just come. */
static bool advance(connection_t *connection, failure_t *failure)
{
    const wire_header_t *header = &connection->header;
    if (connection->received < sizeof *header)
        return true;
    size_t got = connection->received - sizeof *header;
    if (!got && !message_check_header(header, connection->role, failure))
        return false;
    /* Room follows the bytes that have come, not those that were announced. */
    RESERVE(connection->payload, connection->payload_capacity,
            MIN(got + PAYLOAD_STEP_BYTES, header->payload_bytes + 1));
    if (got < header->payload_bytes)
        return true;
    connection->received = 0;
    return take_message(connection, failure);
}

/* Reads for one turn. True if more may be waiting, and there is time for it. */
static bool receive(connection_t *connection, int64_t until_us)
{
    core_set_time(connection->server->core, clock_now_us());
    size_t bytes = 0;
    for (unsigned reads = 0;; reads++) {
        if (connection->counting && !connection->closed && !count_frame(connection, until_us))
            return false;
        if (connection->closed || connection->awaits_reply)
            return false;
        if (reads == READS_PER_TURN || bytes >= BYTES_PER_TURN)
            return true;
        size_t at = connection->received;
        size_t header_bytes = sizeof connection->header;
        uint8_t *into = at < header_bytes ? (uint8_t *)&connection->header + at
                                          : connection->payload + (at - header_bytes);
        size_t room = MIN(connection->header.payload_bytes, connection->payload_capacity);
        size_t wanted = header_bytes + (at < header_bytes ? 0 : room) - at;
        ssize_t got = socket_receive(connection->fd, into, wanted, connection->passed);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        if (got <= 0) {
            connection_close(connection, NULL);
            return false;
        }
        connection->received += (size_t)got;
        bytes += (size_t)got;
        failure_t failure;
        if (!advance(connection, &failure))
            connection_close(connection, failure.text);
    }
}

void connection_drain_games(server_t *server)
{
    for (game_t *game = LIST_FIRST(&server->games), *next; game; game = next) {
        next = LIST_NEXT(game, link);
        connection_t *connection = game->connection;
        int64_t until_us = clock_now_us() + DRAINING_US;
        for (int turn = 0; turn < DRAINING_TURNS && receive(connection, until_us); turn++)
            continue;
    }
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)events;
    connection_t *connection = poll->data;
    if (connection->reply)
        send_reply(connection);
    else
        receive(connection, clock_now_us() + TURN_US);
    if (status < 0)
        connection_close(connection, NULL);
}

/* A connection that never says hello must not keep out one that would. */
static void drop_oldest_silent(server_t *server)
{
    connection_t *each;
    TAILQ_FOREACH (each, &server->connections, link)
        if (!each->role) {
            connection_close(each, "it never said hello");
            return;
        }
}

void server_adopt(server_t *server, int fd)
{
    if (server->connection_count >= SERVER_MAX_CONNECTIONS)
        drop_oldest_silent(server);
    connection_t *connection = NEW(connection_t);
    *connection = (connection_t){.server = server, .fd = fd, .passed = {-1, -1}, .users = 1};
    if (uv_poll_init(server->loop, &connection->poll, fd)) {
        free(connection);
        close(fd);
        return;
    }
    connection->poll.data = connection;
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->connection_count++;
    uv_poll_start(&connection->poll, UV_READABLE, on_ready);
    if (!socket_peer_is_same_user(fd))
        connection_close(connection, "it is another user's");
    else if (server->connection_count > SERVER_MAX_CONNECTIONS)
        connection_close(connection, "the limit of 128 clients is reached");
    else
        receive(connection, clock_now_us() + TURN_US);
}
