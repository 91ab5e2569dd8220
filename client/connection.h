/* The flusher's: connects, greets the daemon, and notices its death. Nothing here waits. */
#ifndef STREAMD_CLIENT_CONNECTION_H
#define STREAMD_CLIENT_CONNECTION_H

#include "client/state.h"

/* Takes the next step that is due. */
void connection_advance(streamd_client *client, int64_t now_us);

/* Any thread's. Sets errno for ERROR_SYSTEM. */
streamd_status connection_status(streamd_client *client);

/* Hangs up. The mappings stay. */
void connection_drop(streamd_client *client);

#endif
