/* embedded ROOT SOUND: streams a sound through an embedded daemon, and writes it out as PCM. */
#include <streamd/embed.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *roots[] = {argv[1], NULL};
    streamd_embed_options options = {.assets = roots, .budget_bytes = 128 << 10, .read_only = true};
    streamd_client *client;
    if (streamd_embed_open(&options, &client) < 0)
        return 1;

    streamd_use use = {0};
    streamd_handle cursor;
    streamd_register_asset(client, argv[2], STREAMD_KIND_SOUND, &use.asset);
    streamd_status status =
        streamd_open_cursor(client, &use, &(streamd_motion){.unpaced = true}, 0, &cursor);
    while (status >= 0 && status != STREAMD_END) {
        short mono[4096];
        size_t frames;
        streamd_flush(client);
        status = streamd_cursor_read(client, cursor, mono, 4096, &frames);
        fwrite(mono, sizeof *mono, frames, stdout);
    }
    streamd_close(client);
    return status != STREAMD_END;
}
