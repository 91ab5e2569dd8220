/* Closes the memory of dead daemons, which games hand over because freeing it takes long. The game
 * closes its own descriptors just after sending them, so this waits before it closes on a loader.
 */
#ifndef STREAMD_SERVER_REMAINS_H
#define STREAMD_SERVER_REMAINS_H

#include "daemon/server/state.h"
#include "schema/socket.h"

/* Takes over the descriptors. */
void remains_take(server_t *server, int fds[SOCKET_PASSED_FDS]);

/* Returns when to call it again. */
int64_t remains_tick(server_t *server, int64_t now_us);

void remains_free(server_t *server);

#endif
