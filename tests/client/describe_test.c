/* streamd_describe against the real daemon, whose heap is too small for the sounds. */
#include "base/memory.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <unistd.h>

#define SOUNDS 40
#define TINY "--budget", "16K"

TestSuite(describe, .timeout = 120);

static const char *sound_name(unsigned number)
{
    return scratch_keep(text_format("music/%u.wav", number));
}

static void write_sounds(void)
{
    for (unsigned i = 0; i < SOUNDS; i++)
        scratch_write_wav(scratch_keep(text_format("assets/%s", sound_name(i))), i, 9000 + i,
                          1 + i % 2, 8000 + 100 * i);
}

/* Each is registered only now, and asked about once. */
static void expect_all_known(streamd_client *client)
{
    for (unsigned i = 0; i < SOUNDS; i++) {
        streamd_info info = {0};
        streamd_asset asset = client_asset(client, sound_name(i), STREAMD_KIND_AUTO);
        cr_assert_eq(streamd_describe(client, asset, &info), STREAMD_OK, "sound %u", i);
        cr_expect_eq(info.kind, STREAMD_KIND_SOUND);
        cr_expect_eq(info.frames, 9000 + i);
        cr_expect_eq(info.channels, 1 + i % 2);
        cr_expect_eq(info.sample_rate, 8000 + 100 * i);
    }
}

static streamd_status await_description(streamd_client *client, streamd_asset asset,
                                        streamd_info *info)
{
    streamd_status status;
    WAIT_UNTIL((status = streamd_describe(client, asset, info)) != STREAMD_PENDING);
    return status;
}

Test(describe, declared_sounds_are_known_with_none_of_their_bytes_loaded)
{
    write_sounds();
    daemon_t daemon = daemon_start(ARGS(TINY));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_context menu;
    streamd_register_context(client, "menu", &menu);
    streamd_declare(client, menu, "music/*", STREAMD_LATENCY_HIGH);
    client_enter_loaded(client, "menu");
    expect_all_known(client);
    cr_expect_eq(daemon_number(&daemon, "bytes_read"), 0);
    cr_expect_eq(daemon_number(&daemon, "uses"), 0);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(describe, played_sounds_are_known_after_eviction_and_in_the_next_run)
{
    write_sounds();
    for (int run = 0; run < 2; run++) {
        daemon_t daemon = daemon_start(ARGS(TINY));
        streamd_client *client = daemon_client(&daemon, NULL);
        client_enter_loaded(client, "menu");
        for (unsigned i = 0; !run && i < SOUNDS; i++) {
            streamd_use use = {.asset = client_asset(client, sound_name(i), STREAMD_KIND_AUTO)};
            streamd_handle cursor;
            streamd_info held = {0}, described = {0};
            streamd_open_cursor(client, &use, NULL, 0, &cursor);
            cr_assert_eq(client_await(client, cursor), STREAMD_OK);
            cr_assert_eq(streamd_get_info(client, cursor, &held), STREAMD_OK);
            cr_assert_eq(streamd_describe(client, use.asset, &described), STREAMD_OK);
            cr_expect_eq(described.content, held.content);
            cr_expect_eq(described.bytes, held.bytes);
            streamd_release(client, cursor);
        }
        expect_all_known(client);
        streamd_close(client);
        daemon_stop(&daemon);
    }
}

Test(describe, follows_a_file_that_appears_changes_and_goes)
{
    scratch_path("assets/");
    daemon_t daemon = daemon_start(ARGS(TINY));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_info info = {0};
    cr_expect_eq(streamd_describe(client, streamd_asset_id("bell.wav"), &info),
                 STREAMD_ERROR_UNREGISTERED);
    streamd_asset bell = client_asset(client, "bell.wav", STREAMD_KIND_SOUND);
    cr_expect_eq(await_description(client, bell, &info), STREAMD_ERROR_NOT_FOUND);

    scratch_write_text("assets/bell.wav", "this is no sound");
    WAIT_UNTIL(streamd_describe(client, bell, &info) == STREAMD_ERROR_BAD_FILE);
    scratch_write_wav("assets/bell.wav", 1, 1000, 1, 22050);
    WAIT_UNTIL(streamd_describe(client, bell, &info) == STREAMD_OK);
    cr_expect(info.frames == 1000 && info.channels == 1 && info.sample_rate == 22050);

    uint64_t first = info.content;
    const char *path = scratch_write_wav("assets/bell.wav", 1, 3000, 2, 48000);
    WAIT_UNTIL(streamd_describe(client, bell, &info) == STREAMD_OK && info.content != first);
    cr_expect(info.frames == 3000 && info.channels == 2 && info.sample_rate == 48000);
    unlink(path);
    WAIT_UNTIL(streamd_describe(client, bell, &info) == STREAMD_ERROR_NOT_FOUND);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(describe, answers_for_the_kind_that_the_client_registered)
{
    scratch_write_wav("assets/bell.wav", 1, 1000, 1, 22050);
    daemon_t daemon = daemon_start(ARGS(TINY));
    for (int blob = 0; blob < 2; blob++) {
        streamd_client *client = daemon_client(&daemon, NULL);
        streamd_kind kind = blob ? STREAMD_KIND_BLOB : STREAMD_KIND_SOUND;
        streamd_info info = {0};
        cr_assert_eq(await_description(client, client_asset(client, "bell.wav", kind), &info),
                     STREAMD_OK);
        cr_expect_eq(info.kind, kind);
        cr_expect_eq(info.bytes, blob ? 2044 : 2000);
        streamd_close(client);
    }
    daemon_stop(&daemon);
}
