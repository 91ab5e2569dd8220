/* The socket without platform/, for tests that speak the wire protocol themselves. */
#ifndef STREAMD_TESTS_SOCKET_H
#define STREAMD_TESTS_SOCKET_H

#include "schema/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_PASSED_FDS 2

/* Either argument may be NULL. False if the path is too long for a Unix socket. */
static inline bool socket_address(const char *path, const char *game, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    char *out = address->sun_path;
    size_t room = sizeof address->sun_path;
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    game = game ? game : "default";
    path = path ? path : getenv("STREAMD_SOCKET");
    int length;
    if (path && *path)
        length = snprintf(out, room, "%s", path);
    else if (runtime && *runtime == '/')
        length = snprintf(out, room, "%s/streamd/%s.sock", runtime, game);
    else
        length = snprintf(out, room, "/tmp/streamd-%u/%s.sock", (unsigned)geteuid(), game);
    return length > 0 && (size_t)length < room;
}

static inline bool socket_peer_is_same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

/* A non-blocking connection, or -1. errno is EPERM if another user listens there. */
static inline int socket_connect(const struct sockaddr_un *address)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    int error = connect(fd, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    if (!error && socket_peer_is_same_user(fd))
        return fd;
    close(fd);
    errno = error ? error : EPERM;
    return -1;
}

typedef union socket_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(SOCKET_PASSED_FDS * sizeof(int))];
} socket_control_t;

/* Sends a short message whole or not at all; one always fits into a new connection. `fds` may be
 * NULL. */
static inline bool socket_send_greeting(int fd, uint32_t type, const void *payload, uint32_t bytes,
                                        const int fds[SOCKET_PASSED_FDS])
{
    wire_header_t header = {bytes, type};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)payload, bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    socket_control_t control = {.bytes = {0}};
    if (fds) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(SOCKET_PASSED_FDS * sizeof(int));
        memcpy(CMSG_DATA(&control.header), fds, SOCKET_PASSED_FDS * sizeof(int));
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)(sizeof header + bytes);
}

/* As recv, without waiting. Descriptors that come along fill the places in `fds` that hold -1, and
 * any more are closed. */
static inline ssize_t socket_receive(int fd, void *buffer, size_t bytes, int fds[SOCKET_PASSED_FDS])
{
    socket_control_t control;
    struct iovec part = {buffer, bytes};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    struct cmsghdr *passed = got < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (!passed || passed->cmsg_type != SCM_RIGHTS)
        return got;
    for (size_t i = 0; i < SOCKET_PASSED_FDS && CMSG_LEN(i * sizeof(int)) < passed->cmsg_len; i++) {
        int received;
        memcpy(&received, CMSG_DATA(passed) + i * sizeof(int), sizeof received);
        if (fds[i] < 0)
            fds[i] = received;
        else
            close(received);
    }
    return got;
}

static inline void socket_close_passed(int fds[SOCKET_PASSED_FDS])
{
    for (size_t i = 0; i < SOCKET_PASSED_FDS; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
        fds[i] = -1;
    }
}

#endif
