/* Plays one streamed sound through miniaudio. The statements marked + are streamd's.
 *
 *     streamd --assets DIR -- example-miniaudio sound/boom.wav */
#include <streamd/miniaudio.h>

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "sound/boom.wav";
    streamd_client *client = NULL;                                                     /* + */
    streamd_use use = {0};                                                             /* + */
    streamd_ma_source source;                                                          /* + */
    streamd_open(NULL, &client);                                                       /* + */
    int status = streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset); /* + */
    while (status >= 0 &&                                                              /* + */
           (status = streamd_ma_source_init(client, &use, &source)) == STREAMD_PENDING)
        usleep(16000);
    if (status != STREAMD_OK) /* + */
        return fprintf(stderr, "%s\n", streamd_status_text(status)), 1;

    ma_engine engine;
    ma_sound sound;
    if (ma_engine_init(NULL, &engine) != MA_SUCCESS ||
        ma_sound_init_from_data_source(&engine, &source, 0, NULL, &sound) != MA_SUCCESS)
        return fputs("miniaudio cannot play on this machine\n", stderr), 1;
    for (ma_sound_start(&sound); !ma_sound_at_end(&sound); usleep(16000))
        streamd_flush(client); /* + once a frame */

    ma_sound_uninit(&sound);
    ma_engine_uninit(&engine);
    streamd_ma_source_uninit(&source); /* + */
    streamd_close(client);             /* + */
    return 0;
}
