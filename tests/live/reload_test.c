/* Files that change, and names that differ, under a running game. */
#include "tests/live/fixture.h"

#include <fcntl.h>
#include <unistd.h>

#define FRAMES 6000
#define LONG_FRAMES (3 << 20)

static daemon_t server;
static streamd_client *client;

static void begin(const char *const *arguments)
{
    server = daemon_start(arguments);
    WAIT_UNTIL(json_is_true(json_at(ctl_json(&server, ARGS("status")), "watching")));
    client = daemon_client(&server, NULL);
}

static void end(void)
{
    streamd_close(client);
    daemon_stop(&server);
}

TestSuite(reload, .fini = end);

static bool is_pattern(const uint8_t *bytes, size_t count, uint64_t seed, uint64_t offset)
{
    size_t same = 0;
    while (same < count && bytes[same] == pattern_byte(seed, offset + same))
        same++;
    return same == count;
}

/* Which version the handle has, all of which must be there. */
static int version_of(streamd_handle handle)
{
    uint8_t bytes[2 * FRAMES];
    cr_assert_eq(streamd_read(client, handle, 0, bytes, sizeof bytes, NULL), STREAMD_OK);
    int seed = 1;
    while (!is_pattern(bytes, sizeof bytes, (uint64_t)seed, 0))
        cr_assert_lt(++seed, 10, "the bytes are of no version of the file");
    return seed;
}

/* What a new use gets: a version, or an error. */
static int version_now(const char *name)
{
    streamd_handle handle;
    streamd_acquire(client, &(streamd_use){.asset = client_asset(client, name, 0)}, &handle);
    streamd_status status = client_await(client, handle);
    int version = status == STREAMD_OK ? version_of(handle) : status;
    streamd_release(client, handle);
    return version;
}

static const char *write_version(const char *name, uint64_t seed)
{
    return scratch_write_wav(name, seed, FRAMES, 1, RATE);
}

/* Returns once every earlier change has been acted on. */
static void let_changes_settle(void)
{
    const char *marker = write_version("assets/marker.wav", 1);
    WAIT_UNTIL(version_now("marker.wav") == 1);
    CHECK(!unlink(marker));
    WAIT_UNTIL(version_now("marker.wav") == STREAMD_ERROR_NOT_FOUND);
}

static size_t reads_of(const char *name)
{
    const json_t *events = json_at(ctl_json(&server, ARGS("export", "--chrome")), "traceEvents");
    size_t reads = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        reads += !strcmp(text_at(event, "name"), name) && json_at(event, "args.job") &&
                 !strcmp(text_at(event, "args.job"), "read");
    }
    return reads;
}

Test(reload, spellings_of_a_name_are_one_asset_that_follows_its_file)
{
    static const char file[] = "assets/Sound/Big Boom, épée.WAV";
    write_version(file, 1);
    begin(NULL);
    cr_expect_eq(version_now("sound\\big boom, épée.wav"), 1);
    cr_expect_eq(version_now("SOUND/BIG BOOM, épéE.wav"), 1);
    cr_expect_eq(daemon_number(&server, "bytes_read"), 2 * FRAMES);
    write_version(file, 2);
    WAIT_UNTIL(version_now("sound/big boom, épée.wav") == 2);
}

Test(reload, names_that_leave_the_roots_are_refused)
{
    const char *outside = write_version("outside.wav", 1);
    begin(NULL);
    const char *names[] = {"../outside.wav", "a\\..\\..\\outside.wav", outside};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_expect_eq(streamd_register_asset(client, names[i], 0, &(streamd_asset){0}),
                     STREAMD_ERROR_BAD_NAME);
        outcome_t outcome = daemon_ctl(&server, ARGS("get", names[i]));
        cr_expect(outcome.status && !outcome.out_size);
    }
}

Test(reload, a_slow_overwrite_is_one_reload_and_never_half_a_file)
{
    const char *path = write_version("assets/a/b/c/boom.wav", 1);
    size_t size;
    const char *next = scratch_keep(file_read(write_version("next.wav", 2), &size));
    begin(ARGS("--rule", "a/*=always"));
    streamd_handle old = hold_ready(client, "a/b/c/boom.wav", 0);

    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    CHECK(write(fd, next, size / 2) == (ssize_t)(size / 2));
    let_changes_settle();
    cr_expect_eq(version_now("a/b/c/boom.wav"), 1);
    CHECK(write(fd, next + size / 2, size - size / 2) > 0 && !close(fd));

    WAIT_UNTIL(version_now("a/b/c/boom.wav") == 2);
    cr_expect_eq(version_of(old), 1);
    let_changes_settle();
    cr_expect_eq(reads_of("a/b/c/boom.wav"), 2);
}

