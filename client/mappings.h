/* The flusher's: keeps each daemon's table and heap mapped for as long as a hold is bound to them.
 * After that, zero pages take their place, so a reader that is still looking finds nothing rather
 * than a fault. */
#ifndef STREAMD_CLIENT_MAPPINGS_H
#define STREAMD_CLIENT_MAPPINGS_H

#include "client/state.h"

/* Maps a new daemon's table and heap, as the newest. errno is EBUSY if no mapping is free. */
bool mappings_add(streamd_client *client, os_handle_t handles[TRANSPORT_HANDLES]);

/* Moves holds to the newest mapping where it can, and takes a step in freeing those left unused. */
void mappings_retire_unused(streamd_client *client);

/* Touches up to `bytes` more of the newest heap, so that readers meet no page faults. */
void mappings_populate(streamd_client *client, size_t bytes);

void mappings_close_all(streamd_client *client);

#endif
