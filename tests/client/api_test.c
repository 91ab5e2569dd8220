/* The client's calls, against a real daemon. */
#include "base/memory.h"
#include "tests/client/host.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <string.h>

static streamd_client *client;

static void tear_down(void)
{
    host_close(client);
}

TestSuite(api, .fini = tear_down);

static streamd_handle open_cursor(const char *name, const streamd_motion *motion, uint64_t frame)
{
    streamd_handle cursor;
    streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_SOUND)};
    cr_assert_geq(streamd_open_cursor(client, &use, motion, frame, &cursor), STREAMD_OK);
    return cursor;
}

/* Waits for all the frames, or for the end. */
static size_t read_frames(streamd_handle cursor, void *buffer, size_t frames, size_t frame_size)
{
    size_t done = 0;
    for (streamd_status status = STREAMD_PENDING; status == STREAMD_PENDING;) {
        size_t got;
        cr_assert_eq(client_await(client, cursor), STREAMD_OK);
        status = streamd_cursor_read(client, cursor, (char *)buffer + done * frame_size,
                                     frames - done, &got);
        done += got;
    }
    return done;
}

Test(api, every_kind_loads_with_its_bytes_and_info)
{
    scratch_write_wav("assets/a.wav", 1, 50000, 2, 48000);
    scratch_write_blob("assets/b.clip", 2, 70001);
    scratch_write_blob("assets/empty", 3, 0);
    client = host_open(1 << 20, NULL);
    streamd_handle handle;
    streamd_info info = {0};

    cr_assert_eq(load_named(client, "a.wav", STREAMD_KIND_AUTO, &handle), STREAMD_OK);
    cr_expect(holds_pattern(client, handle, 1, 200000));
    cr_assert_eq(streamd_get_info(client, handle, &info), STREAMD_OK);
    cr_expect(info.kind == STREAMD_KIND_SOUND && info.frames == 50000 && info.channels == 2 &&
              info.sample_rate == 48000 && info.bytes == 200000);

    cr_assert_eq(load_named(client, "b.clip", STREAMD_KIND_ANIMATION, &handle), STREAMD_OK);
    cr_expect(holds_pattern(client, handle, 2, 70001));
    cr_assert_eq(streamd_get_info(client, handle, &info), STREAMD_OK);
    cr_expect(info.kind == STREAMD_KIND_ANIMATION && !info.channels && info.frames == 70001);

    cr_assert_eq(load_named(client, "empty", STREAMD_KIND_TERRAIN, &handle), STREAMD_OK);
    cr_expect(holds_pattern(client, handle, 3, 0));
}

Test(api, spellings_of_a_name_are_one_asset_and_escapes_are_refused)
{
    scratch_write_blob("assets/sound/Tür, big boom.bin", 1, 100);
    client = host_open(1 << 20, NULL);
    cr_expect_eq(load_named(client, "Sound\\Tür, BIG Boom.BIN", STREAMD_KIND_BLOB, NULL),
                 STREAMD_OK);
    streamd_handle handle;
    streamd_use use = {.asset = streamd_asset_id("sound/tür, big boom.bin")};
    cr_expect_eq(streamd_acquire(client, &use, &handle), STREAMD_OK);

    cr_expect_eq(streamd_register_asset(client, "../stats.db", 0, &use.asset),
                 STREAMD_ERROR_BAD_NAME);
    cr_expect_eq(streamd_register_asset(client, "/etc/passwd", 0, &use.asset),
                 STREAMD_ERROR_BAD_NAME);
    use.asset = streamd_asset_id("never registered");
    cr_expect_eq(streamd_acquire(client, &use, &handle), STREAMD_ERROR_UNREGISTERED);
    cr_expect_eq(handle.id, 0);
}

