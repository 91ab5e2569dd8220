/* The transport in terms of descriptors, for tests that speak the wire protocol themselves. */
#ifndef STREAMD_TESTS_SOCKET_H
#define STREAMD_TESTS_SOCKET_H

#include "schema/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_PASSED_FDS TRANSPORT_HANDLES

typedef union socket_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(SOCKET_PASSED_FDS * sizeof(int))];
} socket_control_t;

/* A non-blocking connection, or -1. */
static inline int socket_connect(const char *path)
{
    transport_address_t address;
    return transport_address(path, NULL, &address) ? os_handle_native(transport_connect(&address))
                                                   : -1;
}

/* `fds` may be NULL. */
static inline bool socket_send_greeting(int fd, uint32_t type, const void *payload, uint32_t bytes,
                                        const int fds[SOCKET_PASSED_FDS])
{
    return wire_send(
        os_handle_from_native(fd), type, payload, bytes,
        fds ? (os_handle_t[]){os_handle_from_native(fds[0]), os_handle_from_native(fds[1])} : NULL);
}

/* As transport_receive, with -1 for an empty place. */
static inline ssize_t socket_receive(int fd, void *buffer, size_t bytes, int fds[SOCKET_PASSED_FDS])
{
    os_handle_t handles[] = {os_handle_from_native(fds[0]), os_handle_from_native(fds[1])};
    ssize_t got = transport_receive(os_handle_from_native(fd), buffer, bytes, handles);
    for (size_t i = 0; i < SOCKET_PASSED_FDS; i++)
        fds[i] = os_handle_native(handles[i]);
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
