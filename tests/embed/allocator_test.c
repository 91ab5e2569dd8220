/* An embedded daemon on the game's allocator, with every allocation failed in turn: once alone, and
 * once with all that follow it. A load may then fail with NO_MEMORY, but never gives wrong bytes,
 * the same daemon serves everything once memory is back, and the close frees every block. */
#include "tests/assets/fixture.h"
#include "tests/assets/pack.h"
#include "tests/client/reading.h"
#include "tests/support/allocator.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>
#include <zip.h>

#define ORDINARY STREAMD_SOURCE_DIR "/tests/assets/ordinary"
#define SOUNDS ARGS("chained.ogg", "speech.opus", "loop.flac", "32k.mp3")
#define MAX_ASSETS 8
#define MAX_BYTES (1 << 20)

typedef struct scenario {
    streamd_embed_options options;
    const char *const *assets; /* which are all read, in this order */
    streamd_store store;
    bool cursors;
    bool fails_at_open;
    bool fails_at_close;
    bool has_played_before; /* each run starts from the database that the first one left */
    /* Parts of libraries' file names. Their calls of malloc fail, and not the game's allocator. */
    const char *const *libraries;
    void (*before_loads)(streamd_client *client);
    void (*after_recovery)(streamd_client *client);
    /* What each asset read as before any allocation had failed. */
    void *expected[MAX_ASSETS];
    size_t expected_bytes[MAX_ASSETS];
    const char *database;
    size_t database_bytes;
} scenario_t;

static test_allocator_t allocator;
static char wrong_line[2048];

static const char *const *_Atomic failing_libraries;

#ifndef __SANITIZE_ADDRESS__ /* which has a malloc of its own */
static bool fails_for(void *caller)
{
    const char *const *libraries = failing_libraries;
    struct dl_find_object found;
    for (bool known = libraries && !_dl_find_object(caller, &found); known && *libraries;
         libraries++)
        if (strstr(found.dlfo_link_map->l_name, *libraries) && test_allocator_refuses(&allocator)) {
            errno = ENOMEM;
            return true;
        }
    return false;
}

/* The C library's own, under the second names that it exports. */
void *system_malloc(size_t size) __asm__("__libc_malloc");
void *system_calloc(size_t nmemb, size_t size) __asm__("__libc_calloc");
void *system_realloc(void *ptr, size_t size) __asm__("__libc_realloc");

STREAMD_API void *malloc(size_t size)
{
    return fails_for(__builtin_return_address(0)) ? NULL : system_malloc(size);
}

STREAMD_API void *calloc(size_t nmemb, size_t size)
{
    return fails_for(__builtin_return_address(0)) ? NULL : system_calloc(nmemb, size);
}

STREAMD_API void *realloc(void *ptr, size_t size)
{
    return fails_for(__builtin_return_address(0)) ? NULL : system_realloc(ptr, size);
}
#endif

/* No message may blame the files or the user. */
static void check_line(void *user, const char *line)
{
    (void)user;
    if (!strstr(line, "out of memory") && !strstr(line, "recorded "))
        snprintf(wrong_line, sizeof wrong_line, "%s", line);
}

static streamd_status open_game(streamd_embed_options options, streamd_client **client)
{
    options.size = sizeof options;
    options.budget_bytes = 2 * MAX_BYTES;
    if (!failing_libraries)
        options.allocator = test_allocator_hooks(&allocator);
    options.client = &(streamd_options){.max_handles = 64,
                                        .max_names = 64,
                                        .max_frame_uses = 64,
                                        .open_timeout_ms = 60000,
                                        .untracked = failing_libraries};
    options.log = check_line;
    return streamd_embed_open(&options, client);
}

static streamd_status read_to_end(streamd_client *client, streamd_handle cursor, uint8_t *buffer,
                                  size_t *bytes)
{
    streamd_info info = {0};
    streamd_status status = streamd_get_info(client, cursor, &info);
    size_t frame_bytes = info.channels ? 2 * info.channels : 1;
    while (status == STREAMD_OK) {
        size_t got;
        status = streamd_cursor_read(client, cursor, buffer + *bytes, 4096, &got);
        *bytes += got * frame_bytes;
        if (status == STREAMD_PENDING)
            status = client_await(client, cursor);
    }
    return status;
}

/* A load that is tried again may begin with a seek, after which MP3 and Opus can differ by 1. */
static bool is_the_same(const char *name, const int16_t *got, const int16_t *expected, size_t bytes)
{
    if (!strstr(name, ".mp3") && !strstr(name, ".opus"))
        return !memcmp(got, expected, bytes);
    for (size_t i = 0; i < bytes / 2; i++)
        if (abs(got[i] - expected[i]) > 1)
            return false;
    return true;
}

