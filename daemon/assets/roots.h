/* The folders and archives that assets come from, later ones overriding earlier. Any thread. */
#ifndef STREAMD_ASSETS_ROOTS_H
#define STREAMD_ASSETS_ROOTS_H

#include "daemon/assets/archive.h"
#include "daemon/assets/idle_pool.h"

typedef struct root {
    char *path;
    archive_t *archive; /* NULL for a folder */
} root_t;

typedef struct roots {
    root_t *list;
    size_t count;
    idle_pool_t listings;
} roots_t;

/* `roots` starts zeroed, and needs roots_close even after a failure. */
bool roots_open(roots_t *roots, const char *const *paths, size_t count, failure_t *failure);
void roots_close(roots_t *roots);

streamd_status roots_find(roots_t *roots, const char *name, found_file_t *file, failure_t *failure);

/* The file may have changed since it was found, so check `opened->state` after reading from it.
 * The caller closes its descriptor. */
streamd_status roots_open_file(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure);

void roots_each_name(roots_t *roots, void (*visit)(const char *name, void *user), void *user);

#endif
