/* A Unix stream socket. */
#include "platform/transport.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define LOCK_ATTEMPTS 100
#define LOCK_RETRY_US 10000

typedef union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(TRANSPORT_HANDLES * sizeof(int))];
} control_t;

bool transport_address(const char *path, const char *game, transport_address_t *address)
{
    *address = (transport_address_t){""};
    char *out = address->path;
    size_t room = sizeof address->path;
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

static struct sockaddr_un socket_name(const transport_address_t *address)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    static_assert(sizeof name.sun_path == sizeof address->path, "the limit is the system's");
    memcpy(name.sun_path, address->path, sizeof address->path);
    return name;
}

bool transport_peer_is_same_user(os_handle_t connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(os_handle_native(connection), SOL_SOCKET, SO_PEERCRED, &peer, &size) &&
           peer.uid == geteuid();
}

os_handle_t transport_connect(const transport_address_t *address)
{
    struct sockaddr_un name = socket_name(address);
    os_handle_t connection = os_handle_adopt(socket(AF_UNIX, SOCKET_TYPE, 0));
    int fd = os_handle_native(connection);
    if (fd >= 0 && !connect(fd, (struct sockaddr *)&name, sizeof name)) {
        if (transport_peer_is_same_user(connection))
            return connection;
        errno = EPERM;
    }
    os_handle_close(&connection);
    return connection;
}

bool transport_pair(os_handle_t ends[2])
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCKET_TYPE, 0, fds))
        return false;
    ends[0] = os_handle_adopt(fds[0]);
    ends[1] = os_handle_adopt(fds[1]);
    if (os_handle_is_open(ends[0]) && os_handle_is_open(ends[1]))
        return true;
    transport_close_handles(ends);
    return false;
}

static ptrdiff_t result_of_failure(void)
{
    return errno == EAGAIN || errno == EINTR ? 0 : TRANSPORT_CLOSED;
}

ptrdiff_t transport_send(os_handle_t connection, const void *bytes, size_t size)
{
    ssize_t sent = send(os_handle_native(connection), bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    return sent < 0 ? result_of_failure() : sent;
}

bool transport_send_message(os_handle_t connection, const void *header, size_t header_bytes,
                            const void *payload, size_t payload_bytes,
                            const os_handle_t handles[TRANSPORT_HANDLES])
{
    struct iovec parts[] = {{(void *)header, header_bytes}, {(void *)payload, payload_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    control_t control = {.bytes = {0}};
    if (handles) {
        int fds[TRANSPORT_HANDLES];
        for (size_t i = 0; i < TRANSPORT_HANDLES; i++)
            fds[i] = os_handle_native(handles[i]);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof fds);
        memcpy(CMSG_DATA(&control.header), fds, sizeof fds);
    }
    return sendmsg(os_handle_native(connection), &message, MSG_NOSIGNAL | MSG_DONTWAIT) ==
           (ssize_t)(header_bytes + payload_bytes);
}

/* False if the process had no room for them. */
static bool take_handles(struct msghdr *message, os_handle_t handles[TRANSPORT_HANDLES])
{
    const struct cmsghdr *passed = CMSG_FIRSTHDR(message);
    size_t count = passed && passed->cmsg_type == SCM_RIGHTS
                       ? (passed->cmsg_len - CMSG_LEN(0)) / sizeof(int)
                       : 0;
    bool fitted = count == TRANSPORT_HANDLES || !(message->msg_flags & MSG_CTRUNC);
    for (size_t i = 0; i < count && i < TRANSPORT_HANDLES; i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(passed) + i * sizeof fd, sizeof fd);
        os_handle_t handle = os_handle_adopt(fd);
        fitted &= os_handle_is_open(handle);
        if (handles && !os_handle_is_open(handles[i]))
            handles[i] = handle;
        else
            os_handle_close(&handle);
    }
    return fitted;
}

ptrdiff_t transport_receive(os_handle_t connection, void *buffer, size_t size,
                            os_handle_t handles[TRANSPORT_HANDLES])
{
    control_t control;
    struct iovec part = {buffer, size};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(os_handle_native(connection), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return result_of_failure();
    if (take_handles(&message, handles) && got)
        return got;
    errno = got ? EMFILE : ECONNRESET;
    return TRANSPORT_CLOSED;
}

bool transport_wait(os_handle_t connection, int timeout_ms)
{
    return poll(&(struct pollfd){os_handle_native(connection), POLLIN, 0}, 1, timeout_ms) != 0;
}

void transport_stop_sending(os_handle_t connection)
{
    shutdown(os_handle_native(connection), SHUT_WR);
}

/* Keeps two daemons that start at once from clearing each other's socket. Anyone can lock a shared
 * folder such as /tmp, so the wait is short. */
static os_handle_t lock_folder_of(transport_address_t address)
{
    int folder = open(dirname(address.path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; folder >= 0 && i < LOCK_ATTEMPTS && flock(folder, LOCK_EX | LOCK_NB); i++)
        usleep(LOCK_RETRY_US);
    return os_handle_from_native(folder);
}

static bool clear_if_stale(const transport_address_t *address)
{
    struct stat info;
    if (lstat(address->path, &info))
        return true;
    if (!S_ISSOCK(info.st_mode)) {
        errno = ENOTSOCK;
        return false;
    }
    os_handle_t probe = transport_connect(address);
    if (!os_handle_is_open(probe) && errno == ECONNREFUSED) {
        unlink(address->path);
        return true;
    }
    if (os_handle_is_open(probe) || errno != EMFILE)
        errno = EADDRINUSE;
    os_handle_close(&probe);
    return false;
}

static bool bind_and_listen(transport_listener_t *listener)
{
    struct sockaddr_un name = socket_name(&listener->address);
    struct stat info;
    listener->handle = os_handle_adopt(socket(AF_UNIX, SOCKET_TYPE, 0));
    int fd = os_handle_native(listener->handle);
    /* The file takes the socket's mode, so it is never open to others even for a moment. */
    if (fd >= 0 && !fchmod(fd, 0600) && !bind(fd, (struct sockaddr *)&name, sizeof name) &&
        !listen(fd, SOMAXCONN) && !lstat(name.sun_path, &info)) {
        listener->file_id = info.st_ino;
        return true;
    }
    os_handle_close(&listener->handle);
    return false;
}

bool transport_listen(transport_listener_t *listener, const transport_address_t *address)
{
    *listener = (transport_listener_t){.address = *address};
    os_handle_t lock = lock_folder_of(listener->address);
    bool listening = clear_if_stale(&listener->address) && bind_and_listen(listener);
    os_handle_close(&lock);
    return listening;
}

os_handle_t transport_accept(const transport_listener_t *listener)
{
    return os_handle_adopt(
        accept4(os_handle_native(listener->handle), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

void transport_stop_listening(transport_listener_t *listener)
{
    struct stat info;
    if (os_handle_is_open(listener->handle) && !lstat(listener->address.path, &info) &&
        info.st_ino == listener->file_id)
        unlink(listener->address.path);
    os_handle_close(&listener->handle);
}