/* False if it failed for lack of memory. Any other failure, or a wrong byte, fails the test. */
static bool read_asset(streamd_client *client, scenario_t *scenario, size_t number)
{
    static int16_t buffer[MAX_BYTES / 2];
    const char *name = scenario->assets[number];
    streamd_use use = {sizeof use, .asset = client_asset(client, name, STREAMD_KIND_AUTO),
                       .store = scenario->store};
    streamd_handle handle = {0};
    streamd_status status =
        scenario->cursors
            ? streamd_open_cursor(client, &use, &(streamd_motion){.unpaced = true}, 0, &handle)
            : streamd_acquire(client, &use, &handle);
    status = status < 0 ? status : client_await(client, handle);
    size_t bytes = 0;
    if (status == STREAMD_OK)
        status = scenario->cursors ? read_to_end(client, handle, (uint8_t *)buffer, &bytes)
                                   : streamd_read(client, handle, 0, buffer, MAX_BYTES, &bytes);
    streamd_release(client, handle);
    cr_assert(status == STREAMD_END || status == STREAMD_ERROR_NO_MEMORY, "%s: %s", name,
              streamd_status_text(status));
    if (!scenario->expected[number]) {
        cr_assert(status == STREAMD_END && bytes);
        scenario->expected[number] = memcpy(scratch_keep(malloc(bytes)), buffer, bytes);
        scenario->expected_bytes[number] = bytes;
    }
    size_t all = scenario->expected_bytes[number];
    cr_assert((status == STREAMD_END ? bytes == all : bytes <= all) &&
                  is_the_same(name, buffer, scenario->expected[number], bytes),
              "%s has wrong bytes", name);
    return status == STREAMD_END;
}

static uint64_t counted_failures(streamd_client *client)
{
    streamd_counters counters = {.size = sizeof counters};
    streamd_get_counters(client, &counters);
    return counters.failed_allocations;
}

static void remove_files(const char *pattern)
{
    for (const char **path = files_matching(pattern, &(size_t){0}); *path; path++)
        unlink(*path);
}

static void play(streamd_client *client, scenario_t *scenario)
{
    if (scenario->before_loads)
        scenario->before_loads(client);
    for (size_t i = 0; scenario->assets[i]; i++)
        cr_assert(read_asset(client, scenario, i) || allocator.failures);
    if (scenario->fails_at_close)
        return;
    test_allocator_recover(&allocator);
    for (size_t i = 0; scenario->assets[i]; i++)
        WAIT_UNTIL(read_asset(client, scenario, i));
    if (scenario->after_recovery)
        scenario->after_recovery(client);
    if (!scenario->libraries) /* which can do without some of what they ask for */
        WAIT_UNTIL(counted_failures(client) == allocator.failures);
}

/* Fails the `nth` allocation, unless that is zero. False if there were not that many. */
static bool run(scenario_t *scenario, uint64_t nth, bool lasting)
{
    remove_files("cache/*");
    if (!scenario->libraries)
        remove_files("stats.db*");
    if (scenario->database)
        scratch_write("stats.db", scenario->database, scenario->database_bytes);
    allocator = (test_allocator_t){0};
    if (nth && scenario->fails_at_open)
        test_allocator_fail(&allocator, nth, lasting);
    streamd_client *client;
    streamd_status status = open_game(scenario->options, &client);
    cr_assert(status == STREAMD_OK || (status == STREAMD_ERROR_NO_MEMORY && allocator.failures),
              "allocation %d: %s; %s", (int)nth, streamd_status_text(status), wrong_line);
    if (scenario->fails_at_open)
        test_allocator_recover(&allocator);
    else if (nth)
        test_allocator_fail(&allocator, nth, lasting);
    if (client)
        play(client, scenario);
    streamd_close(client);
    cr_assert_eq(allocator.live_blocks, 0, "allocation %d leaks %zu bytes", (int)nth,
                 (size_t)allocator.live_bytes);
    cr_assert_str_empty(wrong_line, "allocation %d: %s", (int)nth, wrong_line);
    return allocator.failures;
}

