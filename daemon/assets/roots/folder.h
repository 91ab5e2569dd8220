/* A folder as a root. Nothing is indexed: a name is first tried in lower case, and only then looked
 * for among the names with capitals in each folder on its way. So where spellings compete, lower
 * case wins and then byte order, however the name was asked for. Any thread. */
#ifndef STREAMD_ASSETS_ROOTS_FOLDER_H
#define STREAMD_ASSETS_ROOTS_FOLDER_H

#include "daemon/assets/idle_pool.h"
#include "daemon/assets/roots/root.h"

/* The pool is for folder_find, and is borrowed. */
root_t *folder_create(char *path, idle_pool_t *listings, failure_t *failure);

/* The `destroy` of the pool in which folder_find keeps listings. */
void folder_listing_destroy(void *listing);

/* Returns zero and fills `path` (of PATH_MAX bytes) and `info` for anything but a folder, or else
 * an errno value: ENOENT if there is no such name. */
int folder_find(idle_pool_t *listings, const char *root, const char *name, char *path,
                struct stat *info);

/* Names are relative to the root, whose own name is empty. Any callback may be NULL. */
typedef struct folder_visitor {
    bool (*folder)(const char *path, const char *name, void *user); /* false skips its content */
    void (*file)(const char *name, void *user);
    void *user;
    void (*link)(const char *name, void *user); /* before what it leads to, if that exists */
} folder_visitor_t;

/* Visits the folder `name` and all below it. Links are followed, except in circles. */
void folder_walk(const char *root, const char *name, const folder_visitor_t *visitor);

/* False for invalid names, and for the files of a cache that lies under a root. */
bool folder_name_is_asset(const char *name);

#endif
