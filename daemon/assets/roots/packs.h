/* The files that an index points into. None is ever opened outside the index's folder. All the
 * assets that are open in one pack share a descriptor, which closes with the last. Any thread. */
#ifndef STREAMD_ASSETS_ROOTS_PACKS_H
#define STREAMD_ASSETS_ROOTS_PACKS_H

#include "daemon/assets/asset_file.h"
#include "daemon/assets/idle_pool.h"

#include <pthread.h>

typedef struct packs {
    char *folder;
    idle_pool_t *listings;
    pthread_mutex_t lock;
    struct open_pack *open;
} packs_t;

/* False if memory runs out. Either way it needs packs_finish, once every file is closed. */
bool packs_init(packs_t *packs, const char *index_path, idle_pool_t *listings);
void packs_finish(packs_t *packs);

/* Fills `path`, of PATH_MAX bytes, with the name as spelled, or else in another letter case that
 * exists. Returns zero or an errno value. */
int packs_find(packs_t *packs, const char *name, char *path, struct stat *info);

/* The same, and checks that it may be opened. */
int packs_check(packs_t *packs, const char *name, struct stat *info);

/* Gives `opened` the descriptor of the pack at `path`. Returns zero or an errno value, which is
 * ESTALE if the pack no longer has `opened->state`. */
int packs_open(packs_t *packs, const char *path, open_file_t *opened);

/* What one of those errno values says of the pack, and the fix: the rest of a sentence. */
void packs_describe(int error, failure_t *failure);

#endif
