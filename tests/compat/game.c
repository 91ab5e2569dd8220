/* A game that uses only version 1.0 of the API, and is compiled against a release's headers.
 *
 *     game SAMPLES [ROOT]
 *
 * SAMPLES holds the bytes of both boom.wav, which is stereo, and data.bin. With a ROOT the daemon
 * is embedded. */
#include "tests/support/check.h"

#include <streamd/embed.h>
#include <string.h>

#define BYTES (512U << 10)
#define FRAME_BYTES 4U
#define FRAMES (BYTES / FRAME_BYTES)

/* A library must neither write to what follows a struct, nor take it for a newer field. */
#define GUARD UINT64_MAX
#define GUARDED(type, name, ...)                                                                   \
    struct {                                                                                       \
        type it;                                                                                   \
        uint64_t guard;                                                                            \
    }(name) = {{__VA_ARGS__}, GUARD}

static streamd_client *client;
static char expected[BYTES];
static char got[BYTES];

static streamd_status settle(streamd_handle handle)
{
    streamd_status status;
    WAIT_UNTIL((streamd_flush(client), status = streamd_poll(client, handle)) != STREAMD_PENDING);
    return status;
}

static streamd_handle acquire(const char *name, streamd_kind kind, uint32_t size)
{
    GUARDED(streamd_use, use, .latency = STREAMD_LATENCY_MED);
    /* The struct's padding may hold anything. */
    memset(&use.it.untracked + 1, 0xff,
           sizeof use.it - offsetof(streamd_use, untracked) - sizeof use.it.untracked);
    use.it.size = size;
    streamd_handle handle;
    CHECK(streamd_register_asset(client, name, kind, &use.it.asset) == STREAMD_OK);
    CHECK(streamd_acquire(client, &use.it, &handle) >= 0);
    return handle;
}

static void check_reference(const char *name, streamd_kind asked, streamd_kind kind, uint32_t size)
{
    streamd_handle handle = acquire(name, asked, size);
    CHECK(settle(handle) == STREAMD_OK);
    GUARDED(streamd_info, info, .size = size ? sizeof(streamd_info) : 0);
    CHECK(streamd_get_info(client, handle, &info.it) == STREAMD_OK && info.guard == GUARD);
    CHECK(info.it.kind == kind && info.it.bytes == BYTES);
    CHECK(kind != STREAMD_KIND_SOUND ||
          (info.it.frames == FRAMES && info.it.channels == 2 && info.it.sample_rate == 44100));

    size_t count;
    CHECK(streamd_read(client, handle, 0, got, BYTES, &count) >= 0 && count == BYTES);
    CHECK(!memcmp(got, expected, BYTES));
    CHECK(streamd_read(client, handle, BYTES - 7, got, 99, &count) == STREAMD_END && count == 7);
    CHECK(!memcmp(got, expected + BYTES - 7, 7));

    streamd_span span;
    for (uint64_t offset = 0; offset < BYTES; offset += span.bytes) {
        WAIT_UNTIL(streamd_pin(client, handle, offset, &span) == STREAMD_OK);
        CHECK(span.offset == offset && span.bytes);
        CHECK(!memcmp(span.data, expected + offset, span.bytes));
    }
    CHECK(streamd_unpin(client, handle) == STREAMD_OK);
    CHECK(streamd_release(client, handle) == STREAMD_OK);
    CHECK(streamd_poll(client, handle) == STREAMD_ERROR_STALE_HANDLE);
}

/* Expects the next frames to be those from `first` up to `end`. */
static void check_frames(streamd_handle cursor, size_t first, size_t end)
{
    for (size_t count; first < end; first += count) {
        CHECK(settle(cursor) == STREAMD_OK);
        CHECK(streamd_cursor_read(client, cursor, got, end - first, &count) >= 0);
        CHECK(!memcmp(got, expected + first * FRAME_BYTES, count * FRAME_BYTES));
    }
}

static void check_cursor(void)
{
    GUARDED(streamd_use, use, .size = sizeof(streamd_use));
    GUARDED(streamd_motion, motion, .loop = true, .loop_start = 1001, .loop_end = 90001,
            .unpaced = true);
    streamd_handle cursor;
    CHECK(streamd_register_asset(client, "boom.wav", STREAMD_KIND_AUTO, &use.it.asset) >= 0);
    CHECK(streamd_open_cursor(client, &use.it, &motion.it, 17, &cursor) >= 0);
    check_frames(cursor, 17, 90001);
    check_frames(cursor, 1001, 2000);

    motion.it.loop = false;
    CHECK(streamd_cursor_steer(client, cursor, &motion.it) >= 0);
    CHECK(streamd_cursor_seek(client, cursor, 100003) >= 0);
    check_frames(cursor, 100003, FRAMES);
    uint64_t frame;
    CHECK(streamd_cursor_tell(client, cursor, &frame) >= 0 && frame == FRAMES);
    CHECK(streamd_cursor_read(client, cursor, got, 1, &(size_t){0}) == STREAMD_END);
    CHECK(streamd_release(client, cursor) == STREAMD_OK);
}

int main(int argc, char **argv)
{
    FILE *file = fopen(argv[1], "rb");
    CHECK(file && fread(expected, 1, BYTES, file) == BYTES && !fclose(file));
    GUARDED(streamd_options, options, .open_timeout_ms = 60000);
    const char *roots[] = {argv[argc - 1], NULL};
    GUARDED(streamd_embed_options, embed, .assets = roots, .read_only = true,
            .client = &options.it);
    CHECK((argc > 2 ? streamd_embed_open(&embed.it, &client)
                    : streamd_open(&options.it, &client)) == STREAMD_OK);

    streamd_context cave;
    GUARDED(streamd_progress, progress, .size = 0);
    CHECK(streamd_register_context(client, "cave", &cave) == STREAMD_OK);
    CHECK(streamd_enter(client, cave) == STREAMD_OK);
    WAIT_UNTIL((streamd_flush(client), !streamd_get_progress(client, cave, &progress.it)));
    CHECK(progress.it.fraction == 1 && progress.guard == GUARD);

    check_cursor();
    check_reference("boom.wav", STREAMD_KIND_AUTO, STREAMD_KIND_SOUND, 0);
    check_reference("data.bin", STREAMD_KIND_BLOB, STREAMD_KIND_BLOB, sizeof(streamd_use));
    CHECK(settle(acquire("absent.wav", STREAMD_KIND_SOUND, 0)) == STREAMD_ERROR_NOT_FOUND);
    CHECK(streamd_leave(client, cave) == STREAMD_OK && streamd_flush(client) == STREAMD_OK);

    GUARDED(streamd_counters, counters, .size = 0);
    CHECK(streamd_get_counters(client, &counters.it) == STREAMD_OK && counters.guard == GUARD);
    CHECK(counters.it.connections == 1 && counters.it.reported_uses == 4);
    streamd_close(client);
    return 0;
}
