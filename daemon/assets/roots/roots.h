/* All the roots that assets come from, later ones overriding earlier. Any thread. */
#ifndef STREAMD_ASSETS_ROOTS_ROOTS_H
#define STREAMD_ASSETS_ROOTS_ROOTS_H

#include "daemon/assets/idle_pool.h"
#include "daemon/assets/roots/root.h"

#include <streamd/embed.h>

typedef struct roots {
    root_t **list;
    size_t count, capacity;
    idle_pool_t listings; /* for folder_find */
} roots_t;

/* `roots` starts zeroed, and needs roots_close even after a failure to add one. */
void roots_init(roots_t *roots);
void roots_close(roots_t *roots);

/* Adds a folder, a zip archive or an index. The logger is borrowed. */
bool roots_add_path(roots_t *roots, const char *path, const logger_t *logger, failure_t *failure);
bool roots_add_callbacks(roots_t *roots, const streamd_root *callbacks, failure_t *failure);

streamd_status roots_find(roots_t *roots, const char *name, found_file_t *file, failure_t *failure);

/* The file may have changed since it was found, so ask open_file_unchanged after reading from it.
 * The caller closes it. */
streamd_status roots_open_file(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure);

void roots_each_name(roots_t *roots, root_visitor_t *visit, void *user);

#endif
