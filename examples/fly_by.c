/* Plays one sound through OpenAL while it flies past the listener, from left to right.
 *
 *     streamd --assets DIR -- example-fly-by sound/rocket.wav */
#include <streamd/openal.h>

#include <AL/alc.h>
#include <stdio.h>
#include <unistd.h>

static streamd_status fly_by(streamd_client *client, streamd_player *player, const char *name)
{
    streamd_use use = {.latency = STREAMD_LATENCY_MED};
    streamd_voice voice;
    float position[3] = {-4, 0, -1};
    streamd_status status = streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset);
    if (status != STREAMD_OK)
        return status;

    status = streamd_play(player, &use, &(streamd_playback){.position = position}, &voice);
    while (status == STREAMD_OK || status == STREAMD_PENDING) {
        usleep(16000);
        streamd_flush(client);
        position[0] += 0.05F;
        streamd_voice_set_position(player, voice, position[0], position[1], position[2]);
        status = streamd_voice_poll(player, voice);
    }
    return status;
}

int main(int argc, char **argv)
{
    ALCdevice *device = alcOpenDevice(NULL);
    if (!device) {
        fputs("OpenAL found no sound device\n", stderr);
        return 1;
    }
    ALCcontext *context = alcCreateContext(device, NULL);
    alcMakeContextCurrent(context);

    streamd_client *client = NULL;
    streamd_player *player = NULL;
    streamd_status status = streamd_open(NULL, &client);
    if (status == STREAMD_OK)
        status = streamd_player_create(client, NULL, &player);
    if (status == STREAMD_OK)
        status = fly_by(client, player, argc > 1 ? argv[1] : "sound/rocket.wav");
    if (status != STREAMD_END)
        fprintf(stderr, "%s\n", streamd_status_text(status));

    streamd_player_destroy(player);
    streamd_close(client);
    alcMakeContextCurrent(NULL);
    alcDestroyContext(context);
    alcCloseDevice(device);
    return status == STREAMD_END ? 0 : 1;
}
