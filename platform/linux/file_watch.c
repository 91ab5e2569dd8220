#include "platform/file_watch.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

const char file_watch_limit_advice[] = "the system is out of inotify watches; raise "
                                       "fs.inotify.max_user_watches and max_user_instances with "
                                       "sysctl";

static const uint32_t masks[] = {
    [FILE_WRITTEN] = IN_MODIFY,
    [FILE_CLOSED] = IN_CLOSE_WRITE,
    [FILE_TOUCHED] = IN_ATTRIB,
    [FILE_ADDED] = IN_CREATE | IN_MOVED_TO,
    [FILE_DELETED] = IN_DELETE | IN_DELETE_SELF,
    [FILE_MOVED_AWAY] = IN_MOVED_FROM | IN_MOVE_SELF,
    [FILE_WATCH_ENDED] = IN_IGNORED,
    [FILE_EVENTS_LOST] = IN_Q_OVERFLOW,
};

os_handle_t file_watch_create_queue(void)
{
    return os_handle_from_native(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

int file_watch_add(os_handle_t queue, const char *path, bool with_writes)
{
    uint32_t mask = IN_EXCL_UNLINK | IN_MASK_ADD;
    for (int kind = with_writes ? FILE_WRITTEN : FILE_ADDED; kind < FILE_WATCH_ENDED; kind++)
        mask |= masks[kind];
    return inotify_add_watch(os_handle_native(queue), path, mask);
}

void file_watch_remove(os_handle_t queue, int watch)
{
    inotify_rm_watch(os_handle_native(queue), watch);
}

void file_watch_wait(os_handle_t queue, os_handle_t wakeup, int timeout_ms,
                     void (*visit)(const file_event_t *event, void *user), void *user)
{
    struct pollfd waits[] = {{.fd = os_handle_native(queue), .events = POLLIN},
                             {.fd = os_handle_native(wakeup), .events = POLLIN}};
    if (poll(waits, 2, timeout_ms) <= 0 || !waits[0].revents)
        return;
    _Alignas(struct inotify_event) char events[4096];
    ssize_t bytes = read(waits[0].fd, events, sizeof events);
    for (const char *at = events; at - events < bytes;) {
        const struct inotify_event *event = (const void *)at;
        for (file_event_kind_t kind = 0; kind <= FILE_EVENTS_LOST; kind++)
            if (event->mask & masks[kind])
                visit(&(file_event_t){kind, event->wd, event->len ? event->name : NULL,
                                      event->mask & IN_ISDIR},
                      user);
        at += sizeof *event + event->len;
    }
}
