/* The directory of a zip archive, through minizip, which walks it without holding it in memory and
 * tells where an entry's bytes lie. For one thread at a time. */
#ifndef STREAMD_ASSETS_ZIP_FILE_H
#define STREAMD_ASSETS_ZIP_FILE_H

#include "daemon/assets/asset_file.h"

typedef struct zip_item {
    const char *name;
    uint64_t bytes;
    uint32_t crc;
    uint32_t directory_offset;
    bool deflated;
} zip_item_t;

#define ZIP_MAX_ITEMS 1048576

/* Visits every file whose name is valid for an asset, and gives the archive's state, unless the
 * disk could not be read. */
bool zip_file_each(const char *path, void (*visit)(const zip_item_t *item, void *user), void *user,
                   disk_state_t *state, failure_t *failure);

/* Narrows `opened` from a whole archive to one of its files. */
streamd_status zip_file_locate(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure);

#endif
