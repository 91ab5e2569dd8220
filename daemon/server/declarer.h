/* Keeps the daemon's declarations, and adds them to each profile on its way to the core. Those of
 * files and the shipped profile last until the daemon stops, and those of games until the run ends.
 *
 * Every call is for the loop's thread. The lists themselves are touched by one loader task at a
 * time, which takes all the work that has gathered: first the changes, and then the profiles. So a
 * profile has every declaration that was made before it was handed in. */
#ifndef STREAMD_SERVER_DECLARER_H
#define STREAMD_SERVER_DECLARER_H

#include "base/worker.h"
#include "daemon/assets/assets.h"
#include "daemon/core/core.h"
#include "daemon/server/name_list.h"
#include "daemon/settings/settings.h"
#include "daemon/stats/service.h"

typedef struct declarer_work {
    bool ends_run;
    declaration_rows_t rows;
    bool lists_files;
    name_list_t new_files;
    profile_t **profiles;
    size_t profile_count, profile_capacity;
} declarer_work_t;

typedef struct declarer_host {
    core_t *core;
    assets_t *assets;
    worker_t *loader;
    stats_service_t *stats;
    limited_log_t *log;
    uint64_t *profiles_given; /* counts those that reach the core */
} declarer_host_t;

/* Start from zero, call declarer_read, and fill in `host`. */
typedef struct declarer {
    declarer_host_t host;
    declarer_work_t waiting;
    declaration_rows_t unsaved;
    size_t asset_count, glob_count; /* as of the last task */
    bool busy;
    bool changing; /* the running task has rows, or lists the files */

    /* While `busy`, the rest is a loader thread's. */
    task_t task;
    declarer_work_t taken;
    declarations_t of_files, of_games;
    id_map_t changed; /* of declared_context_t */
    bool overflowed;
} declarer_t;

/* Reads the shipped profile's declarations and the settings' files. Blocks. */
bool declarer_read(declarer_t *declarer, const settings_t *settings, failure_t *failure);

/* A game's declaration, with valid names. */
void declarer_add(declarer_t *declarer, const char *context, const char *asset, latency_t latency);
void declarer_end_run(declarer_t *declarer);

/* A file may have appeared; with NULL, any may have. */
void declarer_offer_file(declarer_t *declarer, const char *name);

/* Takes the profile over, and gives it to the core now or later. NULL stands for one that there was
 * no memory for. */
void declarer_pass_profile(declarer_t *declarer, profile_t *profile);

/* Whether there are declarations that the core has not been told of yet. */
bool declarer_is_behind(const declarer_t *declarer);

void declarer_tick(declarer_t *declarer);

/* The loader must have stopped. */
void declarer_free(declarer_t *declarer);

#endif
