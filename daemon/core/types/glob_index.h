/* Finds which of many globs match a name, in a time that hardly grows with their number. Only the
 * globs whose chosen literal part occurs in the name are tried. Once it is built, any number of
 * threads may search it. A zeroed index is empty. */
#ifndef STREAMD_CORE_GLOB_INDEX_H
#define STREAMD_CORE_GLOB_INDEX_H

#include "base/id_map.h"

#include <stdbool.h>

typedef struct glob_index {
    id_map_t prefixes; /* of the literal parts */
} glob_index_t;

/* fnmatch on the whole folded name; '*' crosses folders. */
bool rule_matches(const char *glob, const char *name);

/* The glob is not copied. */
bool glob_index_add(glob_index_t *index, const char *glob, size_t number);

/* Visits the number of each glob that matches, in any order and maybe more than once. */
void glob_index_search(const glob_index_t *index, const char *name,
                       void (*visit)(size_t number, void *user), void *user);

void glob_index_clear(glob_index_t *index);

#endif
