/* An asset's file as the roots know it: first found, then opened. An open file is for one thread at
 * a time. */
#ifndef STREAMD_ASSETS_ASSET_FILE_H
#define STREAMD_ASSETS_ASSET_FILE_H

#include "daemon/assets/disk.h"

#include <limits.h>

/* What is known without reading anything. */
typedef struct found_file {
    struct root *root;
    uint64_t bytes;
    uint64_t stamp;
    uint64_t content;   /* what a chmod or a new link leaves of the stamp; often all of it */
    uint64_t place;     /* where its root has it, in that root's own terms */
    disk_state_t state; /* of `path`, or zero */
    bool archived;      /* a zip archive's directory gives the next two */
    bool deflated;
    uint32_t crc;
    char path[PATH_MAX]; /* the file itself, its archive or its pack; for callbacks, its name */
} found_file_t;

typedef struct open_file open_file_t;

/* For a file that has no descriptor of its own. What is NULL is done with the shared `fd`. */
typedef struct file_access {
    bool (*read)(const open_file_t *file, uint64_t offset, const struct iovec *parts, int count);
    bool (*unchanged)(const open_file_t *file);
    void (*close)(const open_file_t *file);
} file_access_t;

/* The stretch of an open file that holds the asset. */
struct open_file {
    const file_access_t *access; /* or NULL */
    void *handle;                /* for `access` */
    uint64_t start;
    uint64_t stored_bytes; /* if archived */
    uint64_t bytes;        /* once inflated */
    disk_state_t state;
    int fd;
    uint32_t crc;
    bool deflated;
    bool has_crc;
};

/* Whether a read that goes back may cost as much as all before it, as in a compressed file. */
bool open_file_is_sequential(const open_file_t *file);

/* As disk_read_parts, at an offset from `start`. */
bool open_file_read(const open_file_t *file, uint64_t offset, const struct iovec *parts, int count);

/* The same for the first bytes, as disk_read_header. */
bool open_file_read_header(const open_file_t *file, void *buffer, size_t bytes);

/* Reads if the bytes are in the page cache and the file is unchanged. Never blocks. */
bool open_file_try_read(const open_file_t *file, uint64_t offset, const struct iovec *parts,
                        int count);

/* True if every byte read so far belongs to the file as it was found. */
bool open_file_unchanged(const open_file_t *file);

void open_file_close(const open_file_t *file);

#endif
