/* Declarations from files, code and a shipped profile, against the real daemon and an embedded one.
 * Nothing has been learned and the device is a hard disk, so only a declaration can make a hit. */
#include "base/memory.h"
#include "schema/names.h"
#include "tests/client/reading.h"
#include "tests/support/daemon.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define FRAMES 400
#define LOW STREAMD_LATENCY_LOW
#define HDD "--device", "hdd"

static const char *const cave_sounds[] = {"cave/drip.wav", "cave/bat.wav", "cave/deep/echo.wav",
                                          "ui/click.wav"};
static daemon_t running;
static const char *banks;

static void write_sound(const char *name)
{
    scratch_write_wav(scratch_keep(text_format("assets/%s", name)), name_id(name), FRAMES, 1, 8000);
}

static void write_game(void)
{
    for (size_t i = 0; i < COUNT_OF(cave_sounds); i++)
        write_sound(cave_sounds[i]);
    write_sound("town/bell.wav");
    banks = scratch_write_text("game/banks.csv",
                               "context,asset,latency\ncave,CAVE/*,low\ncave,ui/click.wav,\n");
}

TestSuite(declare, .init = write_game, .timeout = 120);

static bool is_hit(streamd_client *client, const char *name)
{
    streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_SOUND), .untracked = true};
    streamd_handle handle;
    bool hit = streamd_acquire(client, &use, &handle) == STREAMD_OK &&
               holds_pattern(client, handle, name_id(name), 2 * FRAMES);
    streamd_release(client, handle);
    return hit;
}

static void expect_cave_is_ready(streamd_client *client)
{
    client_enter_loaded(client, "cave");
    for (size_t i = 0; i < COUNT_OF(cave_sounds); i++)
        cr_expect(is_hit(client, cave_sounds[i]), "%s", cave_sounds[i]);
    cr_expect_not(is_hit(client, "town/bell.wav"));
}

static streamd_context declare(streamd_client *client, const char *name, const char *asset)
{
    streamd_context context;
    CHECK(streamd_register_context(client, name, &context) == STREAMD_OK);
    CHECK(streamd_declare(client, context, asset, LOW) == STREAMD_OK);
    return context;
}

static void declare_cave(streamd_client *client)
{
    declare(client, "cave", "cave/*");
    declare(client, "cave", "ui/click.wav");
}

static void expect_daemon_readies_cave(const char *const *arguments)
{
    running = daemon_start(arguments);
    streamd_client *client = daemon_client(&running, NULL);
    expect_cave_is_ready(client);
    streamd_close(client);
    daemon_stop(&running);
}

static size_t count_listed(const char *const *arguments)
{
    json_t *list = process_run_json(arguments);
    size_t count = json_array_size(list);
    json_decref(list);
    return count;
}

Test(declare, a_file_makes_hits_on_the_first_run)
{
    expect_daemon_readies_cave(ARGS(HDD, "--declare", banks));
}

Test(declare, a_settings_file_names_it_from_its_own_folder)
{
    const char *config = scratch_write_text("game/streamd.ini", "declare = banks.csv\n");
    expect_daemon_readies_cave(ARGS(HDD, "--config", config));
    cr_expect_eq(
        count_listed(ARGS((STREAMCTL), "list", "cave", "--json", "--config", config, "--db",
                          scratch_path("none.db"), "--assets", scratch_path("assets"))),
        COUNT_OF(cave_sounds));
}

Test(declare, a_bad_file_stops_the_daemon_and_is_named_by_its_line)
{
    const char *bad = scratch_write_text("bad.csv", "context,asset,latency\ncave,a.wav,soon\n");
    outcome_t outcome =
        process_run(ARGS((STREAMD), "--read-only", "on", "--socket", scratch_path("socket"),
                         "--assets", scratch_path("assets"), "--declare", bad));
    cr_expect_eq(outcome.status, 1);
    cr_expect(strstr(outcome.err, "bad.csv:2") && strstr(outcome.err, "soon"), "%s", outcome.err);
}

