#include "client/connection.h"

#include "client/mappings.h"

#include <errno.h>

#define RETRY_US 100000
#define RETRY_AFTER_REFUSAL_US 5000000

void connection_drop(streamd_client *client)
{
    os_handle_close(&client->connection.handle);
    atomic_store(&client->status, STREAMD_DISCONNECTED);
}

static void note_refusal(streamd_client *client, int64_t now_us)
{
    connection_drop(client);
    atomic_store(&client->status, STREAMD_ERROR_REFUSED);
    client->connection.next_attempt_us = now_us + RETRY_AFTER_REFUSAL_US;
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
        if (errno == EPERM || errno == EACCES)
            note_refusal(client, now_us);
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
        wire_welcome_t welcome;
        uint8_t later_fields[WIRE_MAX_HELLO_BYTES];
    } message;
    os_handle_t handles[TRANSPORT_HANDLES] = {{0}};
    ptrdiff_t got = transport_receive(client->connection.handle, &message, sizeof message, handles);
    if (got == TRANSPORT_CLOSED) {
        connection_drop(client);
    } else if (got && !client_is_connected(client)) {
        bool welcome = (size_t)got >= sizeof message.header + sizeof message.welcome &&
                       message.header.type == WIRE_WELCOME && message.welcome.magic == WIRE_MAGIC &&
                       message.welcome.version == WIRE_VERSION;
        if (welcome && mappings_add(client, handles)) {
            atomic_fetch_add(&client->connections, 1);
            atomic_store(&client->status, STREAMD_OK);
        } else {
            note_refusal(client, now_us);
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
