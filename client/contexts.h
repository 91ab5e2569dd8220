/* The flusher's side of the visits. */
#ifndef STREAMD_CLIENT_CONTEXTS_H
#define STREAMD_CLIENT_CONTEXTS_H

#include "client/state.h"

/* Lists the visits that are open or were left since the last call, and frees the places of the
 * latter and of lapsed hints. Returns how many it listed; `visits` may be NULL. */
uint32_t contexts_collect(streamd_client *client, int64_t now_us, wire_visit_t *visits);

#endif
