/* One source of asset files, and the table of functions that makes a kind of root. Each kind's
 * struct begins with a root_t. Any thread may call any of them, and all may block. */
#ifndef STREAMD_ASSETS_ROOTS_ROOT_H
#define STREAMD_ASSETS_ROOTS_ROOT_H

#include "daemon/assets/asset_file.h"

typedef struct root root_t;
typedef void root_visitor_t(const char *name, void *user);

typedef struct root_kind {
    /* Fills in a zeroed file, as it is now. Describes any failure but NOT_FOUND and ID_CLASH. */
    streamd_status (*find)(root_t *root, const char *name, found_file_t *file, failure_t *failure);
    /* `opened` already has the found file's size and state. */
    streamd_status (*open)(const found_file_t *file, const char *name, open_file_t *opened,
                           failure_t *failure);
    /* Visits each file once, under the spelling that is served. The visitor may call `find`. */
    void (*each_name)(root_t *root, root_visitor_t *visit, void *user);
    void (*destroy)(root_t *root);

    /* These two are for a root whose path is a file that lists its assets, and otherwise NULL.
     * The first reads that list again if it has changed, and returns whether it did. The second
     * visits what is new or different since its last call, and NULL if anything was removed. */
    bool (*refresh)(root_t *root);
    void (*each_change)(root_t *root, root_visitor_t *visit, void *user);

    /* Visits the paths of the further files that hold its assets. May be NULL. */
    void (*each_pack)(root_t *root, root_visitor_t *visit, void *user);
} root_kind_t;

struct root {
    const root_kind_t *kind;
    char *path; /* absolute, or NULL if it is not on the disk; freed after `destroy` */
};

/* Whether it is one file that lists its assets, as an archive or an index is. */
static inline bool root_is_file(const root_t *root)
{
    return root->kind->refresh;
}

#endif
