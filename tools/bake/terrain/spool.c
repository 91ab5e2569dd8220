#include "tools/bake/terrain/spool.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

static bool spool_failed(const spool_t *spool, int error, failure_t *failure)
{
    return FAIL(failure, "cannot use a temporary file in %s: %s; check the folder given to -o",
                spool->folder, strerror(error));
}

bool spool_open(spool_t *spool, uint32_t width, uint32_t height, failure_t *failure)
{
    spool->width = width;
    spool->height = height;
    spool->sample_bytes = sizeof(float);
    uint64_t bytes = (uint64_t)width * height * sizeof(float);

    char *path = text_format("%s/.spool-XXXXXX", spool->folder);
    spool->file = mkstemp(path);
    struct statvfs disk;
    bool made = spool->file >= 0 && unlink(path) == 0 && fstatvfs(spool->file, &disk) == 0;
    int error = errno;
    free(path);
    if (!made)
        return spool_failed(spool, error, failure);
    if (bytes > disk.f_bavail * disk.f_frsize)
        return FAIL(failure,
                    "%u x %u samples need %s of temporary space, and %s has %s; give -o a "
                    "folder on a larger disk",
                    width, height, text_of_size(bytes).text, spool->folder,
                    text_of_size(disk.f_bavail * disk.f_frsize).text);
    return ftruncate(spool->file, (off_t)bytes) == 0 || spool_failed(spool, errno, failure);
}

void spool_close(spool_t *spool)
{
    if (spool->file >= 0)
        close(spool->file);
    spool->file = -1;
}

spool_t spool_after(const spool_t *last, uint32_t width, uint32_t height)
{
    spool_t next = *last;
    next.start += (uint64_t)last->width * last->height * last->sample_bytes;
    next.width = width;
    next.height = height;
    return next;
}

bool spool_read(const spool_t *spool, uint32_t z, void *row, failure_t *failure)
{
    size_t bytes = spool->width * spool->sample_bytes;
    ssize_t done = pread(spool->file, row, bytes, (off_t)(spool->start + z * bytes));
    return done == (ssize_t)bytes || spool_failed(spool, done < 0 ? errno : EIO, failure);
}

bool spool_write(const spool_t *spool, uint32_t z, const void *row, failure_t *failure)
{
    size_t bytes = spool->width * spool->sample_bytes;
    ssize_t done = pwrite(spool->file, row, bytes, (off_t)(spool->start + z * bytes));
    return done == (ssize_t)bytes || spool_failed(spool, done < 0 ? errno : ENOSPC, failure);
}