static void fail_each_in_turn(scenario_t scenario)
{
    if (!scenario.options.assets)
        scenario.options.assets = scratch_keep(
            memcpy(malloc(2 * sizeof(char *)), ARGS(scratch_path("root/")), 2 * sizeof(char *)));
    if (!scenario.options.read_only) {
        scenario.options.db = scratch_path("stats.db");
        scenario.options.cache = scratch_path("cache");
    }
    failing_libraries = scenario.libraries;
    run(&scenario, 0, false);
    if (scenario.has_played_before)
        scenario.database = scratch_keep(file_read(scenario.options.db, &scenario.database_bytes));
    size_t descriptors = process_count(getpid(), "fd");
    for (int lasting = 0; lasting < 2; lasting++) {
        /* The number of allocations varies a little with the threads' timing. */
        uint64_t last = 0;
        for (uint64_t nth = 1; nth <= last + 3; nth++)
            last = run(&scenario, nth, lasting) ? nth : last;
        cr_expect_gt(last, 10);
        cr_log_info("%s: %d allocations", criterion_current_test->name, (int)last);
    }
    failing_libraries = NULL;
    cr_expect_eq(process_count(getpid(), "fd"), descriptors);
}

Test(allocator, opening_with_every_kind_of_root_and_option)
{
    const char *blob = scratch_write_blob("root/Sub/Blob", 1, 3000);
    const char *zip = WRITE_ZIP("base.zip", {"zipped", blob, ZIP_CM_DEFLATE});
    const char *index = write_pack("pack", ARGS("packed"), ARGS(blob), 1);
    const char *declared =
        scratch_write_text("declare.csv", "context,asset\ncave,z*\ncave,packed\n");
    fail_each_in_turn((scenario_t){{.assets = ARGS(scratch_path("root/"), zip, index),
                                    .read_only = true,
                                    .watch = true,
                                    .game = "hop",
                                    .declare = ARGS(declared),
                                    .settings = ARGS("rule=z*=low")},
                                   .assets = ARGS("sub/blob", "zipped", "packed"),
                                   .fails_at_open = true});
}

Test(allocator, finding_files_in_folders_archives_and_packs)
{
    const char *old = scratch_write_blob("root/patched", 1, 3000);
    const char *patch = scratch_write_blob("patch/Patched", 2, 3000);
    const char *zip = WRITE_ZIP("base.zip", {"zipped", old, ZIP_CM_DEFLATE});
    const char *index = write_pack("pack", ARGS("packed"), ARGS(patch), 1);
    fail_each_in_turn(
        (scenario_t){{.assets = ARGS(scratch_path("root/"), zip, index, scratch_path("patch/")),
                      .read_only = true},
                     .assets = ARGS("patched", "zipped", "packed")});
}

Test(allocator, decoding_each_format)
{
    for (const char *const *name = SOUNDS; *name; name++)
        fail_each_in_turn(
            (scenario_t){{.assets = ARGS((ORDINARY)), .read_only = true}, .assets = ARGS(*name)});
}

/* With no extension, a sound whose decoder failed could pass for a blob, and be cached as one. */
Test(allocator, filling_the_cache)
{
    const char *tone =
        write_tone("tone.aiff", (tone_t){SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 3000, .level = 0.5F});
    const char *zip = WRITE_ZIP("base.zip", {"sound", tone, ZIP_CM_DEFLATE});
    fail_each_in_turn((scenario_t){{.assets = ARGS(zip)}, .assets = ARGS("sound")});
}

Test(allocator, streaming_a_compact_sound)
{
    scratch_write_wav("root/long.wav", 1, 40000, 1, 8000);
    fail_each_in_turn(
        (scenario_t){.assets = ARGS("long.wav"), .store = STREAMD_STORE_COMPACT, .cursors = true});
}

static bool has_entered(streamd_client *client)
{
    return streamd_get_progress(client, streamd_context_id("cave"), &(streamd_progress){0}) ==
           STREAMD_OK;
}

static void enter_declared(streamd_client *client)
{
    streamd_context cave;
    cr_assert_eq(streamd_register_context(client, "cave", &cave), STREAMD_OK);
    cr_assert_eq(streamd_declare(client, cave, "a*", STREAMD_LATENCY_LOW), STREAMD_OK);
    cr_assert_eq(streamd_enter(client, cave), STREAMD_OK);
    streamd_flush(client);
    WAIT_UNTIL(has_entered(client) || allocator.failures);
}

static void await_entry(streamd_client *client)
{
    WAIT_UNTIL(has_entered(client));
}

Test(allocator, entering_a_context_whose_files_load_ahead)
{
    scratch_write_blob("root/a", 1, 3000);
    fail_each_in_turn((scenario_t){{.read_only = true, .settings = ARGS("rule=a=always")},
                                   .assets = ARGS("a"),
                                   .before_loads = enter_declared,
                                   .after_recovery = await_entry});
}

