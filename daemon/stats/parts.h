/* The tables `runs` and `parts`, within the caller's transaction. A part's key is never zero. */
#ifndef STREAMD_STATS_PARTS_H
#define STREAMD_STATS_PARTS_H

#include "daemon/stats/sql.h"

typedef struct part {
    uint64_t key;
    uint64_t id;
    uint64_t runs;
    int64_t started_ms;
    uint64_t revision;
    int64_t edited_ms;
    bool local;
} part_t;

/* False if the run is unknown. The part is zeroed unless the run has one. */
bool parts_find_run(store_t *store, uint64_t run, part_t *part);

/* Every part, oldest first, in an array that the caller frees. */
part_t *parts_list(store_t *store, size_t *count);

/* Returns the key. Enter its runs, and then call parts_refresh. */
uint64_t parts_add(store_t *store, uint64_t revision, int64_t edited_ms, bool local);

/* Puts the run in a part, or in none for zero. If it is known, the earlier start is kept. Returns
 * whether that changed anything. */
bool parts_put_run(store_t *store, uint64_t run, uint64_t part, int64_t started_ms,
                   const char *source);

/* Brings what a part says about its runs up to date. */
void parts_refresh(store_t *store, uint64_t part);

/* Deletes a part with its rows. Its runs count as forgotten until they are entered elsewhere. */
void parts_delete(store_t *store, uint64_t part);

#endif
