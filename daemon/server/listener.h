/* The daemon's listening socket, which hands each new connection upward. */
#ifndef STREAMD_SERVER_LISTENER_H
#define STREAMD_SERVER_LISTENER_H

#include "base/message.h"
#include "platform/poll.h"
#include "platform/transport.h"

/* The owner fills in the first three, and in the end closes `poll` and then `transport`. */
typedef struct listener {
    limited_log_t *log;
    void (*accepted)(void *user, os_handle_t connection);
    void *user;
    transport_listener_t transport;
    os_poll_t poll;
    int64_t resume_us; /* zero unless descriptors ran out */
} listener_t;

/* `path` and `game` may be NULL, as for transport_address. */
bool listener_open(listener_t *listener, uv_loop_t *loop, const char *path, const char *game,
                   failure_t *failure);

/* Returns when to call it again, or INT64_MAX. */
int64_t listener_tick(listener_t *listener, int64_t now_us);

#endif