Test(api, failures_have_their_own_statuses_and_others_load_on)
{
    scratch_write_text("assets/text.wav", "this is not a sound");
    scratch_write_blob("assets/huge", 1, 2 << 20);
    scratch_write_blob("assets/half-a", 2, 600 << 10);
    scratch_write_blob("assets/half-b", 3, 600 << 10);
    client = host_open(1 << 20, NULL);
    cr_expect_eq(load_named(client, "dlc", STREAMD_KIND_BLOB, NULL), STREAMD_ERROR_NOT_FOUND);
    cr_expect_eq(load_named(client, "text.wav", STREAMD_KIND_SOUND, NULL), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(load_named(client, "huge", STREAMD_KIND_BLOB, NULL), STREAMD_ERROR_TOO_LARGE);

    streamd_handle held, refused;
    cr_assert_eq(load_named(client, "half-a", STREAMD_KIND_BLOB, &held), STREAMD_OK);
    streamd_use use = {.asset = client_asset(client, "half-b", 0), .latency = STREAMD_LATENCY_LOW};
    cr_assert_eq(streamd_acquire(client, &use, &refused), STREAMD_PENDING);
    cr_expect_eq(client_await(client, refused), STREAMD_ERROR_NO_ROOM);
    streamd_release(client, held);
    cr_expect_eq(load_named(client, "half-b", STREAMD_KIND_BLOB, NULL), STREAMD_OK);

    scratch_write_blob("assets/dlc", 4, 10);
    cr_expect_eq(load_named(client, "dlc", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
}

Test(api, a_stale_handle_is_an_error_even_when_its_place_is_taken_again)
{
    scratch_write_blob("assets/a", 1, 100);
    scratch_write_blob("assets/b", 2, 100);
    client = host_open(1 << 20, &(streamd_options){.max_handles = 1});
    streamd_handle old, new, extra;
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, &old), STREAMD_OK);
    cr_assert_eq(streamd_release(client, old), STREAMD_OK);
    cr_assert_eq(load_named(client, "b", STREAMD_KIND_BLOB, &new), STREAMD_OK);
    cr_expect_eq(load_named(client, "a", STREAMD_KIND_BLOB, &extra),
                 STREAMD_ERROR_TOO_MANY_HANDLES);

    char byte;
    streamd_handle stale[] = {old, {0}, {UINT64_MAX}, {new.id + 1}};
    for (size_t i = 0; i < COUNT_OF(stale); i++) {
        cr_expect_eq(streamd_poll(client, stale[i]), STREAMD_ERROR_STALE_HANDLE);
        cr_expect_eq(streamd_read(client, stale[i], 0, &byte, 1, NULL), STREAMD_ERROR_STALE_HANDLE);
        cr_expect_eq(streamd_pin(client, stale[i], 0, &(streamd_span){0}),
                     STREAMD_ERROR_STALE_HANDLE);
        cr_expect_eq(streamd_cursor_seek(client, stale[i], 0), STREAMD_ERROR_STALE_HANDLE);
        cr_expect_eq(streamd_release(client, stale[i]), STREAMD_ERROR_STALE_HANDLE);
    }
    cr_expect(holds_pattern(client, new, 2, 100));
}

Test(api, full_tables_name_the_option_to_raise)
{
    client = host_open(1 << 20, &(streamd_options){.max_names = 3000});
    streamd_asset asset;
    for (int i = 0; i < 2999; i++)
        client_asset(client, scratch_keep(text_format("tile/%d", i)), STREAMD_KIND_TERRAIN);
    streamd_context context;
    cr_assert_eq(streamd_register_context(client, "tile/7", &context), STREAMD_OK);
    cr_expect_eq(streamd_register_asset(client, "tile/2998", 0, &asset), STREAMD_OK);
    cr_expect_eq(streamd_register_asset(client, "one more", 0, &asset),
                 STREAMD_ERROR_TOO_MANY_NAMES);
    cr_expect(strstr(streamd_status_text(STREAMD_ERROR_TOO_MANY_NAMES), "max_names"));

    for (int i = 0; i < 256; i++)
        cr_assert(!streamd_enter(client, context) && !streamd_leave(client, context));
    cr_expect_eq(streamd_enter(client, context), STREAMD_ERROR_TOO_MANY_CONTEXTS);
    streamd_flush(client);
    cr_expect_eq(streamd_enter(client, context), STREAMD_OK);
}

Test(api, a_cursor_streams_a_sound_far_larger_than_the_heap)
{
    /* Three channels, so that frames straddle blocks. */
    enum {
        FRAMES = 500000,
        FRAME = 6
    };
    scratch_write_wav("assets/long.wav", 1, FRAMES, 3, 44100);
    client = host_open(128 << 10, NULL);
    streamd_handle cursor = open_cursor("long.wav", &(streamd_motion){.unpaced = true}, 0);
    char *all = scratch_keep(malloc((FRAMES + 1) * FRAME));
    cr_assert_eq(read_frames(cursor, all, FRAMES + 1, FRAME), FRAMES);
    cr_expect(matches_pattern(all, 1, 0, FRAMES * FRAME));
    cr_expect_eq(streamd_cursor_read(client, cursor, all, 1, NULL), STREAMD_END);

    uint64_t frame;
    cr_assert_eq(streamd_cursor_seek(client, cursor, 123457), STREAMD_OK);
    cr_assert_eq(read_frames(cursor, all, 9000, FRAME), 9000);
    cr_expect(matches_pattern(all, 1, 123457 * FRAME, 9000 * FRAME));
    cr_expect(!streamd_cursor_tell(client, cursor, &frame) && frame == 132457);
}

Test(api, a_loop_wraps_exactly_and_plays_on_once_it_is_ended)
{
    scratch_write_wav("assets/loop.wav", 1, 400000, 1, 44100);
    client = host_open(128 << 10, NULL);
    streamd_motion motion = {
        .loop = true, .loop_start = 100001, .loop_end = 300003, .unpaced = true};
    streamd_handle cursor = open_cursor("loop.wav", &motion, 300000);
    int16_t *out = scratch_keep(malloc(2 * 400000));
    cr_assert_eq(read_frames(cursor, out, 3 + 200002 + 5, 2), 200010);
    cr_expect(matches_pattern(out, 1, 2 * 300000, 2 * 3));
    cr_expect(matches_pattern(out + 3, 1, 2 * 100001, 2 * 200002));
    cr_expect(matches_pattern(out + 200005, 1, 2 * 100001, 2 * 5));

    motion.loop = false;
    cr_assert_eq(streamd_cursor_steer(client, cursor, &motion), STREAMD_OK);
    cr_expect_eq(read_frames(cursor, out, 400000, 2), 400000 - 100006);

    motion = (streamd_motion){.loop = true, .loop_start = 7, .loop_end = 8};
    cursor = open_cursor("loop.wav", &motion, 7);
    cr_expect(read_frames(cursor, out, 1000, 2) == 1000 && matches_pattern(out + 999, 1, 14, 2));
    cr_expect_eq(streamd_cursor_read(client, cursor, NULL, SIZE_MAX / 4, NULL), STREAMD_OK);
}

Test(api, a_pinned_block_stands_still_while_the_heap_churns)
{
    for (int i = 0; i < 20; i++)
        scratch_write_blob(scratch_keep(text_format("assets/%d", i)), i, 90000 + 7000 * i);
    client = host_open(1 << 20, NULL);
    streamd_handle pinned;
    streamd_span span;
    load_named(client, "1", STREAMD_KIND_BLOB, NULL);
    cr_assert_eq(load_named(client, "0", STREAMD_KIND_BLOB, &pinned), STREAMD_OK);
    WAIT_UNTIL(streamd_pin(client, pinned, 500, &span) == STREAMD_OK);
    cr_assert(span.offset == 0 && span.bytes == 90000);
    for (int i = 0; i < 60; i++) {
        const char *name = scratch_keep(text_format("%d", 1 + i * 7 % 19));
        cr_assert_eq(load_named(client, name, STREAMD_KIND_BLOB, NULL), STREAMD_OK);
        cr_assert(matches_pattern(span.data, 0, 0, span.bytes));
    }
    cr_expect_eq(streamd_unpin(client, pinned), STREAMD_OK);
}

Test(api, what_was_used_in_a_context_is_a_hit_on_the_next_run)
{
    scratch_write_wav("assets/shot.wav", 1, 30000, 1, 44100);
    scratch_write_wav("assets/speech.wav", 2, 30000, 1, 44100);
    for (int run = 0; run < 2; run++) {
        if (run)
            host_close(client);
        client = host_open(1 << 20, NULL);
        streamd_context level = client_enter_loaded(client, "level");
        streamd_progress progress = {0};
        cr_assert_eq(streamd_get_progress(client, level, &progress), STREAMD_OK);
        cr_expect(progress.fraction == 1 && progress.total_bytes == (run ? 60000 : 0));

        streamd_handle shot, speech;
        streamd_use use = {.asset = client_asset(client, "shot.wav", 0),
                           .latency = STREAMD_LATENCY_LOW};
        cr_expect_eq(streamd_acquire(client, &use, &shot), run ? STREAMD_OK : STREAMD_PENDING);
        use = (streamd_use){.asset = client_asset(client, "speech.wav", 0)};
        cr_expect_eq(streamd_acquire(client, &use, &speech), STREAMD_PENDING);
        cr_expect(!client_await(client, shot) && !client_await(client, speech));
    }
}

Test(api, structs_from_a_later_header_are_accepted)
{
    scratch_write_blob("assets/a", 1, 100);
    struct {
        streamd_options options;
        uint64_t later;
    } grown = {{.size = sizeof grown}, 7};
    struct {
        streamd_info info;
        uint64_t later;
    } out = {{.size = sizeof out}, 7};
    client = host_open(1 << 20, &grown.options);
    streamd_handle handle;
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, &handle), STREAMD_OK);
    cr_assert_eq(streamd_get_info(client, handle, &out.info), STREAMD_OK);
    cr_expect(out.info.bytes == 100 && out.info.size == sizeof out && out.later == 7);
}
