/* Declarations: the game's own lists of what each context may use. They reach the planner as rows
 * of a profile that have no statistics. A zeroed declarations_t is empty. Nothing here locks: any
 * number of threads may use the const calls while no other runs. */
#ifndef STREAMD_DECLARATIONS_H
#define STREAMD_DECLARATIONS_H

#include "base/message.h"
#include "daemon/core/types/profile.h"

#include <string.h>

#define DECLARATIONS_MAX 1000000 /* pairs of context and asset, with what globs match */
#define DECLARATIONS_MAX_GLOBS 10000
#define DECLARATIONS_TOO_MANY "there are more than %d declarations or %d globs: leave some out"
/* Up to so many in all, declared assets are also expected, much less, in every other context. */
#define DECLARATIONS_MAX_ELSEWHERE 2048

typedef struct declaration {
    uint64_t id; /* of the asset or glob */
    struct declared_context *context;
    latency_t latency; /* as in a streamd_use; zero if none was given */
    bool from_glob;
    char name[];
} declaration_t;

typedef struct declaration_list {
    declaration_t **items;
    size_t count, capacity;
} declaration_list_t;

typedef struct declared_context {
    uint64_t id;
    id_map_t by_asset;
    declaration_list_t assets; /* in the order given */
    char name[];
} declared_context_t;

typedef struct declarations {
    id_map_t contexts;
    declaration_list_t assets; /* of all contexts, in the order given */
    declaration_list_t globs;
    glob_index_t glob_index;
} declarations_t;

/* Declarations as they were given, on their way to a declarations_t or a database. */
typedef struct declaration_rows {
    struct declaration_row {
        char *context;
        char *asset;
        latency_t latency;
    } * items;
    size_t count, capacity;
} declaration_rows_t;

/* Copies the names. */
void declaration_rows_add(declaration_rows_t *rows, const char *context, const char *asset,
                          latency_t latency);
void declaration_rows_clear(declaration_rows_t *rows);

static inline bool declaration_is_glob(const char *asset)
{
    return strpbrk(asset, "*?") != NULL;
}

/* `asset` is a valid name or a glob. Declaring it again replaces its latency. False past a limit,
 * or if memory runs out. */
bool declarations_add(declarations_t *declarations, const char *context, const char *asset,
                      latency_t latency);

/* Adds the rows of a CSV file of context,asset and, optionally, latency. Blocks. */
bool declarations_read(declarations_t *declarations, const char *path, failure_t *failure);

/* Declares an existing file wherever a glob matches it. `user` is the declarations_t. */
void declarations_offer_file(const char *name, void *user);

/* Appends to a profile what is declared for its context and has no statistics there. */
void declarations_extend(const declarations_t *declarations, profile_t *profile);

void declarations_clear(declarations_t *declarations);

#endif
