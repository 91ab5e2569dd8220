#include "daemon/server/listener.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "schema/socket.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>

#define LOCK_ATTEMPTS 100

/* Keeps two daemons that start at once from clearing each other's socket. Anyone can lock a shared
 * folder such as /tmp, so the wait is short. */
static int lock_folder_of(const char *path)
{
    char *copy = text_copy(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    for (int i = 0; folder >= 0 && i < LOCK_ATTEMPTS && flock(folder, LOCK_EX | LOCK_NB); i++)
        clock_sleep_until_us(clock_now_us() + 10000);
    return folder;
}

static bool clear_if_stale(const struct sockaddr_un *address, failure_t *failure)
{
    const char *path = address->sun_path;
    struct stat info;
    if (lstat(path, &info))
        return true;
    if (!S_ISSOCK(info.st_mode))
        return FAIL(failure, "%s is in the way, and is not a socket: choose another --socket",
                    path);
    int probe = socket_connect(address);
    if (probe >= 0)
        close(probe);
    if (probe >= 0 || errno != ECONNREFUSED)
        return FAIL(
            failure,
            "a daemon is already running at %s: stop it, or choose another --game or --socket",
            path);
    unlink(path);
    return true;
}

static bool bind_and_listen(listener_t *listener, failure_t *failure)
{
    const char *path = listener->address.sun_path;
    struct stat info;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* The file takes the socket's mode, so it is never open to others even for a moment. */
    if (fd >= 0 && !fchmod(fd, 0600) &&
        !bind(fd, (struct sockaddr *)&listener->address, sizeof listener->address) &&
        !listen(fd, SOMAXCONN) && !lstat(path, &info)) {
        listener->fd = fd;
        listener->inode = info.st_ino;
        return true;
    }
    failure_set(failure, "cannot listen at %s: %s; choose another --socket", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return false;
}

bool listener_open(listener_t *listener, const char *path, const char *game, failure_t *failure)
{
    listener->fd = -1;
    if (!socket_address(path, game, &listener->address))
        return FAIL(failure, "the socket's path %s... is over %zu bytes: choose a shorter --socket",
                    listener->address.sun_path, sizeof listener->address.sun_path - 1);
    paths_make_parents(listener->address.sun_path);
    int lock = lock_folder_of(listener->address.sun_path);
    bool listening =
        clear_if_stale(&listener->address, failure) && bind_and_listen(listener, failure);
    if (lock >= 0)
        close(lock);
    return listening;
}

void listener_close(listener_t *listener)
{
    if (listener->fd < 0)
        return;
    struct stat info;
    if (!lstat(listener->address.sun_path, &info) && info.st_ino == listener->inode)
        unlink(listener->address.sun_path);
    close(listener->fd);
    listener->fd = -1;
}
