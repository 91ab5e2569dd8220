/* Which byte ranges of each file have been opened or described, so that a change to the file
 * reaches them. For the loop's thread. A zeroed index notes nothing, as when no file is watched. */
#ifndef STREAMD_SERVER_RANGE_INDEX_H
#define STREAMD_SERVER_RANGE_INDEX_H

#include "base/id_map.h"

typedef struct range_index {
    bool (*is_known)(void *user, uint64_t range); /* if not, the index may drop it */
    void (*changed)(void *user, uint64_t range);
    void *user;

    id_map_t ranges;
    id_map_t files;
    size_t kept;     /* ranges that were left by the last pruning */
    bool incomplete; /* memory ran out, so any change may concern a range that is not here */
} range_index_t;

/* Call before an asset's file is looked at. Any name is allowed. */
void range_index_note(range_index_t *index, const char *name);

/* Calls `changed` for each range of the file. */
void range_index_report(const range_index_t *index, uint64_t file);

/* Empties it, and makes it complete again. For when every asset is about to be opened anew. */
void range_index_clear(range_index_t *index);

#endif