Test(reload, renaming_over_and_making_again_are_one_reload_each)
{
    const char *renamed = write_version("assets/a/renamed.wav", 1);
    const char *remade = write_version("assets/a/b/remade.wav", 1);
    begin(ARGS("--rule", "a/*=always"));
    streamd_handle old[] = {hold_ready(client, "a/renamed.wav", 0),
                            hold_ready(client, "a/b/remade.wav", 0)};
    CHECK(!rename(write_version("next.wav", 2), renamed) && !unlink(remade));
    write_version("assets/a/b/remade.wav", 3);

    let_changes_settle();
    cr_expect(version_now("a/renamed.wav") == 2 && version_now("a/b/remade.wav") == 3);
    cr_expect(version_of(old[0]) == 1 && version_of(old[1]) == 1);
    cr_expect(reads_of("a/renamed.wav") == 2 && reads_of("a/b/remade.wav") == 2);
}

Test(reload, an_absent_asset_keeps_its_statistics_and_loads_once_it_appears)
{
    begin(NULL);
    const char *trace = scratch_write_text(
        "t.csv", TRACE_HEADER "0,enter,dlc,,,\n5,use,,dlc/new/a.wav,low,\n9000,leave,dlc,,,\n");
    ctl_text(&server, ARGS("import", trace));
    client_enter_loaded(client, "dlc");
    cr_expect_eq(version_now("dlc/new/a.wav"), STREAMD_ERROR_NOT_FOUND);
    streamd_flush(client);
    cr_expect_eq(number_at(ctl_json(&server, ARGS("stats", "dlc")), "0.uses"), 2);

    write_version("assets/dlc/new/a.wav", 4);
    WAIT_UNTIL(daemon_number(&server, "bytes_read") == 2 * FRAMES);
    cr_expect_eq(version_now("dlc/new/a.wav"), 4);
}

/* The path of a finished cache file, or NULL. */
static const char *cache_file(void)
{
    char *path = (char *)process_run(ARGS("find", scratch_path("cache"), "-name", "*.sdcache")).out;
    path[strcspn(path, "\n")] = '\0';
    return *path ? path : NULL;
}

Test(reload, a_cut_cache_file_is_made_again_with_a_message)
{
    write_version("assets/a.wav", 1);
    begin(NULL);
    cr_assert_eq(version_now("a.wav"), 1);
    end();
    CHECK(!truncate(cache_file(), FRAMES));
    begin(NULL);
    cr_expect_eq(version_now("a.wav"), 1);
    cr_expect(strstr(daemon_log(&server), "a.wav"), "%s", daemon_log(&server));
}

Test(reload, a_cache_that_cannot_be_written_is_bypassed_with_a_message)
{
    write_version("assets/a.wav", 1);
    begin(ARGS("--cache", scratch_write_text("not-a-folder", "")));
    cr_expect_eq(version_now("a.wav"), 1);
    cr_expect(strstr(daemon_log(&server), "not-a-folder"), "%s", daemon_log(&server));
    write_version("assets/a.wav", 2);
    WAIT_UNTIL(version_now("a.wav") == 2);
}

/* Reads on from `frame`, and tests that it is all of one version. */
static bool plays_version(streamd_handle cursor, uint64_t frame, size_t frames, uint64_t seed)
{
    uint8_t bytes[65536];
    for (size_t got; frames; frames -= got, frame += got) {
        cr_assert_eq(client_await(client, cursor), STREAMD_OK);
        size_t wanted = frames < sizeof bytes / 2 ? frames : sizeof bytes / 2;
        cr_assert_geq(streamd_cursor_read(client, cursor, bytes, wanted, &got), 0);
        if (!is_pattern(bytes, 2 * got, seed, 2 * frame))
            return false;
    }
    return true;
}

static streamd_handle open_music(void)
{
    streamd_handle cursor;
    streamd_open_cursor(client, &(streamd_use){.asset = client_asset(client, "music.wav", 0)},
                        &(streamd_motion){.unpaced = true}, 0, &cursor);
    return cursor;
}

static bool new_music_is(uint64_t seed)
{
    streamd_handle cursor = open_music();
    bool same = plays_version(cursor, 0, 1000, seed);
    streamd_release(client, cursor);
    return same;
}

Test(reload, music_larger_than_the_heap_finishes_on_the_old_bytes)
{
    scratch_write_wav("assets/music.wav", 1, LONG_FRAMES, 1, RATE);
    begin(ARGS("--budget", "1M"));
    streamd_handle playing = open_music();
    cr_assert(plays_version(playing, 0, 1000, 1));
    WAIT_UNTIL(cache_file());

    scratch_write_wav("assets/music.wav", 2, LONG_FRAMES, 1, RATE);
    WAIT_UNTIL(new_music_is(2));
    cr_expect(plays_version(playing, 1000, LONG_FRAMES - 1000, 1));
    cr_expect(plays_version(open_music(), 0, LONG_FRAMES, 2));
}
