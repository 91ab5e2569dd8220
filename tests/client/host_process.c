/* The host as a process of its own. */
#include "tests/client/host.h"

#include "base/memory.h"

#include <inttypes.h>

static daemon_t running;

streamd_client *host_open(uint64_t budget, const streamd_options *options)
{
    running = daemon_start(ARGS("--budget", scratch_keep(text_format("%" PRIu64, budget))));
    return daemon_client(&running, options);
}

void host_close(streamd_client *client)
{
    streamd_close(client);
    daemon_stop(&running);
}
