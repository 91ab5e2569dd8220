/* Answers the requests of tools such as streamctl. docs/daemon.md lists the keys of `status`. */
#ifndef STREAMD_SERVER_COMMANDS_H
#define STREAMD_SERVER_COMMANDS_H

#include "daemon/server/connection.h"

/* Ends in one connection_reply, now or later. */
void commands_run(connection_t *connection, const json_t *request);

#endif
