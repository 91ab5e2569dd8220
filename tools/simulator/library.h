/* What a simulation knows of the files: each one's format, from a catalog, from the files
 * themselves or from the statistics. It remembers its answers. Threads may share one that has a
 * catalog or files. */
#ifndef STREAMD_SIMULATOR_LIBRARY_H
#define STREAMD_SIMULATOR_LIBRARY_H

#include "daemon/assets/assets.h"
#include "daemon/core/types/profile.h"
#include "tools/trace/catalog.h"

typedef struct library library_t;

/* Takes over both. Either may be NULL; the catalog is asked first. */
library_t *library_create(catalog_t *catalog, assets_t *assets);
void library_destroy(library_t *library);

/* With neither a catalog nor files, takes a profile's word that its assets exist. One that was
 * never loaded gets a guessed size. */
void library_trust(library_t *library, const profile_t *profile);

/* NULL if there is no such file, or it cannot be read. */
const asset_format_t *library_find(library_t *library, const char *name, streamd_kind kind);

bool library_has_catalog(const library_t *library);
bool library_is_guess(const library_t *library, const char *name);

void library_each_name(library_t *library, void (*visit)(const char *name, void *user), void *user);

#endif
