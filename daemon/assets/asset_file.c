#include "daemon/assets/asset_file.h"

#include "platform/file.h"

#include <unistd.h>

static bool has_descriptor(const open_file_t *file)
{
    return !file->access || !file->access->read;
}

bool open_file_is_sequential(const open_file_t *file)
{
    return file->deflated || !has_descriptor(file);
}

bool open_file_read(const open_file_t *file, uint64_t offset, const struct iovec *parts, int count)
{
    return has_descriptor(file) ? disk_read_parts(file->fd, file->start + offset, parts, count)
                                : file->access->read(file, offset, parts, count);
}

bool open_file_read_header(const open_file_t *file, void *buffer, size_t bytes)
{
    return has_descriptor(file)
               ? disk_read_header(file->fd, file->start, file->bytes, buffer, bytes)
               : file->access->read(file, 0, &(struct iovec){buffer, bytes}, 1);
}

bool open_file_try_read(const open_file_t *file, uint64_t offset, const struct iovec *parts,
                        int count)
{
    return has_descriptor(file) && file_try_read(file->fd, file->start + offset, parts, count) &&
           disk_unchanged(file->fd, &file->state);
}

bool open_file_unchanged(const open_file_t *file)
{
    return has_descriptor(file) ? disk_unchanged(file->fd, &file->state)
                                : file->access->unchanged(file);
}

void open_file_close(const open_file_t *file)
{
    if (file->access)
        file->access->close(file);
    else
        close(file->fd);
}
