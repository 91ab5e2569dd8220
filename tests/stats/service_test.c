#include "base/memory.h"
#include "daemon/stats/service.h"
#include "schema/names.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define RUN_UNTIL(condition) WAIT_UNTIL((uv_run(&loop, UV_RUN_NOWAIT), (condition)))

static uv_loop_t loop;
static stats_service_t *service;
static const char *path;
static int log_count;
static char first_log[2048];

typedef struct answer {
    bool came;
    bool ok;
    profile_t *profile;
    size_t rules;
} answer_t;

static void on_log(void *user, const char *line)
{
    (void)user;
    if (!log_count++)
        snprintf(first_log, sizeof first_log, "%s", line);
}

static void on_done(void *answer, const failure_t *failure)
{
    *(answer_t *)answer = (answer_t){.came = true, .ok = !failure};
}

static void on_profile(void *answer, profile_t *profile)
{
    *(answer_t *)answer = (answer_t){.came = true, .profile = profile};
}

static void on_rules(void *answer, const rule_list_t *rules, const failure_t *failure)
{
    *(answer_t *)answer = (answer_t){.came = true, .ok = !failure, .rules = rules->count};
}

static answer_t await(answer_t *answer)
{
    RUN_UNTIL(answer->came);
    answer->came = false;
    return *answer;
}

static void start(const char *database, const char *profile)
{
    failure_t failure;
    cr_assert_eq(uv_loop_init(&loop), 0);
    const stats_options_t options = {database, profile, {.write = on_log}, .lock_wait_ms = 20};
    service = stats_service_start(&loop, &options, &failure);
    cr_assert(service);
}

static bool stop(void)
{
    answer_t answer = {0};
    stats_service_stop(service, on_done, &answer);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_assert(answer.came && uv_loop_close(&loop) == 0);
    return answer.ok;
}

static bool save(void)
{
    answer_t answer = {0};
    stats_service_sync(service, on_done, &answer);
    return await(&answer).ok;
}

static void count(const char *script)
{
    play(stats_service_tally(service), script);
}

static bool knows(const char *context, const char *asset)
{
    answer_t answer = {0};
    stats_service_profile(service, context ? name_id(context) : 0, on_profile, &answer);
    bool found = asset_in(await(&answer).profile, asset);
    profile_free(answer.profile);
    return found;
}

static void learn_earlier(void)
{
    path = scratch_path("stats.db");
    store_t *store = open_store("stats.db");
    add_run(store, 1, "+a old @10");
    store_close(store);
}

static void expect_one_message(const char *part)
{
    cr_expect_eq(log_count, 1);
    cr_expect(strstr(first_log, part), "%s", first_log);
}

TestSuite(service, .init = learn_earlier);

Test(service, saves_by_itself_and_then_sleeps)
{
    start(path, NULL);
    count("+a x*5 -a");
    RUN_UNTIL(uses_in_file(path, "a") == 6);
    cr_expect(knows("a", "x") && knows(NULL, "old"));
    cr_expect_eq(uv_backend_timeout(&loop), -1, "no timer is running");
    cr_expect(stop() && !log_count);
}

Test(service, a_stop_saves_everything_and_answers_every_request)
{
    start(path, NULL);
    answer_t answers[3] = {0};
    for (int run = 0; run < 20; run++) {
        count("+a x -a");
        stats_service_end_run(service);
    }
    stats_service_profile(service, 0, on_profile, &answers[0]);
    stats_service_profile(service, name_id("a"), on_profile, &answers[1]);
    stats_service_sync(service, on_done, &answers[2]);
    count("+a y");
    cr_expect(stop());
    cr_expect(answers[0].profile && answers[1].profile && answers[2].ok);
    profile_free(answers[0].profile);
    profile_free(answers[1].profile);
    cr_expect(access(scratch_path("stats.db-wal"), F_OK) != 0);
    cr_expect_eq(uses_in_file(path, "a"), 22);
}

Test(service, old_runs_are_rolled_up_as_play_goes_on)
{
    start(path, NULL);
    for (int run = 0; run < 80; run++) {
        count("+a x -a");
        stats_service_end_run(service);
        cr_assert(save());
    }
    stop();
    cr_expect_str_eq(run_sql(path, "SELECT count(*) || ' ' || sum(runs) FROM parts"), "65 81");
}

