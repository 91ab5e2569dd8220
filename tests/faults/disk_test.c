/* The real daemon on a failing disk, and with a database that it must not write. The suites of the
 * statistics and the assets have the details; here a game must play through each. */
#include "base/memory.h"
#include "tests/support/bad_disk.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static daemon_t running;
static workload_t game;

static void start(void)
{
    workload_write_assets();
    running = daemon_start(ARGS("--budget", "1M"));
    game = (workload_t){daemon_client(&running, NULL), .random = 1};
}

static void stop(void)
{
    streamd_close(game.client);
    daemon_stop(&running);
}

static void start_on_bad_disk(void)
{
    setenv(BAD_DISK_VARIABLE, scratch_path("disk/"), 1);
    setenv("LD_PRELOAD", BAD_DISK_LIBRARY, 1);
    setenv("ASAN_OPTIONS", "abort_on_error=1:verify_asan_link_order=0", 1);
    start();
    unsetenv("LD_PRELOAD");
}

static const char *order(const char *fault)
{
    return scratch_write_text(scratch_keep(text_format("disk/%s", fault)), "");
}

static bool has_logged(const char *words)
{
    char *log = file_read(running.log_path, NULL);
    bool found = strstr(log, words);
    free(log);
    return found;
}

static void play_until_logged(const char *words)
{
    WAIT_UNTIL((workload_step(&game), has_logged(words)));
    workload_run(&game, 50);
}

static void expect_every_use_saved(void)
{
    streamd_counters counters = {0};
    streamd_get_counters(game.client, &counters);
    stop();
    cr_assert_eq(database_uses(running.db), counters.reported_uses);
}

static sqlite3 *run_sql(const char *sql)
{
    sqlite3 *db;
    cr_assert_eq(sqlite3_open(scratch_path("stats.db"), &db), SQLITE_OK);
    sqlite3_busy_timeout(db, 60000);
    cr_assert_eq(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK, "%s", sqlite3_errmsg(db));
    return db;
}

static void learn_something(void)
{
    start();
    workload_run(&game, 50);
    stop();
}

static void expect_play_with_the_file_untouched(const char *advice)
{
    size_t size_before, size_after;
    char *before = scratch_keep(file_read(scratch_path("stats.db"), &size_before));
    start();
    play_until_logged(advice);
    json_t *status = daemon_status(&running);
    cr_assert(strstr(json_string_value(json_object_get(status, "db_trouble")), advice));
    json_decref(status);
    stop();
    char *after = scratch_keep(file_read(running.db, &size_after));
    cr_assert(size_before == size_after && !memcmp(before, after, size_before));
}

Test(disk, full_and_then_freed_loses_no_sound_and_no_use)
{
    start_on_bad_disk();
    const char *full = order(BAD_DISK_FULL);
    play_until_logged("until there is room there");
    play_until_logged("kept only in memory");
    cr_assert(has_logged("full"), "%s", daemon_log(&running));
    unlink(full);
    play_until_logged("being saved");
    expect_every_use_saved();
}

Test(disk, read_errors_fail_only_the_loads_that_meet_them)
{
    start_on_bad_disk();
    game.disk_may_fail = true;
    streamd_handle held = workload_hold(game.client, 2), failed;
    const char *unreadable = order(BAD_DISK_UNREADABLE);
    streamd_acquire(game.client, &(streamd_use){.asset = workload_asset(game.client, 3)}, &failed);
    cr_assert_eq(client_await(game.client, failed), STREAMD_ERROR_READ);
    cr_assert(has_logged("sound/ad.wav"), "%s", daemon_log(&running));
    workload_verify(game.client, held, 2);
    unlink(unreadable);
    workload_hold(game.client, 3);

    for (int i = 0; i < 10; i++) {
        workload_run(&game, 20);
        order(BAD_DISK_UNREADABLE);
        uint64_t before = game.failed;
        WAIT_UNTIL((workload_step(&game), game.failed > before));
        unlink(unreadable);
    }
    for (unsigned number = 0; number < 24; number++)
        streamd_release(game.client, workload_hold(game.client, number));
    stop();
}

Test(disk, one_that_hangs_holds_up_no_hit_and_not_the_exit)
{
    start_on_bad_disk();
    streamd_release(game.client, workload_hold(game.client, 2));
    order(BAD_DISK_HANGING);
    const char *hung = scratch_path("disk/" BAD_DISK_HUNG);
    streamd_acquire(game.client, &(streamd_use){.asset = workload_asset(game.client, 3)},
                    &(streamd_handle){0});
    WAIT_UNTIL(!access(hung, F_OK));
    workload_hold(game.client, 2);
    expect_every_use_saved();
    cr_assert(has_logged("stuck"));
}

Test(database, locked_and_then_released_loses_no_use)
{
    start();
    cr_assert_eq(daemon_ctl(&running, ARGS("contexts")).status, 0);
    sqlite3 *locker = run_sql("BEGIN IMMEDIATE");
    play_until_logged("locked by another program");
    sqlite3_close(locker);
    play_until_logged("being saved");
    expect_every_use_saved();
}

Test(database, read_only)
{
    learn_something();
    chmod(running.db, 0444);
    expect_play_with_the_file_untouched("make it and its folder writable");
}

Test(database, from_a_newer_version)
{
    learn_something();
    sqlite3_close(run_sql("PRAGMA user_version = 1000"));
    expect_play_with_the_file_untouched("upgrade");
}

Test(database, damaged)
{
    learn_something();
    size_t size;
    char *bytes = scratch_keep(file_read(running.db, &size));
    memset(bytes + size / 4, 0x5a, size - size / 4);
    scratch_write("stats.db", bytes, size);
    expect_play_with_the_file_untouched("move it away");
}

Test(database, some_other_file)
{
    scratch_write_blob("stats.db", 1, 10000);
    expect_play_with_the_file_untouched("name another file");
}
