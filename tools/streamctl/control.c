#include "tools/streamctl/control.h"

#include "base/memory.h"
#include "platform/process.h"
#include "schema/wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_REPLY_BYTES (256U << 20)

static os_handle_t connect_to_daemon(const invocation_t *call, failure_t *failure)
{
    transport_address_t address;
    if (!transport_address(call->socket, call->game, &address)) {
        failure_set(failure, "the socket's path is over %d bytes: choose a shorter --socket",
                    TRANSPORT_MAX_PATH_BYTES);
        return (os_handle_t){0};
    }
    os_handle_t connection = transport_connect(&address);
    if (os_handle_is_open(connection))
        return connection;
    if (errno == ENOENT || errno == ECONNREFUSED)
        failure_set(failure,
                    "no daemon is running at %s: start streamd, or check --socket and --game",
                    address.path);
    else
        failure_set(failure, "cannot reach the daemon at %s: %s", address.path,
                    errno == EPERM ? "it is another user's" : strerror(errno));
    return connection;
}

static bool is_running(const invocation_t *call, failure_t *failure)
{
    os_handle_t probe = connect_to_daemon(call, failure);
    bool running = os_handle_is_open(probe);
    os_handle_close(&probe);
    return running;
}

bool control_is_running(const invocation_t *call)
{
    return is_running(call, &(failure_t){""});
}

static bool receive_all(os_handle_t connection, int patience_ms, void *buffer, size_t bytes,
                        failure_t *failure)
{
    for (size_t done = 0; done < bytes;) {
        if (!transport_wait(connection, patience_ms))
            return FAIL(failure, "the daemon does not answer: it may be stopped or in a debugger");
        ptrdiff_t got = transport_receive(connection, (char *)buffer + done, bytes - done, NULL);
        if (got == TRANSPORT_CLOSED)
            return FAIL(failure, "the daemon hung up: its log may say why");
        done += (size_t)got;
    }
    return true;
}

/* The caller frees the payload. */
static char *receive_message(os_handle_t connection, int patience_ms, uint32_t type, size_t *bytes,
                             failure_t *failure)
{
    wire_header_t header;
    if (!receive_all(connection, patience_ms, &header, sizeof header, failure))
        return NULL;
    if (header.type != type || header.payload_bytes > MAX_REPLY_BYTES) {
        failure_set(failure, "what listens at the socket is not streamd: check --socket");
        return NULL;
    }
    *bytes = header.payload_bytes;
    char *payload = NEW_ARRAY(char, *bytes + sizeof(wire_welcome_t));
    if (receive_all(connection, patience_ms, payload, *bytes, failure))
        return payload;
    free(payload);
    return NULL;
}

static json_t *exchange(os_handle_t connection, int patience_ms, const char *request,
                        failure_t *failure)
{
    wire_hello_t hello = {WIRE_MAGIC, WIRE_VERSION, WIRE_VERSION, .role = ROLE_TOOL};
    /* A daemon that has hung up is noticed when its answer does not come. */
    if (wire_send(connection, WIRE_HELLO, &hello, sizeof hello, NULL))
        wire_send(connection, WIRE_REQUEST, request, (uint32_t)strlen(request), NULL);
    size_t bytes;
    wire_welcome_t *welcome =
        (wire_welcome_t *)receive_message(connection, patience_ms, WIRE_WELCOME, &bytes, failure);
    bool welcomed = welcome && (welcome->version ||
                                FAIL(failure, "%s", streamd_status_text(STREAMD_ERROR_REFUSED)));
    free(welcome);
    char *text =
        welcomed ? receive_message(connection, patience_ms, WIRE_REPLY, &bytes, failure) : NULL;
    json_t *reply = text ? json_loadb(text, bytes, 0, NULL) : NULL;
    const char *error = reply ? control_text(reply, "error") : "the daemon's reply is not JSON";
    if (text && error)
        failure_set(failure, "%s", error);
    free(text);
    if (!error)
        return reply;
    json_decref(reply);
    return NULL;
}

json_t *control_request_within(const invocation_t *call, json_t *request, int patience_ms,
                               failure_t *failure)
{
    char *text = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!text) {
        failure_set(failure, "an argument is not UTF-8 text");
        return NULL;
    }
    os_handle_t connection = connect_to_daemon(call, failure);
    json_t *reply =
        os_handle_is_open(connection) ? exchange(connection, patience_ms, text, failure) : NULL;
    os_handle_close(&connection);
    free(text);
    return reply;
}

json_t *control_request(const invocation_t *call, json_t *request, failure_t *failure)
{
    return control_request_within(call, request, CONTROL_PATIENCE_MS, failure);
}

json_t *control_command(const invocation_t *call, const char *command, failure_t *failure)
{
    return control_request(call, json_pack("{ss}", "command", command), failure);
}

uint64_t control_number(const json_t *reply, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(reply, key));
}

const char *control_text(const json_t *reply, const char *key)
{
    return json_string_value(json_object_get(reply, key));
}

streamd_client *control_open_client(const invocation_t *call, const streamd_options *options,
                                    failure_t *failure)
{
    if (!is_running(call, failure))
        return NULL;
    streamd_options own = options ? *options : (streamd_options){0};
    own.socket = call->socket;
    own.game = call->game;
    own.open_timeout_ms = CONTROL_PATIENCE_MS;
    streamd_client *client;
    streamd_status status = streamd_open(&own, &client);
    if (status == STREAMD_OK)
        return client;
    if (status == STREAMD_ERROR_SYSTEM)
        failure_set(failure, "cannot connect: %s, here or in the daemon; raise the limit on %s",
                    strerror(errno), process_limit_behind(errno));
    else
        failure_set(failure, "%s", streamd_status_text(status));
    streamd_close(client);
    return NULL;
}
