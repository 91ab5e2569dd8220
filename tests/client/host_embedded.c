/* The host on threads of the test's own process. */
#include "tests/client/host.h"

#include <streamd/embed.h>

streamd_client *host_open(uint64_t budget, const streamd_options *options)
{
    streamd_embed_options embedded = {.assets = ARGS(scratch_path("assets/")),
                                      .budget_bytes = budget,
                                      .watch = true,
                                      .db = scratch_path("stats.db"),
                                      .cache = scratch_path("cache"),
                                      .client = options};
    streamd_client *client;
    CHECK(streamd_embed_open(&embedded, &client) >= 0);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
    return client;
}

void host_close(streamd_client *client)
{
    streamd_close(client);
}
