/* A grid in a nameless temporary file, read and written a row at a time. It lets every step of the
 * bake roam over the map while holding only a few rows. */
#ifndef STREAMD_BAKE_TERRAIN_SPOOL_H
#define STREAMD_BAKE_TERRAIN_SPOOL_H

#include "base/message.h"

#include <stddef.h>
#include <stdint.h>

typedef struct spool {
    const char *folder;
    int file; /* -1 unless open */
    uint32_t width;
    uint32_t height;
    size_t sample_bytes;
    uint64_t start; /* in the file */
} spool_t;

static inline spool_t spool_in(const char *folder)
{
    return (spool_t){.folder = folder, .file = -1};
}

/* Makes a grid of floats, all zero, or says how much room the folder lacks. */
bool spool_open(spool_t *spool, uint32_t width, uint32_t height, failure_t *failure);
void spool_close(spool_t *spool);

/* Another grid, behind the last one in the same file. Only the first is closed. */
spool_t spool_after(const spool_t *last, uint32_t width, uint32_t height);

bool spool_read(const spool_t *spool, uint32_t z, void *row, failure_t *failure);
bool spool_write(const spool_t *spool, uint32_t z, const void *row, failure_t *failure);

#endif
