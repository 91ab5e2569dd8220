#include "daemon/server/connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "platform/poll.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_CONNECTIONS 128
/* So that a client that floods its socket holds the loop only for a moment at a time. */
#define BYTES_PER_TURN (256U << 10)
#define READS_PER_TURN 64
#define TURN_US 400
#define PAYLOAD_STEP_BYTES (64U << 10)
/* Enough turns to empty a full socket buffer. */
#define DRAINING_TURNS 32
#define DRAINING_US 1000000

struct connection {
    connections_t *all;
    LIST_ENTRY(connection) link;
    os_poll_t poll;
    os_handle_t handle;
    os_handle_t passed[TRANSPORT_HANDLES];
    uint32_t role;
    game_t *game;
    bool local;
    bool closed;
    uint32_t shortage; /* why it could not be served, as in wire_refusal_t */
    unsigned users;    /* its handle, and a command that has yet to reply */
    bool awaits_reply;
    bool counting; /* the frame in `payload`, so nothing more is read yet */
    bool interrupted;
    bool skipping; /* the message being received, for which there is no memory */

    /* The message being received. */
    wire_header_t header;
    size_t received;
    uint8_t *payload;
    size_t payload_capacity;

    char *reply;
    size_t reply_bytes;
    size_t reply_sent;
};

