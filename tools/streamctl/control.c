#include "tools/streamctl/control.h"

#include "base/memory.h"
#include "schema/socket.h"

#include <poll.h>

#define MAX_REPLY_BYTES (256U << 20)

static int connect_to_daemon(const invocation_t *call, failure_t *failure)
{
    struct sockaddr_un address;
    if (!socket_address(call->socket, call->game, &address)) {
        failure_set(failure, "the socket's path is over %zu bytes: choose a shorter --socket",
                    sizeof address.sun_path - 1);
        return -1;
    }
    int fd = socket_connect(&address);
    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        failure_set(failure,
                    "no daemon is running at %s: start streamd, or check --socket and --game",
                    address.sun_path);
    else if (fd < 0)
        failure_set(failure, "cannot reach the daemon at %s: %s", address.sun_path,
                    errno == EPERM ? "it is another user's" : strerror(errno));
    return fd;
}

bool control_is_running(const invocation_t *call)
{
    int fd = connect_to_daemon(call, &(failure_t){""});
    return fd >= 0 && !close(fd);
}

static bool receive_all(int fd, int patience_ms, void *buffer, size_t bytes, failure_t *failure)
{
    for (size_t done = 0; done < bytes;) {
        if (!poll(&(struct pollfd){fd, POLLIN, 0}, 1, patience_ms))
            return FAIL(failure, "the daemon does not answer: it may be stopped or in a debugger");
        ssize_t got = recv(fd, (char *)buffer + done, bytes - done, 0);
        if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
            return FAIL(failure, "the daemon hung up: its log may say why");
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

/* The caller frees the payload. */
static char *receive_message(int fd, int patience_ms, uint32_t type, size_t *bytes,
                             failure_t *failure)
{
    wire_header_t header;
    if (!receive_all(fd, patience_ms, &header, sizeof header, failure))
        return NULL;
    if (header.type != type || header.payload_bytes > MAX_REPLY_BYTES) {
        failure_set(failure, "what listens at the socket is not streamd: check --socket");
        return NULL;
    }
    *bytes = header.payload_bytes;
    char *payload = NEW_ARRAY(char, *bytes + sizeof(wire_welcome_t));
    if (receive_all(fd, patience_ms, payload, *bytes, failure))
        return payload;
    free(payload);
    return NULL;
}

static json_t *exchange(int fd, int patience_ms, const char *request, failure_t *failure)
{
    wire_hello_t hello = {WIRE_MAGIC, WIRE_VERSION, WIRE_VERSION, .role = ROLE_TOOL};
    /* A daemon that has hung up is noticed when its answer does not come. */
    if (socket_send_greeting(fd, WIRE_HELLO, &hello, sizeof hello, NULL))
        socket_send_greeting(fd, WIRE_REQUEST, request, (uint32_t)strlen(request), NULL);
    size_t bytes;
    wire_welcome_t *welcome =
        (wire_welcome_t *)receive_message(fd, patience_ms, WIRE_WELCOME, &bytes, failure);
    bool welcomed = welcome && (welcome->version ||
                                FAIL(failure, "%s", streamd_status_text(STREAMD_ERROR_REFUSED)));
    free(welcome);
    char *text = welcomed ? receive_message(fd, patience_ms, WIRE_REPLY, &bytes, failure) : NULL;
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
    int fd = connect_to_daemon(call, failure);
    json_t *reply = fd < 0 ? NULL : exchange(fd, patience_ms, text, failure);
    if (fd >= 0)
        close(fd);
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
    int probe = connect_to_daemon(call, failure);
    if (probe < 0)
        return NULL;
    close(probe);
    streamd_options own = options ? *options : (streamd_options){0};
    own.socket = call->socket;
    own.game = call->game;
    own.open_timeout_ms = CONTROL_PATIENCE_MS;
    streamd_client *client;
    streamd_status status = streamd_open(&own, &client);
    if (status == STREAMD_OK)
        return client;
    failure_set(failure, "%s", streamd_status_text(status));
    streamd_close(client);
    return NULL;
}
