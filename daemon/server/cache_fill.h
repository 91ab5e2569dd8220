/* Decodes every sound under the roots into the cache, on loader threads, for `streamctl cache`. */
#ifndef STREAMD_SERVER_CACHE_FILL_H
#define STREAMD_SERVER_CACHE_FILL_H

#include "daemon/server/name_list.h"
#include "daemon/server/rule_files.h"
#include "daemon/server/trim.h"

#include <jansson.h>

/* How many names each list of a fill keeps. */
#define CACHE_FILL_LISTED 20

typedef struct lossy_sound {
    char *name;
    float snr_db;
} lossy_sound_t;

typedef struct cache_progress {
    bool running;
    size_t total;
    size_t done;
    size_t failed;
    size_t uncached; /* though they belong in the cache */
    size_t too_long;
    size_t compact;
    size_t passed_over; /* sound files of a kind that is not decoded */
    uint64_t bytes;     /* as 16-bit PCM */
    uint64_t cached_bytes;
    streamd_store store;
    name_list_t failed_names, passed_over_names;
    lossy_sound_t worst[CACHE_FILL_LISTED + 1]; /* lowest ratio first; the last has no name */
} cache_progress_t;

/* The owner fills in all that comes before `progress`. */
typedef struct cache_fill {
    assets_t *assets;
    worker_t *loader;
    limited_log_t *log;
    unsigned at_once; /* sounds */
    trim_t *trim;
    const rule_files_t *rules;
    streamd_store usual_store;
    uint64_t cap_bytes;
    bool cancelled;

    cache_progress_t progress;
    task_t task; /* lists the sounds, and at the end writes the heads file */
    heads_state_t heads_state;
    name_list_t sounds, undecoded;
    unsigned fillers;
} cache_fill_t;

/* With DEFAULT, each sound is stored as the settings and rules say. Joins a fill that is running,
 * or returns false if that has another store. */
bool cache_fill_start(cache_fill_t *fill, streamd_store store);

/* The running fill, or else the last. */
json_t *cache_fill_describe(const cache_fill_t *fill);

void cache_fill_free(cache_fill_t *fill);

#endif
