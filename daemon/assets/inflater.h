/* Reads a deflated file at any offset. Snapshots of zlib's state, taken on the first pass, bound
 * the cost of going back, and two live streams let two readers take turns without going back at
 * all. For one thread at a time. */
#ifndef STREAMD_ASSETS_INFLATER_H
#define STREAMD_ASSETS_INFLATER_H

#include "daemon/assets/asset_file.h"

typedef struct inflater inflater_t;

/* The file is borrowed. Every byte fetched from the disk is added to `*fetched`. */
inflater_t *inflater_create(const open_file_t *file, uint64_t *fetched);
void inflater_destroy(inflater_t *inflater);

/* The memory that it holds. NULL is allowed. */
size_t inflater_bytes(const inflater_t *inflater);

/* Returns zero or an errno value, which is EBADMSG for damaged data. After an error the inflater is
 * fit only to be destroyed. */
int inflater_read(inflater_t *inflater, uint64_t offset, void *buffer, size_t bytes);

#endif
