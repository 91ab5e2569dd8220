#include "daemon/server/listener.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"

#include <errno.h>
#include <string.h>

#define ACCEPTS_PER_TURN 32
#define ACCEPT_PAUSE_US 100000

static void on_connectable(os_poll_t *poll, bool failed)
{
    (void)failed;
    listener_t *listener = CONTAINER_OF(poll, listener_t, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        os_handle_t connection = transport_accept(&listener->transport);
        if (os_handle_is_open(connection)) {
            listener->accepted(listener->user, connection);
            continue;
        }
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            log_limited(listener->log, "cannot take a client: %s%s", strerror(errno),
                        errno == EMFILE ? "; raise the daemon's limit on open files (ulimit -n)"
                                        : "");
            os_poll_stop(poll);
            listener->resume_us = clock_now_us() + ACCEPT_PAUSE_US;
        }
        return;
    }
}

int64_t listener_tick(listener_t *listener, int64_t now_us)
{
    if (listener->resume_us && now_us >= listener->resume_us) {
        listener->resume_us = 0;
        os_poll_start(&listener->poll, POLL_READABLE, on_connectable);
    }
    return listener->resume_us ? listener->resume_us : INT64_MAX;
}

bool listener_open(listener_t *listener, uv_loop_t *loop, const char *path, const char *game,
                   failure_t *failure)
{
    transport_address_t address;
    if (!transport_address(path, game, &address))
        return FAIL(failure, "the socket's path %s... is over %d bytes: choose a shorter --socket",
                    address.path, TRANSPORT_MAX_PATH_BYTES);
    paths_make_parents(address.path);
    if (transport_listen(&listener->transport, &address) &&
        os_poll_init(&listener->poll, loop, listener->transport.handle)) {
        os_poll_start(&listener->poll, POLL_READABLE, on_connectable);
        return true;
    }
    transport_stop_listening(&listener->transport);
    if (errno == ENOTSOCK)
        return FAIL(failure, "%s is in the way, and is not a socket: choose another --socket",
                    address.path);
    if (errno == EADDRINUSE)
        return FAIL(
            failure,
            "a daemon is already running at %s: stop it, or choose another --game or --socket",
            address.path);
    return FAIL(failure, "cannot listen at %s: %s; choose another --socket", address.path,
                strerror(errno));
}
