/* Requests to a running daemon. Each call blocks, for a limited time. */
#ifndef STREAMD_STREAMCTL_CONTROL_H
#define STREAMD_STREAMCTL_CONTROL_H

#include "tools/streamctl/command.h"

#include <streamd/streamd.h>

#include <jansson.h>

#define CONTROL_PATIENCE_MS 15000

/* Whether something listens at the invocation's socket. */
bool control_is_running(const invocation_t *call);

/* Sends a request, whose reference it takes over. Returns the reply, which the caller owns, or NULL
 * if there is none or it is an error. */
json_t *control_request(const invocation_t *call, json_t *request, failure_t *failure);
json_t *control_request_within(const invocation_t *call, json_t *request, int patience_ms,
                               failure_t *failure);

/* A request that is only a command, such as "status". */
json_t *control_command(const invocation_t *call, const char *command, failure_t *failure);

/* A reply's number or text; zero or NULL if it has none. */
uint64_t control_number(const json_t *reply, const char *key);
const char *control_text(const json_t *reply, const char *key);

/* A client of the invocation's daemon, which must be running. `options` may be NULL, and its socket
 * and game are ignored. */
streamd_client *control_open_client(const invocation_t *call, const streamd_options *options,
                                    failure_t *failure);

#endif
