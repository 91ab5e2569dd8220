/* Logs a warning when `always` rules crowd out the rest, once for each change that matters. The
 * files are measured on a loader thread, and each only once. */
#ifndef STREAMD_SERVER_RULE_CHECK_H
#define STREAMD_SERVER_RULE_CHECK_H

#include "daemon/server/rule_files.h"
#include "daemon/settings/crowding.h"

#include <stdatomic.h>

/* The owner fills in the first three. */
typedef struct rule_check {
    const rule_files_t *rules;
    limited_log_t *log;
    streamd_store store;
    bool wanted; /* set it when the rules or the budget have changed */
    atomic_bool cancelled;
    char *warning; /* the last that was logged */

    /* While `running`, the rest is a loader thread's. */
    bool running;
    task_t task;
    rule_set_t checked;
    crowding_t crowding;
    id_map_t formats;
} rule_check_t;

void rule_check_tick(rule_check_t *check);
void rule_check_free(rule_check_t *check);

#endif
