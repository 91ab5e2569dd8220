/* An asset's file as the roots know it: first found, then opened. */
#ifndef STREAMD_ASSETS_ASSET_FILE_H
#define STREAMD_ASSETS_ASSET_FILE_H

#include "daemon/assets/disk.h"

#include <limits.h>

/* What is known without reading anything. */
typedef struct found_file {
    uint64_t bytes;
    uint64_t stamp;
    disk_state_t state; /* of `path` */
    bool archived;
    bool deflated;
    uint32_t crc;              /* if archived */
    uint32_t directory_offset; /* if archived */
    char path[PATH_MAX];       /* the file itself, or its archive */
} found_file_t;

/* The stretch of an open file that holds the asset. */
typedef struct open_file {
    int fd;
    uint64_t start;
    uint64_t stored_bytes; /* if archived */
    uint64_t bytes;        /* once inflated */
    disk_state_t state;
    bool deflated;
    bool has_crc;
    uint32_t crc;
} open_file_t;

#endif
