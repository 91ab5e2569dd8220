/* One attempt to open a source, as open.c and open_cached.c share it. For one loader thread. */
#ifndef STREAMD_ASSETS_OPENING_H
#define STREAMD_ASSETS_OPENING_H

#include "base/memory.h"
#include "daemon/assets/assets.h"
#include "daemon/assets/transcoder.h"

typedef struct opening {
    assets_t *assets;
    source_t *source;
    streamd_kind kind;
    variant_t variant;
    bool mono; /* a rule wants one channel */
    bool only_cached;
    bool only_format;        /* the source will not be read */
    uint64_t *heads_fetched; /* not NULL if only the heads file is to be asked */
    failure_t *failure;
    reader_t *reader; /* NULL until the file itself is needed */
    uint64_t fetched;
    found_file_t *file;
    memory_mark_t mark;
    int cache_error; /* an errno value, if descriptors ran out while the cache was searched */
} opening_t;

/* Opens the asset's own file, unless that has been done. */
streamd_status opening_need_reader(opening_t *opening);

uint64_t opening_key(const opening_t *opening, bool sound, variant_t variant);
void opening_plan_caching(source_t *source, bool gains);
bool opening_bytes_gain_from_cache(const opening_t *opening);

#endif
