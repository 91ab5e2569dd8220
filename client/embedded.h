/* How libstreamd-embed gives a client its own daemon. Not for games. */
#ifndef STREAMD_CLIENT_EMBEDDED_H
#define STREAMD_CLIENT_EMBEDDED_H

#include "platform/handle.h"

#include <streamd/streamd.h>

typedef struct connector {
    os_handle_t (*connect)(void *user); /* a new connection to the daemon, or none */
    void (*close)(void *user);
    void *user;
} connector_t;

/* As streamd_open. The connector is closed with the client, or at once on an error. */
STREAMD_API streamd_status streamd_internal_open(const streamd_options *options,
                                                 const connector_t *connector,
                                                 streamd_client **client);

/* The same, for a daemon whose heap is `heap`, in this process, unless that is NULL. */
STREAMD_API streamd_status streamd_internal_open_with_heap(const streamd_options *options,
                                                           const connector_t *connector, void *heap,
                                                           streamd_client **client);

#endif