Test(service, keeps_overrides_and_forgets)
{
    answer_t answer = {0};
    start(path, NULL);
    stats_service_set_override(service, &(rule_t){"x", 0, .residency = RESIDENCY_ALWAYS}, on_rules,
                               &answer);
    cr_expect(await(&answer).ok && answer.rules == 1);
    count("+a x y");
    cr_assert(save());
    failure_t failure;
    bool found;
    store_t *store = store_open(&(store_options_t){.path = path, .writable = true}, NULL, &failure);
    cr_assert(store && runs_forget(store, FORGET_ASSET, name_id("x"), &found, &failure) && found);
    store_close(store);
    cr_expect(!knows("a", "x") && knows("a", "y"));
    count("x");
    cr_expect(save() && knows("a", "x"));
    stop();

    start(path, NULL);
    stats_service_load_overrides(service, on_rules, &answer);
    cr_expect_eq(await(&answer).rules, 1);
    stats_service_clear_override(service, "X", on_rules, &answer);
    cr_expect(await(&answer).ok && answer.rules == 0);
    stop();
}

Test(service, learns_in_memory_while_locked_and_saves_that_by_itself)
{
    start(path, NULL);
    count("+a x");
    cr_assert(save());
    sqlite3 *other;
    sqlite3_open(path, &other);
    cr_assert_eq(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    count("x*2 y -a");
    cr_expect(!save() && !save() && stats_service_trouble(service));
    answer_t answer = {0};
    stats_service_set_override(service, &(rule_t){"x", 0, .residency = RESIDENCY_ALWAYS}, on_rules,
                               &answer);
    cr_expect(!await(&answer).ok && answer.rules == 1);
    cr_expect(knows("a", "old") && knows("a", "y"));
    expect_one_message("locked by another program");

    sqlite3_close(other);
    RUN_UNTIL(!stats_service_trouble(service));
    cr_expect_eq(uses_in_file(path, "a"), 5);
    cr_expect_str_eq(run_sql(path, "SELECT count(*) || (SELECT glob FROM overrides) FROM runs"),
                     "2x");
    cr_expect(stop());
}

Test(service, outlasts_a_disk_with_no_room)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max});
    start(path, NULL);
    count("+a x -a");
    bool carried_on = !save() && knows("a", "old") && knows("a", "x");
    setrlimit(RLIMIT_FSIZE, &limit);
    cr_expect(carried_on);
    expect_one_message("full");
    cr_expect(stop());
    cr_expect_eq(uses_in_file(path, "a"), 2);
}

Test(service, reads_a_protected_file_and_never_writes_it)
{
    chmod(path, 0444);
    uint64_t before = fingerprint(path);
    start(path, NULL);
    count("+a x -a");
    cr_expect(!save() && knows("a", "old") && knows("a", "x"));
    cr_expect_not(stop());
    expect_one_message("read-only");
    cr_expect_eq(fingerprint(path), before);
}

Test(service, stops_writing_to_a_damaged_file_and_starts_afresh_once_it_is_gone)
{
    long page =
        strtol(run_sql(path, "SELECT rootpage FROM sqlite_schema WHERE name = 'links'"), NULL, 10);
    FILE *file = fopen(path, "r+b");
    fseek(file, (page - 1) * strtol(run_sql(path, "PRAGMA page_size"), NULL, 10), SEEK_SET);
    fputs("not a page", file);
    fclose(file);
    uint64_t before = fingerprint(path);

    start(path, NULL);
    cr_expect_not(knows("a", "old"));
    count("+a x -a");
    cr_expect(!save() && knows("a", "x"));
    expect_one_message("damaged");
    cr_expect_eq(fingerprint(path), before);

    cr_assert_eq(rename(path, scratch_path("kept.db")), 0);
    cr_expect(stop());
    cr_expect_eq(uses_in_file(path, "a"), 1);
}

Test(service, starts_afresh_when_its_file_is_deleted)
{
    start(path, NULL);
    count("+a x");
    cr_assert(save() && !unlink(path));
    count("y*7");
    cr_expect(save() && !knows("a", "old") && knows("a", "y"));
    cr_expect(stop());
    cr_expect_eq(uses_in_file(path, "a"), 7);
}

