/* A zip archive as a root: an index of 24 bytes a file, with no names and no open descriptor. The
 * index follows the archive when that is replaced. Any thread; no lock is held across a read. */
#ifndef STREAMD_ASSETS_ARCHIVE_H
#define STREAMD_ASSETS_ARCHIVE_H

#include "daemon/assets/asset_file.h"

typedef struct archive archive_t;

/* The path is borrowed. */
archive_t *archive_create(const char *path, failure_t *failure);
void archive_destroy(archive_t *archive);

/* Reads the directory again if the file has changed, and returns whether it did. An archive that
 * is gone or unreadable counts as empty. */
bool archive_refresh(archive_t *archive);

/* OK, NOT_FOUND or ID_CLASH. Looks at the disk only for a name that the index has. */
streamd_status archive_find(archive_t *archive, const char *name, found_file_t *file);

void archive_each_name(archive_t *archive, void (*visit)(const char *name, void *user), void *user);

/* Visits the files that are new or different since the last call, and NULL if any was removed. */
void archive_each_change(archive_t *archive, void (*visit)(const char *name, void *user),
                         void *user);

#endif
