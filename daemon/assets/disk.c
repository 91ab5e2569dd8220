#include "daemon/assets/disk.h"

#include "base/clock.h"
#include "base/memory.h"
#include "platform/file.h"
#include "platform/path.h"
#include "schema/digest.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

disk_state_t disk_state_of(const struct stat *info)
{
    uint64_t content = digest_add(digest_add(0, info->st_ino), (uint64_t)info->st_size);
    content = digest_add(content, nanoseconds(info->st_mtim));
    return (disk_state_t){.stamp = digest_add(content, nanoseconds(info->st_ctim)),
                          .content = content,
                          .changed_us = (int64_t)(nanoseconds(info->st_ctim) / 1000)};
}

/* A write sets the file's times before it touches the bytes, so checking afterwards is enough. */
bool disk_unchanged(int fd, const disk_state_t *state)
{
    struct stat info;
    if (fstat(fd, &info))
        return false;
    disk_state_t now = disk_state_of(&info);
    return now.stamp == state->stamp || (!info.st_nlink && now.content == state->content);
}

int64_t disk_age_us(const disk_state_t *state)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return (int64_t)(nanoseconds(now) / 1000) - state->changed_us;
}

bool disk_state_is_fresh(const disk_state_t *state)
{
    const int64_t longest_tick_us = 20000; /* further ahead, it came from another clock */
    int64_t age = disk_age_us(state);
    return age <= 0 && age > -longest_tick_us;
}

void disk_await_tick(const disk_state_t *state)
{
    while (disk_state_is_fresh(state))
        clock_sleep_until_us(clock_now_us() + 500);
}

streamd_status disk_open(const char *path, const char *name, int *fd, failure_t *failure)
{
    if ((*fd = open(path, DISK_SOURCE_FLAGS)) >= 0)
        return STREAMD_OK;
    return errno == ENOENT ? disk_refuse_changed(name, failure)
                           : disk_refuse_read(name, errno, failure);
}

size_t parts_bytes(const struct iovec *parts, int count)
{
    size_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += parts[i].iov_len;
    return bytes;
}

bool disk_read_parts(int fd, uint64_t offset, const struct iovec *parts, int count)
{
    for (size_t filled = 0;;) {
        for (; count && filled >= parts->iov_len; parts++, count--)
            filled -= parts->iov_len;
        if (!count)
            return true;
        struct iovec rest = {(char *)parts->iov_base + filled, parts->iov_len - filled};
        ssize_t got = filled ? preadv(fd, &rest, 1, (off_t)offset)
                             : preadv(fd, parts, MIN(count, IOV_MAX), (off_t)offset);
        if (got > 0) {
            filled += (size_t)got;
            offset += (uint64_t)got;
        } else if (!got || errno != EINTR) {
            errno = got ? errno : ENODATA;
            return false;
        }
    }
}

bool disk_read(int fd, uint64_t offset, void *buffer, size_t bytes)
{
    return disk_read_parts(fd, offset, &(struct iovec){buffer, bytes}, 1);
}

bool disk_read_header(int fd, uint64_t start, uint64_t file_bytes, void *buffer, size_t bytes)
{
    const uint64_t small_bytes = 128 << 10; /* beyond it, the kernel's own read-ahead does better */
    struct iovec part = {buffer, bytes};
    if (bytes < file_bytes && file_bytes <= small_bytes) {
        if (file_try_read(fd, start, &part, 1))
            return true;
        file_read_ahead(fd, start, file_bytes);
    }
    return disk_read_parts(fd, start, &part, 1);
}

bool disk_write(int fd, uint64_t offset, const void *buffer, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t put = pwrite(fd, (const char *)buffer + done, bytes - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(put, 0);
    }
    return true;
}

char *disk_absolute_path(const char *path)
{
    char *here = path_is_absolute(path) ? NULL : getcwd(NULL, 0);
    char *absolute = here ? text_format("%s/%s", here, path) : text_copy(path);
    free(here);
    path_use_slashes(absolute);
    for (size_t end = absolute ? strlen(absolute) : 0; end > 1 && absolute[end - 1] == '/';)
        absolute[--end] = '\0';
    return absolute;
}

streamd_status disk_refuse_read(const char *name, int error, failure_t *failure)
{
    if (disk_is_out_of_descriptors(error))
        return REFUSE(STREAMD_ERROR_SYSTEM, failure, "cannot open %s: %s; raise ulimit -n", name,
                      strerror(error));
    return REFUSE(STREAMD_ERROR_READ, failure, "cannot read %s: %s; check the file and its disk",
                  name, strerror(error));
}

streamd_status disk_refuse_memory(const char *name, failure_t *failure)
{
    return REFUSE(STREAMD_ERROR_NO_MEMORY, failure, "cannot load %s: " OUT_OF_MEMORY, name);
}

streamd_status disk_refuse_changed(const char *name, failure_t *failure)
{
    return REFUSE(STREAMD_ERROR_CHANGED, failure,
                  "%s changed while it was in use; acquire it again for the new content", name);
}
