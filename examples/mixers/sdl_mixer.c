/* Plays one streamed sound through SDL2_mixer. The statements marked + are streamd's.
 *
 *     streamd --assets DIR -- example-sdl-mixer sound/boom.wav */
#include <streamd/sdl_mixer.h>

#include <SDL.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "sound/boom.wav";
    if (Mix_OpenAudio(48000, MIX_DEFAULT_FORMAT, 2, 1024) < 0)
        return fprintf(stderr, "%s\n", Mix_GetError()), 1;

    streamd_client *client = NULL;                 /* + */
    streamd_use use = {0};                         /* + */
    if (streamd_open(NULL, &client) != STREAMD_OK) /* + */
        return fputs("no daemon: run it as streamd --assets DIR -- PROGRAM\n", stderr), 1;
    streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset); /* + */
    streamd_mix mix = streamd_mix_init(client);                           /* + */
    int channel = streamd_mix_play(&mix, &use, -1, 0, 0);                 /* + */
    if (channel < 0)
        return fprintf(stderr, "%s\n", Mix_GetError()), 1;

    for (; Mix_Playing(channel); SDL_Delay(16))
        streamd_flush(client); /* + once a frame */

    streamd_status status = streamd_mix_error(&mix); /* + */
    if (status != STREAMD_OK)
        fprintf(stderr, "%s\n", streamd_status_text(status));
    streamd_mix_close(&mix); /* + */
    streamd_close(client);   /* + */
    Mix_CloseAudio();
    SDL_Quit();
    return status != STREAMD_OK;
}
