/* What the file system knows of a path, beyond stat. Links are followed. Any thread; may block. */
#ifndef STREAMD_PLATFORM_VOLUME_H
#define STREAMD_PLATFORM_VOLUME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum volume_kind {
    VOLUME_LOCAL,
    VOLUME_NETWORK,
    VOLUME_NETWORK_WITHOUT_LOCKS /* other machines do not see this one's file locks */
} volume_kind_t;

/* Of the file, or of its folder if it does not exist. */
volume_kind_t volume_kind(const char *path);

/* Stays with a file when it is renamed or written, and differs for a copy. Zero if it is absent. */
uint64_t volume_file_identity(const char *path);

/* A few bytes that stay with a file, where the file system can keep them. */
void volume_set_note(const char *path, const void *note, size_t size);
bool volume_get_note(const char *path, void *note, size_t size);

#endif
