/* Decodes every sound under the roots into the cache, on loader threads, for `streamctl cache`. */
#ifndef STREAMD_SERVER_CACHE_FILL_H
#define STREAMD_SERVER_CACHE_FILL_H

#include "daemon/server/name_list.h"
#include "daemon/server/trim.h"

typedef struct cache_progress {
    bool running;
    size_t total;
    size_t done;
    size_t failed;
    uint64_t bytes;
} cache_progress_t;

/* The owner fills in all that comes before `progress`. */
typedef struct cache_fill {
    assets_t *assets;
    worker_t *loader;
    limited_log_t *log;
    unsigned at_once; /* sounds */
    trim_t *trim;
    bool cancelled;

    cache_progress_t progress;
    task_t listing;
    name_list_t sounds;
    unsigned fillers;
} cache_fill_t;

/* Does nothing while it is running. */
void cache_fill_start(cache_fill_t *fill);

#endif
