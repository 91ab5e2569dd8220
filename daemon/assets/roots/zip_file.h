/* The directory of a zip archive, walked without being held in memory. It reads zip64, archives
 * behind other bytes, and names in code page 437. For one thread at a time. */
#ifndef STREAMD_ASSETS_ROOTS_ZIP_FILE_H
#define STREAMD_ASSETS_ROOTS_ZIP_FILE_H

#include "daemon/assets/asset_file.h"

typedef struct zip_item {
    const char *name;
    uint64_t bytes;
    uint32_t crc;
    uint32_t directory_offset;
    bool deflated;
    bool is_alias; /* the name's own bytes, which follow the same file under its UTF-8 name */
} zip_item_t;

typedef void zip_visitor_t(const zip_item_t *item, void *user);

#define ZIP_MAX_ITEMS 1048576

/* Visits every file whose name is valid for an asset, and gives the archive's state, unless the
 * disk could not be read. */
bool zip_file_each(const char *path, zip_visitor_t *visit, void *user, disk_state_t *state,
                   failure_t *failure);

/* Narrows `opened` from a whole archive to one of its files. */
streamd_status zip_file_locate(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure);

#endif
