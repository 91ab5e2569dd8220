/* Answers the requests of tools such as streamctl. docs/daemon.md lists the keys of `status`. */
#ifndef STREAMD_SERVER_COMMANDS_H
#define STREAMD_SERVER_COMMANDS_H

#include "daemon/server/connection.h"
#include "daemon/server/status.h"

/* What the commands act on. */
typedef struct commands {
    const status_sources_t *status;
    core_t *core;
    stats_service_t *stats;
    connections_t *connections;
    rule_files_t *rules;
    cache_fill_t *cache_fill;
    bool stopping; /* then none of the above may be used */
} commands_t;

/* For connections_t.request. */
void commands_run(void *commands, connection_t *connection, const json_t *request);

/* Puts the database's overrides in force, after the settings' rules. A stats_rules_fn. */
void commands_apply_overrides(void *user, const rule_list_t *overrides, const failure_t *failure);

#endif