/* A database of another size and other pages, with 40 uses in context p. */
static const char *pooled_file(void)
{
    store_t *store = open_store("pooled.db");
    for (uint64_t run = 100; run < 120; run++)
        add_run(store, run, scratch_keep(text_format("+p %0900d %0901d @10", (int)run, (int)run)));
    store_close(store);
    return scratch_path("pooled.db");
}

static void replace_with_pooled(const char *program)
{
    cr_assert_eq(process_run(ARGS(program, pooled_file(), path)).status, 0);
}

static void expect_pooled_and(uint64_t later_uses)
{
    cr_expect_str_eq(run_sql(path, "PRAGMA integrity_check"), "ok");
    cr_expect_eq(uses_in_file(path, "p"), 40);
    cr_expect_eq(uses_in_file(path, "a"), later_uses);
}

static void check_swap_in_mid_run(const char *program, bool plays_on)
{
    start(path, NULL);
    count("+a x -a");
    cr_assert(save());
    replace_with_pooled(program);
    if (plays_on) {
        count("+a y*7 -a");
        cr_expect(save() && knows("a", "y") && !knows("a", "old"));
        expect_one_message("replaced");
    }
    cr_expect(stop());
    expect_pooled_and(plays_on ? 7 : 0);
    cr_assert_eq(unlink(path), 0);
    unlink(scratch_path("pooled.db"));
    log_count = 0;
}

Test(service, goes_on_in_a_database_that_is_moved_or_copied_over_its_own)
{
    for (int i = 0; i < 4; i++)
        check_swap_in_mid_run(i & 1 ? "/bin/cp" : "/bin/mv", i & 2);
}

Test(service, a_reader_that_is_open_during_a_copy_does_no_harm)
{
    start(path, NULL);
    count("+a x -a");
    cr_assert(save());
    store_t *reader = store_open(&(store_options_t){.path = path}, NULL, &(failure_t){""});
    replace_with_pooled("/bin/cp");
    count("+a y*7 -a");
    cr_expect(save() && stop());
    store_close(reader);
    expect_pooled_and(7);
}

Test(service, between_runs_the_file_stands_alone)
{
    start(path, NULL);
    count("+a x -a");
    stats_service_end_run(service);
    cr_assert(save());
    cr_expect(access(scratch_path("stats.db-wal"), F_OK) != 0);
    replace_with_pooled("/bin/cp");
    expect_pooled_and(0);
    count("+a y*7 -a");
    cr_expect(stop());
    expect_pooled_and(7);
}

Test(service, a_file_that_is_moved_away_keeps_all_that_was_saved)
{
    start(path, NULL);
    count("+a x*2 -a");
    cr_assert(save() && !rename(path, scratch_path("kept.db")));
    count("+a y*7 -a");
    cr_expect(stop());
    cr_expect_eq(uses_in_file(scratch_path("kept.db"), "a"), 3);
    cr_expect_eq(uses_in_file(path, "a"), 7);
}

Test(service, a_touch_or_another_program_s_checkpoint_is_no_replacement)
{
    start(path, NULL);
    for (int i = 0; i < 6; i++) {
        count("+a x -a");
        cr_assert(save());
        if (i % 2)
            run_sql(path, i % 3 ? "PRAGMA wal_checkpoint" : "PRAGMA wal_checkpoint(TRUNCATE)");
        cr_assert_eq(utimes(path, (struct timeval[2]){{i, 0}, {i, 0}}), 0);
    }
    cr_expect(stop() && !log_count);
    cr_expect_eq(uses_in_file(path, "a"), 7);
}

Test(service, takes_up_a_good_file_that_replaces_a_damaged_one)
{
    scratch_write_blob("stats.db", 1, 9000);
    start(path, NULL);
    count("+a y*7 -a");
    cr_expect_not(save());
    replace_with_pooled("/bin/mv");
    cr_expect(save() && stop());
    expect_pooled_and(7);
}

Test(service, works_from_a_shipped_profile_with_no_database)
{
    chmod(path, 0444);
    start(NULL, path);
    count("+a x -a");
    save();
    cr_expect(knows("a", "old") && knows("a", "x") && knows(NULL, "old"));
    cr_expect(stop() && !log_count);
}

Test(service, goes_on_without_a_shipped_profile_that_is_missing)
{
    start(path, scratch_path("absent.db"));
    cr_expect(knows("a", "old") && knows(NULL, "old"));
    expect_one_message("absent.db");
    stop();
}