static void release(connection_t *connection)
{
    if (--connection->users)
        return;
    memory_free(connection->payload);
    memory_free(connection->reply);
    memory_free(connection);
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static void send_refusal(os_handle_t handle, uint32_t shortage)
{
    wire_send(handle, WIRE_WELCOME, &(wire_refusal_t){{WIRE_MAGIC, 0}, shortage},
              sizeof(wire_refusal_t), NULL);
}

/* `why` is NULL if nothing was wrong. */
static void connection_close(void *user, const char *why)
{
    connection_t *connection = user;
    if (connection->closed)
        return;
    connection->closed = true;
    if (why)
        log_limited(connection->all->games->log, "dropped a client: %s", why);
    if (why && !connection->role)
        send_refusal(connection->handle, connection->shortage);
    if (connection->game)
        game_close(connection->game);
    LIST_REMOVE(connection, link);
    connection->all->count--;
    os_poll_close(&connection->poll, on_closed);
    os_handle_close(&connection->handle);
    transport_close_handles(connection->passed);
}

static void on_ready(os_poll_t *poll, bool failed);

/* A tool is not listened to until it has taken its reply, so nothing can pile up for it. */
static void send_reply(connection_t *connection)
{
    ptrdiff_t sent = transport_send(connection->handle, connection->reply + connection->reply_sent,
                                    connection->reply_bytes - connection->reply_sent);
    if (sent == TRANSPORT_CLOSED) {
        connection_close(connection, NULL);
        return;
    }
    connection->reply_sent += (size_t)sent;
    connection->awaits_reply = connection->reply_sent < connection->reply_bytes;
    if (!connection->awaits_reply) {
        memory_free(connection->reply);
        connection->reply = NULL;
    }
    os_poll_start(&connection->poll, connection->awaits_reply ? POLL_WRITABLE : POLL_READABLE,
                  on_ready);
}

static int append_to_reply(const char *text, size_t bytes, void *user)
{
    reply_t *reply = user;
    if (!RESERVE(reply->bytes, reply->capacity, reply->size + bytes))
        return -1;
    memcpy(reply->bytes + reply->size, text, bytes);
    reply->size += bytes;
    return 0;
}

reply_t reply_of_json(json_t *json)
{
    reply_t reply = {0};
    wire_header_t header = {0, WIRE_REPLY};
    if (append_to_reply((const char *)&header, sizeof header, &reply) ||
        json_dump_callback(json, append_to_reply, &reply, JSON_COMPACT)) {
        memory_free(reply.bytes);
        reply = (reply_t){0};
    } else {
        header.payload_bytes = (uint32_t)(reply.size - sizeof header);
        memcpy(reply.bytes, &header, sizeof header);
    }
    json_decref(json);
    return reply;
}

void connection_reply(connection_t *connection, reply_t reply)
{
    connection->reply = reply.bytes;
    connection->reply_bytes = reply.size;
    connection->reply_sent = 0;
    if (!reply.bytes)
        connection_close(connection, OUT_OF_MEMORY);
    if (!connection->closed)
        send_reply(connection);
    release(connection);
}

static bool take_hello(connection_t *connection, failure_t *failure)
{
    connections_t *all = connection->all;
    wire_hello_t hello;
    if (!message_parse_hello(connection->payload, connection->header.payload_bytes, &hello,
                             failure))
        return false;
    os_handle_t table = all->table_and_heap[0], heap = all->table_and_heap[1];
    if (hello.role == ROLE_GAME && !os_handle_is_open(heap) && !connection->local)
        return FAIL(failure, "it cannot read a heap that is in this game's own memory: leave out "
                             "the option heap to let it");
    errno = 0;
    memory_mark_t mark = memory_mark();
    if (hello.role == ROLE_GAME &&
        !(connection->game =
              game_open(all->games, &hello, connection->passed, connection_close, connection))) {
        connection->shortage = errno == ENOMEM || memory_failed_since(mark) ? ENOMEM : 0;
        return FAIL(failure, "%s",
                    memory_failed_since(mark) ? OUT_OF_MEMORY
                    : connection->shortage
                        ? "there is no memory to map its region: raise ulimit -v"
                        : "its region and doorbell are missing, or cannot be used");
    }
    connection->role = hello.role;
    /* If this fails the client has gone, which the next read shows. */
    wire_send(connection->handle, WIRE_WELCOME, &(wire_welcome_t){WIRE_MAGIC, WIRE_VERSION},
              sizeof(wire_welcome_t),
              connection->game ? (os_handle_t[]){table, os_handle_is_open(heap) ? heap : table}
                               : NULL);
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
    os_poll_stop(&connection->poll);
    connection->all->request(connection->all->user, connection, request);
    json_decref(request);
    return true;
}

static bool take_message(connection_t *connection, failure_t *failure)
{
    if (!connection->role)
        return take_hello(connection, failure);
    if (connection->role == ROLE_TOOL)
        return take_request(connection, failure);
    if (connection->header.type == WIRE_OLD_HEAP) {
        old_heaps_take(connection->all->old_heaps, connection->passed);
        return true;
    }
    frame_t frame;
    if (!message_parse_frame(connection->payload, connection->header.payload_bytes, &frame,
                             failure))
        return false;
    telemetry_begin(connection->game->telemetry, &frame);
    connection->counting = true;
    return true;
}

/* False if some of the frame is left. A game's socket always has room to write, so waiting for that
 * brings the next turn at once. */
static bool count_frame(connection_t *connection, int64_t until_us)
{
    bool was_interrupted = connection->interrupted;
    connection->counting = !telemetry_continue(connection->game->telemetry, until_us);
    connection->interrupted = connection->counting;
    if (connection->interrupted != was_interrupted)
        os_poll_start(&connection->poll, connection->counting ? POLL_WRITABLE : POLL_READABLE,
                      on_ready);
    if (connection->game->region.damaged)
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
    connection->skipping = (got && connection->skipping) ||
                           !RESERVE(connection->payload, connection->payload_capacity,
                                    MIN(got + PAYLOAD_STEP_BYTES, header->payload_bytes + 1));
    /* A game loses only this frame's uses. */
    if (connection->skipping && !connection->game) {
        connection->shortage = ENOMEM;
        return FAIL(failure, OUT_OF_MEMORY);
    }
    if (got < header->payload_bytes)
        return true;
    connection->received = 0;
    return connection->skipping || take_message(connection, failure);
}

/* Takes more of the message, and returns as transport_receive does. */
static ptrdiff_t receive_some(connection_t *connection)
{
    size_t at = connection->received, header_bytes = sizeof connection->header;
    if (at < header_bytes)
        return transport_receive(connection->handle, (uint8_t *)&connection->header + at,
                                 header_bytes - at, connection->passed);
    at -= header_bytes;
    uint8_t skipped[4096];
    size_t room = connection->skipping ? sizeof skipped : connection->payload_capacity - at;
    return transport_receive(connection->handle,
                             connection->skipping ? skipped : connection->payload + at,
                             MIN(room, connection->header.payload_bytes - at), connection->passed);
}

/* Reads for one turn. True if more may be waiting, and there is time for it. */
static bool receive(connection_t *connection, int64_t until_us)
{
    core_set_time(connection->all->games->core, clock_now_us());
    size_t bytes = 0;
    for (unsigned reads = 0;; reads++) {
        if (connection->counting && !connection->closed && !count_frame(connection, until_us))
            return false;
        if (connection->closed || connection->awaits_reply)
            return false;
        if (reads == READS_PER_TURN || bytes >= BYTES_PER_TURN)
            return true;
        ptrdiff_t got = receive_some(connection);
        if (got == TRANSPORT_CLOSED && errno == EMFILE) {
            connection->shortage = EMFILE;
            connection_close(connection, "there are no descriptors left for it: raise ulimit -n");
        } else if (got == TRANSPORT_CLOSED) {
            connection_close(connection, NULL);
        }
        if (got <= 0)
            return false;
        connection->received += (size_t)got;
        bytes += (size_t)got;
        failure_t failure;
        if (!advance(connection, &failure))
            connection_close(connection, failure.text);
    }
}

void connections_drain_games(connections_t *all)
{
    for (game_t *game = LIST_FIRST(&all->games->list), *next; game; game = next) {
        next = LIST_NEXT(game, link);
        connection_t *connection = game->user;
        int64_t until_us = clock_now_us() + DRAINING_US;
        for (int turn = 0; turn < DRAINING_TURNS && receive(connection, until_us); turn++)
            continue;
    }
}

static void on_ready(os_poll_t *poll, bool failed)
{
    connection_t *connection = poll->data;
    if (connection->reply)
        send_reply(connection);
    else
        receive(connection, clock_now_us() + TURN_US);
    if (failed)
        connection_close(connection, NULL);
}

/* A connection that never says hello must not keep out one that would. */
static void drop_oldest_silent(connections_t *all)
{
    connection_t *each, *oldest = NULL;
    LIST_FOREACH (each, &all->list, link)
        oldest = each->role ? oldest : each;
    if (oldest)
        connection_close(oldest, "it never said hello");
}

static void add(connections_t *all, os_handle_t handle, bool local)
{
    if (all->count >= MAX_CONNECTIONS)
        drop_oldest_silent(all);
    connection_t *connection = NEW(connection_t);
    if (!connection) {
        send_refusal(handle, ENOMEM);
        os_handle_close(&handle);
        return;
    }
    *connection = (connection_t){all, .handle = handle, .local = local, .users = 1};
    if (!os_poll_init(&connection->poll, all->games->loop, handle)) {
        memory_free(connection);
        os_handle_close(&handle);
        return;
    }
    connection->poll.data = connection;
    LIST_INSERT_HEAD(&all->list, connection, link);
    all->count++;
    os_poll_start(&connection->poll, POLL_READABLE, on_ready);
    if (!transport_peer_is_same_user(handle))
        connection_close(connection, "it is another user's");
    else if (all->count > MAX_CONNECTIONS)
        connection_close(connection, "the limit of 128 clients is reached");
    else
        receive(connection, clock_now_us() + TURN_US);
}

void connections_add(void *user, os_handle_t handle)
{
    add(user, handle, false);
}

void connections_add_local(connections_t *all, os_handle_t handle)
{
    add(all, handle, true);
}

void connections_close(connections_t *all)
{
    while (!LIST_EMPTY(&all->list))
        connection_close(LIST_FIRST(&all->list), NULL);
}
