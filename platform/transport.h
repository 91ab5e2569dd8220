/* The connection between a client and the daemon: a stream of bytes between two processes of one
 * user, which can carry handles along. Only transport_wait and transport_listen ever wait. */
#ifndef STREAMD_PLATFORM_TRANSPORT_H
#define STREAMD_PLATFORM_TRANSPORT_H

#include "platform/handle.h"

#define TRANSPORT_MAX_PATH_BYTES 107
#define TRANSPORT_HANDLES 2 /* that one message can carry */
#define TRANSPORT_CLOSED (-1)

typedef struct transport_address {
    char path[TRANSPORT_MAX_PATH_BYTES + 1];
} transport_address_t;

typedef struct transport_listener {
    os_handle_t handle; /* has input when a connection is waiting */
    transport_address_t address;
    uint64_t file_id;
} transport_listener_t;

/* `path`, or else $STREAMD_SOCKET, or else this user's address for `game`. Either may be NULL.
 * False if the result is too long; `address` then has its start. */
bool transport_address(const char *path, const char *game, transport_address_t *address);

/* None on failure. errno is ENOENT or ECONNREFUSED if nobody listens, and EPERM if another user
 * does. */
os_handle_t transport_connect(const transport_address_t *address);

/* Both ends of a connection inside this process. */
bool transport_pair(os_handle_t ends[2]);

bool transport_peer_is_same_user(os_handle_t connection);

/* Sends what fits. Returns the bytes sent, which may be 0, or TRANSPORT_CLOSED. */
ptrdiff_t transport_send(os_handle_t connection, const void *bytes, size_t size);

/* Sends a short message in one piece, with copies of `handles`, which may be NULL. One always fits
 * into a new connection. */
bool transport_send_message(os_handle_t connection, const void *header, size_t header_bytes,
                            const void *payload, size_t payload_bytes,
                            const os_handle_t handles[TRANSPORT_HANDLES]);

/* Returns the bytes received, 0 if none have come, or TRANSPORT_CLOSED. Handles that come along
 * fill the empty places in `handles`, which may be NULL, and any more are closed. If the process
 * has no room for them, the result is TRANSPORT_CLOSED with errno EMFILE. */
ptrdiff_t transport_receive(os_handle_t connection, void *buffer, size_t size,
                            os_handle_t handles[TRANSPORT_HANDLES]);

static inline void transport_close_handles(os_handle_t handles[TRANSPORT_HANDLES])
{
    for (size_t i = 0; i < TRANSPORT_HANDLES; i++)
        os_handle_close(&handles[i]);
}

/* Waits for input or a hang-up. False if neither came in time; a negative time is for ever. */
bool transport_wait(os_handle_t connection, int timeout_ms);

/* The other end reads a hang-up, even if a forked process has a copy of this end. What it has sent
 * can still be received. */
void transport_stop_sending(os_handle_t connection);

/* Listens, for this user only, in a folder that exists. Clears what a dead daemon left there. errno
 * is EADDRINUSE if a daemon is running there, and ENOTSOCK if some other file is in the way. Waits
 * up to a second for a daemon that is starting in the same folder. */
bool transport_listen(transport_listener_t *listener, const transport_address_t *address);

/* None on failure. errno is EAGAIN if no connection is waiting. */
os_handle_t transport_accept(const transport_listener_t *listener);

/* Also removes the address's file, if that is still ours. A zeroed listener is left alone. */
void transport_stop_listening(transport_listener_t *listener);

#endif
