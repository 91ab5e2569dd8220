/* streamctl play: one sound on the default device, just as a game would get it. */
#include "base/clock.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"

#include <streamd/openal.h>

#include <AL/alc.h>
#include <inttypes.h>
#include <stdlib.h>

#define KEY_STORE 0x100
#define FRAME_US 20000

/* What the mixer has finished with is still on its way to the speakers. */
#define DRAIN_US 150000

static const flag_t options[] = {
    {"loop", 'l', NULL, 0, "Loop, at the file's loop points if it has any, until interrupted"},
    {"store", KEY_STORE, "compact|exact", 0,
     "Hear it stored this way, whatever the daemon's settings say"},
    {0}};

typedef struct request {
    bool loop;
    streamd_store store;
} request_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    request_t *request = state->input;
    if (key == 'l')
        request->loop = true;
    else if (key == KEY_STORE)
        request->store = command_store_argument(state, value);
    else
        return FLAG_UNKNOWN;
    return 0;
}

static const flag_set_t flags = {
    .options = options,
    .parser = parse_option,
    .arguments = "ASSET",
    .doc = "Plays a sound from the daemon through OpenAL.\v"
           "The daemon learns nothing from this. OpenAL Soft's own settings pick the device."};

static streamd_status play_to_the_end(streamd_client *client, streamd_player *player,
                                      const char *name, request_t request)
{
    streamd_use use = {.size = sizeof use, .store = request.store};
    streamd_voice voice = {0};
    streamd_status status = streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset);
    if (status == STREAMD_OK)
        status = streamd_play(player, &use, &(streamd_playback){.loop = request.loop}, &voice);
    while (status == STREAMD_OK || status == STREAMD_PENDING) {
        clock_sleep_until_us(clock_now_us() + FRAME_US);
        streamd_flush(client);
        status = streamd_voice_poll(player, voice);
    }
    if (status == STREAMD_END)
        clock_sleep_until_us(clock_now_us() + DRAIN_US);
    return status;
}

static bool play(const invocation_t *call, streamd_client *client, request_t request,
                 failure_t *failure)
{
    const char *name = call->arguments[0];
    streamd_player *player;
    streamd_player_counters counters = {0};
    streamd_status status =
        streamd_player_create(client, &(streamd_player_options){.max_voices = 1}, &player);
    if (status == STREAMD_OK)
        status = play_to_the_end(client, player, name, request);
    streamd_player_get_counters(player, &counters);
    streamd_player_destroy(player);
    if (status == STREAMD_ERROR_UNSUPPORTED)
        return FAIL(failure, "%s: OpenAL plays only 1, 2, 4, 6, 7 or 8 channels, at up to 768 kHz",
                    name);
    if (status != STREAMD_END)
        return FAIL(failure, "%s: %s", name, streamd_status_text(status));

    if (call->json)
        output_json(
            json_pack("{so sI}", "asset", json_of_text(name), "gaps", (json_int_t)counters.dry));
    else if (counters.dry)
        log_line(NULL, "%s ran dry %" PRIu64 " time%s: the disk or the machine is too busy", name,
                 counters.dry, plural(counters.dry));
    return true;
}

static bool play_on_default_device(const invocation_t *call, streamd_client *client,
                                   request_t request, failure_t *failure)
{
    ALCdevice *device = alcOpenDevice(NULL);
    ALCcontext *context = device ? alcCreateContext(device, NULL) : NULL;
    bool played = context && alcMakeContextCurrent(context)
                      ? play(call, client, request, failure)
                      : FAIL(failure, "OpenAL found no sound device: check that this user can play "
                                      "sound, or save the samples with 'streamctl get'");
    alcMakeContextCurrent(NULL);
    if (context)
        alcDestroyContext(context);
    if (device)
        alcCloseDevice(device);
    return played;
}

int command_play(invocation_t *call)
{
    request_t request = {0};
    failure_t failure;
    command_parse(call, &flags, &request, 1, 1);
    streamd_client *client =
        control_open_client(call, &(streamd_options){.untracked = true}, &failure);
    bool played = client && play_on_default_device(call, client, request, &failure);
    streamd_close(client);
    return played ? EXIT_SUCCESS : command_fail(&failure);
}
