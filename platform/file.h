/* What the system can do with an open file beyond reading and writing it. Any thread. */
#ifndef STREAMD_PLATFORM_FILE_H
#define STREAMD_PLATFORM_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* A flag for open, to read a file that others may save over. Such a file may then look changed and
 * fail to be read, but on Windows nothing else would let them. */
extern const int file_yielding_flag;

typedef enum file_writers {
    FILE_NO_WRITER,
    FILE_HAS_WRITER,
    FILE_WRITERS_UNKNOWN /* Linux tells only the file's owner */
} file_writers_t;

/* Whether any process has the file open for writing. `fd` is open only for reading. */
file_writers_t file_writers(int fd);

/* As open, but fails with EXDEV if links or ".." lead the path out of the folder. A link that is
 * put in the way meanwhile is never followed. */
int file_open_inside(const char *folder, const char *path, int flags);

/* Fills every part if the bytes are in the page cache. Never waits for the disk. */
bool file_try_read(int fd, uint64_t offset, const struct iovec *parts, int count);

/* Starts to fetch the range into the page cache. */
void file_read_ahead(int fd, uint64_t offset, uint64_t bytes);

/* Starts to write the file's first `end` bytes to the disk. With `wait`, sees that through. */
void file_write_back(int fd, uint64_t end, bool wait);

/* Takes the first `end` bytes out of the page cache, except what has yet to be written. Blocks. */
void file_drop_pages(int fd, uint64_t end);

/* The process's limits. A write past the first would raise a fatal signal. */
uint64_t file_size_limit(void);
uint64_t file_descriptor_limit(void);

#endif
