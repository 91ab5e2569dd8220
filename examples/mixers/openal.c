/* Plays one streamed sound on an OpenAL source of the game's own. The statements marked + are
 * streamd's.
 *
 *     streamd --assets DIR -- example-openal sound/boom.wav */
#include <streamd/openal.h>

#include <AL/al.h>
#include <AL/alc.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "sound/boom.wav";
    ALCdevice *device = alcOpenDevice(NULL);
    ALCcontext *context = device ? alcCreateContext(device, NULL) : NULL;
    if (!context || !alcMakeContextCurrent(context))
        return fputs("OpenAL cannot play on this machine\n", stderr), 1;
    ALuint source;
    alGenSources(1, &source);

    streamd_client *client = NULL;                                                     /* + */
    streamd_feeder *feeder = NULL;                                                     /* + */
    streamd_use use = {0};                                                             /* + */
    streamd_open(NULL, &client);                                                       /* + */
    streamd_feeder_create(client, NULL, &feeder);                                      /* + */
    int status = streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset); /* + */
    while (status >= 0 &&                                                              /* + */
           (status = streamd_feeder_attach(feeder, source, &use)) == STREAMD_PENDING)
        usleep(16000);
    if (status == STREAMD_OK)
        alSourcePlay(source);
    else
        fprintf(stderr, "%s\n", streamd_status_text(status));

    for (ALint state; alGetSourcei(source, AL_SOURCE_STATE, &state), state == AL_PLAYING;) {
        streamd_flush(client); /* + once a frame */
        usleep(16000);
    }

    streamd_feeder_destroy(feeder); /* + */
    streamd_close(client);          /* + */
    alDeleteSources(1, &source);
    alcMakeContextCurrent(NULL);
    alcDestroyContext(context);
    alcCloseDevice(device);
    return status != STREAMD_OK;
}
