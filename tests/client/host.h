/* Where the client tests get their daemon. The root is scratch_path("assets"). */
#ifndef STREAMD_TESTS_HOST_H
#define STREAMD_TESTS_HOST_H

#include "tests/support/daemon.h"

/* Starts a daemon with a heap of `budget` bytes, and returns a connected client. `options` may be
 * NULL. The statistics are in scratch_path("stats.db"), and carry over to the next call. */
streamd_client *host_open(uint64_t budget, const streamd_options *options);

/* Closes the client and stops the daemon, which saves the statistics. */
void host_close(streamd_client *client);

#endif
