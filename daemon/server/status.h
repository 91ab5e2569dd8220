/* The daemon's state as JSON. Keys are only ever added. */
#ifndef STREAMD_SERVER_STATUS_H
#define STREAMD_SERVER_STATUS_H

#include "daemon/server/state.h"

#include <jansson.h>

json_t *status_describe(server_t *server);

/* A JSON string for any text, or null for NULL. */
json_t *status_text(const char *text);

#endif
