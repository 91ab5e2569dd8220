/* The daemon's listening socket. One that a dead daemon left is cleared; a live one never is. */
#ifndef STREAMD_SERVER_LISTENER_H
#define STREAMD_SERVER_LISTENER_H

#include "base/message.h"

#include <sys/types.h>
#include <sys/un.h>

typedef struct listener {
    int fd;
    struct sockaddr_un address;
    ino_t inode;
} listener_t;

/* `path` and `game` may be NULL, as for socket_address. The socket is non-blocking. */
bool listener_open(listener_t *listener, const char *path, const char *game, failure_t *failure);

/* Removes the socket's file, if that is still ours. */
void listener_close(listener_t *listener);

#endif
