#include "examples/world/speakers.h"

#define AL_ALEXT_PROTOTYPES
#include <AL/al.h>
#include <AL/alext.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define SAMPLE_RATE 44100
#define MIX_FRAMES 441
#define EARSHOT_METRES 22

static void register_sounds(speakers_t *speakers, streamd_client *client)
{
    char name[64];
    for (int zone = 0; zone < ZONE_COUNT; zone++) {
        snprintf(name, sizeof name, WIND_NAME, zones[zone].name);
        streamd_register_asset(client, name, STREAMD_KIND_SOUND, &speakers->winds[zone]);
        for (int step = 0; step < STEP_VARIATIONS; step++) {
            snprintf(name, sizeof name, STEP_NAME, zones[zone].name, step + 1);
            streamd_register_asset(client, name, STREAMD_KIND_SOUND, &speakers->steps[zone][step]);
        }
    }
}

bool speakers_open(speakers_t *speakers, streamd_client *client, bool silent, failure_t *failure)
{
    const ALCint format[] = {ALC_FORMAT_CHANNELS_SOFT,
                             ALC_STEREO_SOFT,
                             ALC_FORMAT_TYPE_SOFT,
                             ALC_FLOAT_SOFT,
                             ALC_FREQUENCY,
                             SAMPLE_RATE,
                             0};
    *speakers = (speakers_t){.device = silent ? NULL : alcOpenDevice(NULL)};
    speakers->loopback = !speakers->device;
    if (speakers->loopback)
        speakers->device = alcLoopbackOpenDeviceSOFT(NULL);
    if (speakers->device)
        speakers->context = alcCreateContext(speakers->device, speakers->loopback ? format : NULL);
    if (!speakers->context || !alcMakeContextCurrent(speakers->context))
        return FAIL(failure, "OpenAL has neither a sound card nor a loopback device");

    register_sounds(speakers, client);
    streamd_status status = streamd_player_create(
        client, &(streamd_player_options){.threadless = speakers->loopback}, &speakers->player);
    return status == STREAMD_OK || FAIL(failure, "cannot play: %s", streamd_status_text(status));
}

void speakers_close(speakers_t *speakers)
{
    streamd_player_destroy(speakers->player);
    if (speakers->context) {
        alcMakeContextCurrent(NULL);
        alcDestroyContext(speakers->context);
    }
    if (speakers->device)
        alcCloseDevice(speakers->device);
}

void speakers_play_wind(speakers_t *speakers, int zone)
{
    streamd_voice_stop(speakers->player, speakers->wind);
    streamd_play(speakers->player, &(streamd_use){.asset = speakers->winds[zone]},
                 &(streamd_playback){.loop = true, .priority = 1}, &speakers->wind);
}

void speakers_play_footstep(speakers_t *speakers, int zone, const float position[3])
{
    if (hypotf(position[0] - speakers->ear[0], position[2] - speakers->ear[2]) > EARSHOT_METRES)
        return;
    streamd_use use = {.asset = speakers->steps[zone][speakers->footsteps++ % STEP_VARIATIONS],
                       .latency = STREAMD_LATENCY_LOW};
    streamd_play(speakers->player, &use,
                 &(streamd_playback){.position = position, .gain = 0.4F, .reference_distance = 3},
                 NULL);
}

static void mix(speakers_t *speakers)
{
    float samples[2 * MIX_FRAMES];
    streamd_player_pump(speakers->player);
    alcRenderSamplesSOFT(speakers->device, samples, MIX_FRAMES);
    for (int i = 0; i < 2 * MIX_FRAMES; i++)
        speakers->peak = fmaxf(speakers->peak, fabsf(samples[i]));
    speakers->unmixed_seconds -= (float)MIX_FRAMES / SAMPLE_RATE;
}

void speakers_update(speakers_t *speakers, const float ear[3], const float forward[3],
                     float seconds)
{
    memcpy(speakers->ear, ear, sizeof speakers->ear);
    alListenerfv(AL_POSITION, ear);
    alListenerfv(AL_ORIENTATION, (float[]){forward[0], forward[1], forward[2], 0, 1, 0});
    speakers->unmixed_seconds += speakers->loopback ? seconds : 0;
    while (speakers->unmixed_seconds > 0)
        mix(speakers);
}
