/* streamctl get: an asset's payload on standard output, through the client library. */
#include "base/clock.h"
#include "tools/streamctl/control.h"

#include <stdlib.h>
#include <unistd.h>

#define KEY_RAW 0x100
#define KEY_STORE 0x101
#define POLL_US 200
/* How long it waits for room, if games hold the whole heap. */
#define PATIENCE_MS 5000

typedef struct request {
    streamd_kind kind;
    streamd_store store;
} request_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    request_t *request = state->input;
    if (key == KEY_RAW)
        request->kind = STREAMD_KIND_BLOB;
    else if (key == KEY_STORE)
        request->store = command_store_argument(state, value);
    else
        return FLAG_UNKNOWN;
    return 0;
}

/* A cursor, so that a sound may be larger than the heap. Returns END once it is all written. */
static streamd_status copy_out(streamd_client *client, const streamd_use *use)
{
    static char buffer[256 << 10];
    streamd_handle cursor;
    streamd_status status =
        streamd_open_cursor(client, use, &(streamd_motion){.unpaced = true}, 0, &cursor);
    while (status == STREAMD_OK || status == STREAMD_PENDING) {
        streamd_info info = {0};
        size_t frames = 0;
        if ((status = streamd_get_info(client, cursor, &info)) == STREAMD_OK) {
            size_t frame_bytes = info.channels ? 2 * info.channels : 1;
            status =
                streamd_cursor_read(client, cursor, buffer, sizeof buffer / frame_bytes, &frames);
            if (fwrite(buffer, frame_bytes, frames, stdout) < frames)
                return STREAMD_END; /* main reports it */
        }
        if (status == STREAMD_PENDING && !frames) {
            streamd_flush(client);
            clock_sleep_until_us(clock_now_us() + POLL_US);
        }
    }
    return status;
}

int command_get(invocation_t *call)
{
    static const flag_t options[] = {
        {"raw", KEY_RAW, NULL, 0, "The file's own bytes, even for a sound"},
        {"store", KEY_STORE, "compact|exact", 0,
         "For a sound: get it stored this way, whatever the daemon's settings say"},
        {0}};
    request_t request = {0};
    command_parse(call,
                  &(flag_set_t){options, parse_option, "ASSET",
                                .doc = "Writes an asset to standard output, as a game would read "
                                       "it.\vA sound comes as interleaved 16-bit PCM. The daemon "
                                       "learns nothing from this."},
                  &request, 1, 1);
    const char *name = call->arguments[0];
    failure_t failure;
    if (isatty(STDOUT_FILENO)) {
        log_line(NULL, "an asset is binary data: send it to a file or a pipe, as in '> asset.bin'");
        return EXIT_USAGE;
    }
    streamd_client *client =
        control_open_client(call, &(streamd_options){.untracked = true}, &failure);
    if (!client)
        return command_fail(&failure);
    streamd_use use = {.size = sizeof use, .latency_ms = PATIENCE_MS, .store = request.store};
    streamd_status status = streamd_register_asset(client, name, request.kind, &use.asset);
    if (status == STREAMD_OK)
        status = copy_out(client, &use);
    streamd_close(client);
    if (status == STREAMD_END)
        return EXIT_SUCCESS;
    failure_set(&failure, "%s: %s", name, streamd_status_text(status));
    return command_fail(&failure);
}
