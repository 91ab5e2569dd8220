#include "client/connection.h"

#include "client/mappings.h"

#include <errno.h>

#define RETRY_US 100000
#define RETRY_AFTER_SHORTAGE_US 1000000
#define RETRY_AFTER_REFUSAL_US 5000000

void connection_drop(streamd_client *client)
{
    /* A process that was cloned without fork's handlers may still have a copy of the handle. */
    if (os_handle_is_open(client->connection.handle))
        transport_stop_sending(client->connection.handle);
    os_handle_close(&client->connection.handle);
    atomic_store(&client->status, STREAMD_DISCONNECTED);
}

static bool is_shortage(int cause)
{
    return cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
}

/* Ends an attempt to connect, for a cause that the next attempt would probably meet too. */
static void give_up(streamd_client *client, int64_t now_us, int cause)
{
    connection_drop(client);
    atomic_store(&client->system_error, cause);
    atomic_store(&client->status,
                 is_shortage(cause) ? STREAMD_ERROR_SYSTEM : STREAMD_ERROR_REFUSED);
    client->connection.next_attempt_us =
        now_us + (is_shortage(cause) ? RETRY_AFTER_SHORTAGE_US : RETRY_AFTER_REFUSAL_US);
}

streamd_status connection_status(streamd_client *client)
{
    streamd_status status = atomic_load(&client->status);
    if (status == STREAMD_ERROR_SYSTEM)
        errno = atomic_load(&client->system_error);
    return status;
}

static void say_hello(streamd_client *client, int64_t now_us)
{
    connection_t *connection = &client->connection;
    const connector_t *connector = &connection->connector;
    connection->next_attempt_us = now_us + RETRY_US;
    atomic_store(&client->status, STREAMD_DISCONNECTED);
    connection->handle = connector->connect ? connector->connect(connector->user)
                                            : transport_connect(&connection->address);
    if (!os_handle_is_open(connection->handle)) {
        if (errno == EPERM || errno == EACCES || is_shortage(errno))
            give_up(client, now_us, errno);
        return;
    }
    wire_hello_t hello = {WIRE_MAGIC,
                          WIRE_VERSION,
                          WIRE_VERSION,
                          ROLE_GAME,
                          client->region.max_handles,
                          client->region.max_names,
                          HELLO_EXTENDED | (client->untracked ? HELLO_UNTRACKED : 0)};
    /* If this fails, the next receive finds the refusal or the hang-up. */
    if (!wire_send(connection->handle, WIRE_HELLO, &hello, sizeof hello,
                   (os_handle_t[]){client->region_memory.handle, client->doorbell}))
        transport_stop_sending(connection->handle);
}

/* The daemon sends a game nothing but the welcome, in one piece. */
static void receive(streamd_client *client, int64_t now_us)
{
    struct {
        wire_header_t header;
        wire_refusal_t answer;
        uint8_t later_fields[WIRE_MAX_HELLO_BYTES];
    } message = {0};
    const wire_welcome_t *welcome = &message.answer.welcome;
    os_handle_t handles[TRANSPORT_HANDLES] = {{0}};
    ptrdiff_t got = transport_receive(client->connection.handle, &message, sizeof message, handles);
    if (got == TRANSPORT_CLOSED && is_shortage(errno)) {
        give_up(client, now_us, errno);
    } else if (got == TRANSPORT_CLOSED) {
        connection_drop(client);
    } else if (got && !client_is_connected(client)) {
        if ((size_t)got < sizeof message.header + sizeof *welcome ||
            message.header.type != WIRE_WELCOME || welcome->magic != WIRE_MAGIC) {
            give_up(client, now_us, EPROTO);
        } else if (welcome->version != WIRE_VERSION) {
            give_up(client, now_us, welcome->version ? EPROTO : (int)message.answer.cause);
        } else if (!mappings_add(client, handles)) {
            give_up(client, now_us, errno);
        } else {
            atomic_fetch_add(&client->connections, 1);
            atomic_store(&client->status, STREAMD_OK);
        }
    }
    transport_close_handles(handles);
}

void connection_advance(streamd_client *client, int64_t now_us)
{
    connection_t *connection = &client->connection;
    if (!os_handle_is_open(connection->handle) && now_us >= connection->next_attempt_us)
        say_hello(client, now_us);
    if (os_handle_is_open(connection->handle))
        receive(client, now_us);
    mappings_retire_unused(client);
}
