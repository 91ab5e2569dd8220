/* Work that goes through every file under the roots, on loader threads. */
#ifndef STREAMD_SERVER_CHORES_H
#define STREAMD_SERVER_CHORES_H

#include "daemon/server/state.h"

/* Puts the settings' rules and then `overrides` in force, and has the files found that they ask for
 * ahead of any use. */
void chores_apply_rules(server_t *server, const rule_list_t *overrides);

/* Makes a file known to the core if a rule asks for it. */
void chores_offer_to_rules(server_t *server, const char *name);

/* Hands the core a slice of the files that were found. True if more are waiting. */
bool chores_tick(server_t *server);

/* Starts to decode every sound into the cache, unless that is under way: see server.cache_fill. */
void chores_fill_cache(server_t *server);

void chores_free(server_t *server);

#endif
