/* A zip archive as a root: a table of 24 bytes a file, with no names and no open descriptor. The
 * table follows the archive when that is replaced; one that is gone or unreadable counts as empty.
 * Any thread; no lock is held across a read. */
#ifndef STREAMD_ASSETS_ROOTS_ARCHIVE_H
#define STREAMD_ASSETS_ROOTS_ARCHIVE_H

#include "daemon/assets/roots/root.h"

root_t *archive_create(char *path, failure_t *failure);

#endif
