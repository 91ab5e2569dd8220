/* Events on watched files, and on the entries of watched folders. libuv's watching cannot tell when
 * a writer has closed a file. A queue is for one thread at a time. */
#ifndef STREAMD_PLATFORM_FILE_WATCH_H
#define STREAMD_PLATFORM_FILE_WATCH_H

#include "platform/handle.h"

/* What to tell a user when a call here fails with ENOSPC or EMFILE. */
extern const char file_watch_limit_advice[];

typedef enum file_event_kind {
    FILE_WRITTEN,
    FILE_CLOSED,  /* by a writer */
    FILE_TOUCHED, /* its times, permissions or links changed */
    FILE_ADDED,   /* made, or moved here */
    FILE_DELETED,
    FILE_MOVED_AWAY,
    FILE_WATCH_ENDED,
    FILE_EVENTS_LOST /* on any watch */
} file_event_kind_t;

static inline bool file_event_is_removal(file_event_kind_t kind)
{
    return kind == FILE_DELETED || kind == FILE_MOVED_AWAY;
}

typedef struct file_event {
    file_event_kind_t kind;
    int watch;
    const char *entry; /* NULL if the event is on the watched file or folder itself */
    bool is_folder;
} file_event_t;

/* None on failure. */
os_handle_t file_watch_create_queue(void);

/* Follows links. Returns a number that is the same for every path to one file, or -1. Writes are
 * reported once any call for the file has asked for them. Blocks. */
int file_watch_add(os_handle_t queue, const char *path, bool with_writes);
void file_watch_remove(os_handle_t queue, int watch);

/* Waits for events, for the wake-up, or for `timeout_ms` unless that is negative. */
void file_watch_wait(os_handle_t queue, os_handle_t wakeup, int timeout_ms,
                     void (*visit)(const file_event_t *event, void *user), void *user);

#endif