Test(declare, a_glob_takes_in_a_file_that_appears_later)
{
    running = daemon_start(ARGS(HDD, "--declare", banks));
    streamd_client *client = daemon_client(&running, NULL);
    client_enter_loaded(client, "cave");
    cr_expect_eq(daemon_number(&running, "declared_assets"), 4);
    cr_expect_eq(daemon_number(&running, "declared_globs"), 1);
    write_sound("cave/rockfall.wav");
    WAIT_UNTIL(daemon_number(&running, "resident_assets") == 5);
    cr_expect_eq(daemon_number(&running, "declared_assets"), 5);
    cr_expect_eq(
        count_listed(ARGS((STREAMCTL), "list", "cave", "--json", "--socket", running.socket)), 5);
    streamd_close(client);
    daemon_stop(&running);
}

Test(declare, progress_waits_for_the_last_of_a_long_list_from_code)
{
    running = daemon_start(ARGS(HDD));
    streamd_client *client = daemon_client(&running, NULL);
    streamd_leave(client, client_enter_loaded(client, "cave"));
    for (int i = 0; i < 20000; i++)
        declare(client, "elsewhere", scratch_keep(text_format("absent/%d.wav", i)));
    declare_cave(client);
    expect_cave_is_ready(client);
    cr_expect_eq(daemon_number(&running, "declared_assets"), 20004);
    streamd_close(client);
    WAIT_UNTIL(daemon_number(&running, "declared_assets") == 0);
    daemon_stop(&running);
}

static bool has_nothing_to_load(void)
{
    json_t *status = daemon_status(&running);
    double loads =
        json_number_at(status, "planned_loads") + json_number_at(status, "running_loads");
    json_decref(status);
    return loads == 0;
}

Test(declare, code_may_declare_after_the_entry)
{
    running = daemon_start(ARGS(HDD));
    streamd_client *client = daemon_client(&running, NULL);
    client_enter_loaded(client, "cave");
    declare_cave(client);
    WAIT_UNTIL(daemon_number(&running, "resident_assets") == 4);
    WAIT_UNTIL(has_nothing_to_load());
    expect_cave_is_ready(client);
    streamd_close(client);
    daemon_stop(&running);
}

Test(declare, a_new_daemon_finds_what_code_declared)
{
    running = daemon_start(ARGS("--db", scratch_path("first.db")));
    streamd_client *client = daemon_client(&running, NULL);
    declare(client, "cave", "cave/*");
    WAIT_UNTIL(daemon_number(&running, "declared_globs") == 1);
    daemon_kill(&running);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    declare(client, "cave", "ui/click.wav");
    running = daemon_start(ARGS(HDD));
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
    expect_cave_is_ready(client);
    streamd_close(client);
    daemon_stop(&running);
}

Test(declare, repeats_are_free_and_mistakes_are_errors)
{
    running = daemon_start(NULL);
    streamd_client *client = daemon_client(&running, &(streamd_options){.max_names = 3});
    streamd_context cave = declare(client, "cave", "a.wav");
    for (int i = 0; i < 10; i++)
        declare(client, "cave", i % 2 ? "A.WAV" : "b.wav");
    cr_expect_eq(streamd_declare(client, cave, "c.wav", LOW), STREAMD_ERROR_TOO_MANY_NAMES);
    cr_expect_eq(streamd_declare(client, cave, "../a.wav", LOW), STREAMD_ERROR_BAD_NAME);
    cr_expect_eq(streamd_declare(client, cave, NULL, LOW), STREAMD_ERROR_ARGUMENT);
    cr_expect_eq(streamd_declare(client, cave, "a.wav", (streamd_latency)4),
                 STREAMD_ERROR_ARGUMENT);
    cr_expect_eq(streamd_declare(client, streamd_context_id("town"), "a.wav", LOW),
                 STREAMD_ERROR_UNREGISTERED);
    WAIT_UNTIL(daemon_number(&running, "declared_assets") == 2);
    streamd_close(client);
    daemon_stop(&running);
}

static void *declare_many(void *client)
{
    static atomic_int next;
    for (int i = 0; i < 2000; i++) {
        char name[32];
        snprintf(name, sizeof name, "absent/%d.wav", next++);
        declare(client, "cave", name);
    }
    return NULL;
}

Test(declare, threads_may_declare_at_once)
{
    running = daemon_start(NULL);
    streamd_client *client = daemon_client(&running, NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, declare_many, client), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    WAIT_UNTIL(daemon_number(&running, "declared_assets") == 8000);
    streamd_close(client);
    daemon_stop(&running);
}

