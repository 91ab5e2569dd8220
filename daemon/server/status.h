/* The daemon's state as JSON. Keys are only ever added. */
#ifndef STREAMD_SERVER_STATUS_H
#define STREAMD_SERVER_STATUS_H

#include "base/json.h"
#include "daemon/server/state.h"

json_t *status_describe(server_t *server);

#endif
