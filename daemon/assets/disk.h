/* Files on the real disk: whole reads and writes, and telling whether a file has changed. */
#ifndef STREAMD_ASSETS_DISK_H
#define STREAMD_ASSETS_DISK_H

#include "base/message.h"
#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <streamd/streamd.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Describes a failure and yields its status. */
#define REFUSE(status, ...) (failure_set(__VA_ARGS__), (status))

/* O_NONBLOCK does nothing to a regular file, and keeps a FIFO from holding up the open. */
#define DISK_READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
/* For the game's own files, as against the cache's. */
#define DISK_SOURCE_FLAGS (DISK_READ_FLAGS | file_yielding_flag)

/* A file that is open for writing counts as unfinished for this long after its last change. */
#define DISK_WRITER_TIMEOUT_US 10000000

typedef struct disk_state {
    uint64_t stamp;     /* changes with any write, even one that restores the modification time */
    uint64_t content;   /* the part of that which survives an unlink, a link or a chmod */
    int64_t changed_us; /* on the calendar's clock */
} disk_state_t;

disk_state_t disk_state_of(const struct stat *info);

/* True if every byte read from `fd` so far belongs to `state`. */
bool disk_unchanged(int fd, const disk_state_t *state);

int64_t disk_age_us(const disk_state_t *state);

/* Times of change come from a clock that ticks every few milliseconds. Until it has ticked, another
 * write could leave the stamp as it is. */
bool disk_state_is_fresh(const disk_state_t *state);

/* Waits until the state is no longer fresh. */
void disk_await_tick(const disk_state_t *state);

/* Opens the file of the asset `name`, which was found a moment ago: CHANGED if it is gone. */
streamd_status disk_open(const char *path, const char *name, int *fd, failure_t *failure);

size_t parts_bytes(const struct iovec *parts, int count);

/* All or nothing. On false errno says why, and is ENODATA if the file ended first. */
bool disk_read_parts(int fd, uint64_t offset, const struct iovec *parts, int count);
bool disk_read(int fd, uint64_t offset, void *buffer, size_t bytes);
bool disk_write(int fd, uint64_t offset, const void *buffer, size_t bytes);

/* As disk_read, for the first bytes of a file that takes `file_bytes` from `start` on. If they have
 * to come from the disk, a small file is fetched whole, which saves waiting a second time. */
bool disk_read_header(int fd, uint64_t start, uint64_t file_bytes, void *buffer, size_t bytes);

/* Makes a path independent of the working directory, leaving its links alone. Free the result. */
char *disk_absolute_path(const char *path);

static inline bool disk_is_out_of_descriptors(int error)
{
    return error == EMFILE || error == ENFILE;
}

/* READ; or SYSTEM for lack of descriptors, which closing some and trying again may mend. */
streamd_status disk_refuse_read(const char *name, int error, failure_t *failure);
streamd_status disk_refuse_memory(const char *name, failure_t *failure);
streamd_status disk_refuse_changed(const char *name, failure_t *failure);

#endif