Test(allocator, saving_the_statistics_and_a_trace)
{
    scratch_write_blob("root/a", 1, 3000);
    char record[PATH_MAX];
    snprintf(record, sizeof record, "record=%s", scratch_path("traces"));
    fail_each_in_turn((scenario_t){{.settings = ARGS(record)},
                                   .assets = ARGS("a"),
                                   .before_loads = enter_declared,
                                   .fails_at_close = true,
                                   .has_played_before = true});
    cr_expect_gt(database_uses(scratch_path("stats.db")), 1);
}

#ifndef __SANITIZE_ADDRESS__
/* libvorbis is left out, since it does not check what malloc returns. */
Test(allocator, when_malloc_fails_in_a_decoding_library)
{
    fail_each_in_turn((scenario_t){{.assets = ARGS((ORDINARY))},
                                   .assets = SOUNDS,
                                   .libraries = ARGS("libogg", "libopus", "libFLAC", "libmpg123")});
}

Test(allocator, when_malloc_fails_in_reading_an_index)
{
    const char *blob = scratch_write_blob("blob", 1, 3000);
    const char *declared = scratch_write_text("declare.csv", "context,asset\ncave,packed\n");
    fail_each_in_turn(
        (scenario_t){{.assets = ARGS(write_pack("pack", ARGS("packed"), ARGS(blob), 1)),
                      .read_only = true,
                      .declare = ARGS(declared)},
                     .assets = ARGS("packed"),
                     .fails_at_open = true,
                     .libraries = ARGS("libz.", "libcsv")});
}
#endif

Test(allocator, with_no_memory_left_what_is_loaded_stays_and_nothing_hangs)
{
    scratch_write_blob("root/kept", 1, 50000);
    scratch_write_blob("root/new", 2, 50000);
    daemon_t daemon = {.socket = scratch_path("own.sock")};
    char socket[PATH_MAX];
    snprintf(socket, sizeof socket, "socket=%s", daemon.socket);
    streamd_client *client;
    cr_assert_eq(open_game((streamd_embed_options){.assets = ARGS(scratch_path("root/")),
                                                   .read_only = true,
                                                   .listen = true,
                                                   .settings = ARGS(socket)},
                           &client),
                 STREAMD_OK);
    streamd_handle first, second;
    cr_assert_eq(load_named(client, "kept", STREAMD_KIND_BLOB, &first), STREAMD_OK);
    cr_expect_eq(daemon_number(&daemon, "failed_allocations"), 0);

    test_allocator_fail(&allocator, 1, true);
    cr_assert_eq(load_named(client, "kept", STREAMD_KIND_BLOB, &second), STREAMD_OK);
    streamd_release(client, first);
    cr_expect_eq(load_named(client, "new", STREAMD_KIND_BLOB, NULL), STREAMD_ERROR_NO_MEMORY);
    client_enter_loaded(client, "cave");
    cr_expect(holds_pattern(client, second, 1, 50000));
    cr_expect_neq(daemon_ctl(&daemon, ARGS("status")).status, 0);

    test_allocator_recover(&allocator);
    cr_expect_eq(load_named(client, "new", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
    WAIT_UNTIL(daemon_number(&daemon, "holds") == 1);
    cr_expect_eq(daemon_number(&daemon, "failed_allocations"), allocator.failures);
    outcome_t status = daemon_ctl(&daemon, ARGS("status"));
    cr_expect(strstr(status.out, "allocations failed"), "%s", status.out);
    streamd_close(client);
    cr_expect_eq(allocator.live_blocks, 0);
}

Test(allocator, a_change_that_the_watcher_had_no_memory_for_is_still_seen)
{
    scratch_write_blob("root/a", 1, 3000);
    streamd_client *client;
    cr_assert_eq(open_game((streamd_embed_options){.assets = ARGS(scratch_path("root/")),
                                                   .read_only = true,
                                                   .watch = true},
                           &client),
                 STREAMD_OK);
    streamd_handle handle;
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, &handle), STREAMD_OK);
    test_allocator_fail(&allocator, 1, true);
    scratch_write_blob("root/a", 2, 3000);
    WAIT_UNTIL(allocator.failures > 1);
    test_allocator_recover(&allocator);
    WAIT_UNTIL((streamd_release(client, handle),
                load_named(client, "a", STREAMD_KIND_BLOB, &handle) == STREAMD_OK &&
                    holds_pattern(client, handle, 2, 3000)));
    streamd_close(client);
    cr_expect_eq(allocator.live_blocks, 0);
}

Test(allocator, half_an_allocator_is_refused)
{
    streamd_embed_options options = {sizeof options, .allocator.allocate = test_allocate,
                                     .log = check_line};
    streamd_client *client;
    cr_expect_eq(streamd_embed_open(&options, &client), STREAMD_ERROR_ARGUMENT);
    cr_expect(strstr(wrong_line, "give both"), "%s", wrong_line);
}
