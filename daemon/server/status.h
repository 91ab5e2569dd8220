/* The daemon's state as JSON. Keys are only ever added. */
#ifndef STREAMD_SERVER_STATUS_H
#define STREAMD_SERVER_STATUS_H

#include "base/json.h"
#include "daemon/assets/watch.h"
#include "daemon/server/cache_fill.h"
#include "daemon/server/game/games.h"
#include "daemon/server/rule_files.h"
#include "daemon/settings/settings.h"
#include "daemon/stats/service.h"

/* What the status is made from. */
typedef struct status_sources {
    const settings_t *settings;
    const char *socket_path; /* any of the three may be NULL */
    const char *db_path;
    const char *cache_path;
    const core_t *core;
    const shared_memory_t *table;
    const games_t *games;
    const stats_service_t *stats;
    const watch_t *watch; /* may be NULL */
    const rule_files_t *rules;
    const cache_fill_t *cache_fill;
    int64_t started_us;
    int64_t longest_turn_us;
} status_sources_t;

/* All but the rules, of which there may be hundreds. */
json_t *status_describe(const status_sources_t *from);

/* From any thread. */
void status_add_rules(json_t *status, const rule_t *first, size_t count);

/* If the daemon records, saves its status beside the database, so that tools can simulate the
 * recordings once it has stopped. Otherwise removes an earlier such note. It waits for the disk. */
void status_leave_note(const status_sources_t *from);

#endif