Test(declare, an_embedded_daemon_that_writes_nothing_takes_files_and_code)
{
    streamd_embed_options options = {
        .size = sizeof options,
        .read_only = true,
        .assets = ARGS(scratch_path("assets")),
        .settings = ARGS("device=hdd"),
        .client = &(streamd_options){.open_timeout_ms = 60000},
        .declare = ARGS(scratch_write_text("one.csv", "context,asset\ncave,cave/*\n"))};
    streamd_client *client;
    cr_assert_eq(streamd_embed_open(&options, &client), STREAMD_OK);
    declare(client, "cave", "ui/cl?ck.wav");
    expect_cave_is_ready(client);
    streamd_close(client);
}

Test(declare, a_profile_can_be_shipped_from_a_file_alone)
{
    const char *profile = scratch_path("profile.db");
    json_decref(process_run_json(ARGS((STREAMCTL), "ship", "--json", "-o", profile, "--declare",
                                      banks, "--db", scratch_write_text("empty.db", ""))));
    cr_expect_eq(
        count_listed(ARGS((STREAMCTL), "list", "cave", "--json", "--profile", profile, "--db",
                          scratch_path("none.db"), "--assets", scratch_path("assets"))),
        COUNT_OF(cave_sounds));
    expect_daemon_readies_cave(ARGS(HDD, "--profile", profile));
}

Test(declare, ship_carries_the_daemons_files_and_the_latest_run_from_code)
{
    const char *file = scratch_write_text("one.csv", "context,asset\ncave,ui/click.wav\n");
    running = daemon_start(ARGS("--declare", file, "--db", scratch_path("studio.db")));
    for (int run = 0; run < 2; run++) {
        streamd_client *client = daemon_client(&running, NULL);
        declare(client, "cave", run ? "cave/*" : "town/bell.wav");
        client_enter_loaded(client, "cave");
        streamd_close(client);
        WAIT_UNTIL(daemon_number(&running, "clients") == 0);
    }
    const char *profile = scratch_path("profile.db");
    json_t *shipped = daemon_ctl_json(&running, ARGS("ship", "-o", profile));
    cr_expect_eq(json_number_at(shipped, "declarations"), 2);
    json_decref(shipped);
    daemon_stop(&running);
    expect_daemon_readies_cave(ARGS(HDD, "--profile", profile));
}

static double count_shipped(const char *db)
{
    json_t *shipped = process_run_json(
        ARGS((STREAMCTL), "ship", "--json", "--db", db, "-o", scratch_path("profile.db")));
    double count = json_number_at(shipped, "declarations");
    json_decref(shipped);
    return count;
}

Test(declare, merge_keeps_the_later_list_from_code_and_forget_removes_it)
{
    const char *testers[] = {scratch_path("earlier.db"), scratch_path("later.db")};
    for (int later = 0; later < 2; later++) {
        running = daemon_start(ARGS("--db", testers[later]));
        streamd_client *client = daemon_client(&running, NULL);
        declare(client, "cave", later ? "cave/*" : "old.wav");
        declare(client, later ? "cave" : "town", later ? "ui/click.wav" : "town/bell.wav");
        client_enter_loaded(client, "cave");
        streamd_close(client);
        daemon_stop(&running);
    }
    for (int first = 0; first < 2; first++) {
        const char *pool = scratch_path("pool-%d.db", first);
        cr_assert_eq(process_run(ARGS((STREAMCTL), "merge", "--db", pool, testers[first],
                                      testers[!first], testers[first]))
                         .status,
                     0);
        cr_expect_eq(count_shipped(pool), 3);
        cr_expect_eq(process_run(ARGS((STREAMCTL), "forget", "--db", pool, "-a", "old.wav")).status,
                     1);
        cr_expect_eq(
            process_run(ARGS((STREAMCTL), "forget", "--db", pool, "-a", "UI\\click.wav")).status,
            0);
        cr_expect_eq(count_shipped(pool), 2);
        cr_expect_eq(process_run(ARGS((STREAMCTL), "forget", "--db", pool, "-c", "Town")).status,
                     0);
        cr_expect_eq(count_shipped(pool), 1);
    }
}
