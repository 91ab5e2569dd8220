/* The flusher's side of the socket: connects, greets, notices a daemon's death, and keeps each heap
 * mapped for as long as a hold is bound to it. Nothing here waits. */
#ifndef STREAMD_CLIENT_CONNECTION_H
#define STREAMD_CLIENT_CONNECTION_H

#include "client/client.h"

/* Takes the next step that is due. */
void connection_advance(streamd_client *client, int64_t now_us);

/* Touches up to `bytes` more of the newest heap, so that readers meet no page faults. */
void connection_populate(streamd_client *client, size_t bytes);

/* Hangs up. The links stay. */
void connection_drop(streamd_client *client);

void connection_unmap_all(streamd_client *client);

#endif
