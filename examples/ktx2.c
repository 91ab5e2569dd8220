/* Streams a KTX2 texture's mip levels, from the smallest up to LEVEL (default 0, the largest). It
 * writes each level's bytes out where a game would upload them, and lists the levels on stderr.
 *
 *     streamd --assets DIR -- example-ktx2 textures/rock.ktx2 2 > levels.raw
 *
 * A KTX2 file begins with its index and its smallest levels. One range, the head, therefore gives
 * something to draw at once, and each larger level is a range of its own that can wait. */
#include <streamd/streamd.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD_BYTES 32768
#define MOST_LEVELS 32

/* Places in the file's header. */
#define LEVEL_COUNT_AT 40
#define LEVEL_INDEX_AT 80
#define LEVEL_ENTRY_BYTES 24

typedef struct texture {
    streamd_client *client;
    const char *name;
    uint64_t content; /* which version of the file the head is from */
    size_t head_bytes;
    uint8_t head[HEAD_BYTES];
} texture_t;

static uint64_t number_at(const texture_t *texture, size_t offset, unsigned bytes)
{
    uint64_t number = 0;
    while (bytes--)
        number = number << 8 | texture->head[offset + bytes];
    return number;
}

/* A game would poll once a frame, and draw with the levels that it has. */
static streamd_status await(streamd_client *client, streamd_handle handle, streamd_info *info)
{
    streamd_status status;
    while ((status = streamd_poll(client, handle)) == STREAMD_PENDING) {
        streamd_flush(client);
        usleep(1000);
    }
    return status == STREAMD_OK ? streamd_get_info(client, handle, info) : status;
}

/* Its low latency has streamd keep it in the heap from the second run on. */
static streamd_status read_head(texture_t *texture)
{
    streamd_client *client = texture->client;
    streamd_use use = {.latency = STREAMD_LATENCY_LOW};
    streamd_handle handle = {0};
    streamd_info info = {0};
    streamd_status status =
        streamd_register_range(client, texture->name, 0, HEAD_BYTES, &use.asset);
    if (status == STREAMD_OK)
        status = streamd_acquire(client, &use, &handle);
    if (status >= 0)
        fprintf(stderr, "head: %s\n", status == STREAMD_OK ? "in the heap" : "loading");
    if (status >= 0 && (status = await(client, handle, &info)) == STREAMD_OK)
        status = streamd_read(client, handle, 0, texture->head, info.bytes, &texture->head_bytes);
    texture->content = info.content;
    streamd_release(client, handle);
    return status == STREAMD_END ? STREAMD_OK : status;
}

/* Zero if it is no KTX2 file. */
static unsigned count_levels(const texture_t *texture)
{
    static const char identifier[] = "\xabKTX 20\xbb\r\n\x1a\n";
    uint64_t count = number_at(texture, LEVEL_COUNT_AT, 4);
    count = count ? count : 1; /* zero asks the game to make the smaller levels */
    bool valid = !memcmp(texture->head, identifier, strlen(identifier)) && count <= MOST_LEVELS &&
                 LEVEL_INDEX_AT + count * LEVEL_ENTRY_BYTES <= texture->head_bytes;
    return valid ? (unsigned)count : 0;
}

/* Through a cursor, so the level may be larger than the heap. */
static streamd_status stream_range(const texture_t *texture, uint64_t offset, uint64_t bytes)
{
    streamd_client *client = texture->client;
    streamd_use use = {.latency = STREAMD_LATENCY_HIGH};
    streamd_handle cursor = {0};
    streamd_info info = {0};
    streamd_status status =
        streamd_register_range(client, texture->name, offset, bytes, &use.asset);
    if (status == STREAMD_OK)
        status = streamd_open_cursor(client, &use, NULL, 0, &cursor);
    if (status >= 0)
        status = await(client, cursor, &info);
    if (status == STREAMD_OK && info.content != texture->content)
        status = STREAMD_ERROR_CHANGED;
    else if (status == STREAMD_ERROR_NOT_FOUND || (status == STREAMD_OK && info.bytes != bytes))
        status = STREAMD_ERROR_BAD_FILE; /* it is cut short */
    while (status == STREAMD_OK) {
        static uint8_t staging[65536];
        size_t got = 0;
        status = streamd_cursor_read(client, cursor, staging, sizeof staging, &got);
        fwrite(staging, 1, got, stdout);
        if (status == STREAMD_PENDING)
            status = await(client, cursor, &info);
    }
    streamd_release(client, cursor);
    return status == STREAMD_END ? STREAMD_OK : status;
}

static streamd_status upload_level(const texture_t *texture, unsigned level)
{
    size_t entry = LEVEL_INDEX_AT + level * (size_t)LEVEL_ENTRY_BYTES;
    uint64_t offset = number_at(texture, entry, 8), bytes = number_at(texture, entry + 8, 8);
    bool in_head = offset <= texture->head_bytes && bytes <= texture->head_bytes - offset;
    fprintf(stderr, "level %u: %llu bytes, %s\n", level, (unsigned long long)bytes,
            in_head ? "from the head" : "streamed");
    if (!bytes)
        return STREAMD_ERROR_BAD_FILE;
    if (!in_head)
        return stream_range(texture, offset, bytes);
    fwrite(texture->head + offset, 1, bytes, stdout);
    return STREAMD_OK;
}

static streamd_status upload_texture(texture_t *texture, unsigned largest)
{
    streamd_status status = read_head(texture);
    if (status != STREAMD_OK)
        return status;
    unsigned level = count_levels(texture);
    if (!level)
        return STREAMD_ERROR_BAD_FILE;
    do
        status = upload_level(texture, --level);
    while (status == STREAMD_OK && level > largest);
    return status;
}

int main(int argc, char **argv)
{
    char *rest = "";
    unsigned long long largest = argc == 3 ? strtoull(argv[2], &rest, 10) : 0;
    if (argc < 2 || argc > 3 || *rest || largest >= MOST_LEVELS) {
        fprintf(stderr, "usage: example-ktx2 TEXTURE [LEVEL] > LEVELS\n");
        return 2;
    }
    static texture_t texture;
    texture.name = argv[1];
    streamd_status status = streamd_open(NULL, &texture.client);
    if (status == STREAMD_OK) {
        streamd_context level;
        streamd_register_context(texture.client, "first level", &level);
        streamd_enter(texture.client, level);
        /* The loading screen. */
        while (streamd_flush(texture.client) == STREAMD_OK &&
               streamd_get_progress(texture.client, level, &(streamd_progress){0}) ==
                   STREAMD_PENDING)
            usleep(1000);
        status = upload_texture(&texture, (unsigned)largest);
    }
    streamd_close(texture.client);
    if (status != STREAMD_OK) {
        fprintf(stderr, "%s: %s\n", texture.name, streamd_status_text(status));
        return 1;
    }
    if (fflush(stdout) || ferror(stdout)) {
        perror("cannot write the levels");
        return 1;
    }
    return 0;
}
