/* The whole of an integration: streams one sound, and writes it out as 16-bit PCM.
 *
 *     streamd --assets DIR -- example-minimal sound/boom.wav > boom.raw */
#include <streamd/streamd.h>

#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    streamd_client *client = NULL;
    streamd_context level;
    streamd_asset sound;
    streamd_handle handle = {0};

    /* At start-up, and on entering a level. */
    streamd_open(NULL, &client);
    streamd_register_context(client, "first level", &level);
    streamd_status status = streamd_register_asset(client, argc > 1 ? argv[1] : "sound/boom.wav",
                                                   STREAMD_KIND_SOUND, &sound);
    streamd_enter(client, level);

    /* When the sound is needed. streamd learns from this, and has it ready the next time. */
    streamd_use use = {.asset = sound, .latency = STREAMD_LATENCY_LOW};
    if (status == STREAMD_OK)
        status = streamd_acquire(client, &use, &handle);

    /* Once a frame. */
    while (status == STREAMD_PENDING) {
        usleep(16000);
        streamd_flush(client);
        status = streamd_poll(client, handle);
    }

    char samples[4096];
    for (size_t offset = 0, got; status == STREAMD_OK; offset += got) {
        status = streamd_read(client, handle, offset, samples, sizeof samples, &got);
        fwrite(samples, 1, got, stdout);
    }
    if (status != STREAMD_END)
        fprintf(stderr, "%s\n", streamd_status_text(status));

    streamd_release(client, handle);
    streamd_close(client);
    return status == STREAMD_END ? 0 : 1;
}
