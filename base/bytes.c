#include "base/bytes.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

size_t bytes_append(bytes_t *bytes, const void *data, size_t size)
{
    size_t start = bytes->size;
    bytes->size += size;
    RESERVE(bytes->data, bytes->capacity, bytes->size + 1);
    if (data)
        memcpy(bytes->data + start, data, size);
    else
        memset(bytes->data + start, 0, size);
    return start;
}

bool file_append(bytes_t *bytes, const char *path, failure_t *failure)
{
    struct stat status;
    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > FILE_MAX_BYTES))
        return FAIL(failure, "%s is not a file of at most 1 GiB", path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(failure, "cannot open %s: %s", path, strerror(errno));

    char piece[65536];
    size_t got;
    do {
        got = fread(piece, 1, sizeof piece, file);
        bytes_append(bytes, piece, got);
    } while (got == sizeof piece);
    bool read = !ferror(file) || FAIL(failure, "cannot read %s: %s", path, strerror(errno));
    fclose(file);
    return read;
}
