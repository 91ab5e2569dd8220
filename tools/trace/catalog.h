/* A catalog file in memory: the sizes that stand in for a game's files in a simulation.
 * docs/traces.md has the format. It never changes once it is read. */
#ifndef STREAMD_TRACE_CATALOG_H
#define STREAMD_TRACE_CATALOG_H

#include "base/id_map.h"
#include "daemon/sheets/sheet.h"

#include <streamd/streamd.h>

#define CATALOG_MAX_ASSETS 1000000
#define CATALOG_MAX_ASSET_BYTES (1ULL << 40)

typedef struct catalog_entry {
    uint64_t id;
    uint64_t bytes;      /* of the payload: for a sound, 16-bit PCM */
    int64_t duration_us; /* zero if the file gives none */
    streamd_kind kind;   /* unless the file says: SOUND with a duration, and otherwise BLOB */
    char name[];
} catalog_entry_t;

typedef struct catalog {
    catalog_entry_t **entries; /* in the file's order; at least one */
    size_t count;
    id_map_t by_id;
} catalog_t;

/* Each returns NULL on failure. The second closes the sheet. */
catalog_t *catalog_read(const char *path, failure_t *failure);
catalog_t *catalog_read_sheet(sheet_t *sheet, failure_t *failure);
void catalog_free(catalog_t *catalog);

/* NULL if the catalog lacks the asset. */
const catalog_entry_t *catalog_find(const catalog_t *catalog, uint64_t id);

#endif
