/* Bytes gathered in memory, such as a whole file. */
#ifndef STREAMD_BASE_BYTES_H
#define STREAMD_BASE_BYTES_H

#include "base/message.h"

#include <stddef.h>

#define FILE_MAX_BYTES (1U << 30)

/* A growing run of bytes. Zeroed is empty. */
typedef struct bytes {
    char *data;
    size_t size;
    size_t capacity;
} bytes_t;

/* Returns where the new bytes begin. NULL appends zeros. */
size_t bytes_append(bytes_t *bytes, const void *data, size_t size);

bool file_append(bytes_t *bytes, const char *path, failure_t *failure);

#endif
