#include "base/memory.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/queries.h"
#include "schema/names.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static failure_t failure;

static const char *learned_file(const char *name)
{
    store_t *store = open_store(name);
    add_run(store, 1, "+a x*3 @10");
    store_close(store);
    return scratch_path("%s", name);
}

static void expect_left_alone(const char *path, store_trouble_t expected, const char *message)
{
    uint64_t before = fingerprint(path);
    store_trouble_t trouble;
    cr_assert_null(
        store_open(&(store_options_t){.path = path, .writable = true}, &trouble, &failure));
    cr_expect_eq(trouble, expected);
    cr_expect(strstr(failure.text, path) && strstr(failure.text, message), "%s", failure.text);
    cr_expect_eq(fingerprint(path), before);
}

Test(store, a_file_that_is_not_ours_to_write_is_left_alone)
{
    expect_left_alone(scratch_write_text("one byte", "x"), STORE_UNUSABLE,
                      "not a streamd database");
    expect_left_alone(scratch_write_blob("noise", 1, 9000), STORE_UNUSABLE,
                      "not a streamd database");
    run_sql(scratch_path("foreign"), "CREATE TABLE saves (slot)");
    expect_left_alone(scratch_path("foreign"), STORE_UNUSABLE, "another program's");
    run_sql(learned_file("newer"), "PRAGMA user_version = 99");
    expect_left_alone(scratch_path("newer"), STORE_UNUSABLE, "newer streamd");
    cr_assert_eq(truncate(learned_file("cut"), 6000), 0);
    expect_left_alone(scratch_path("cut"), STORE_UNUSABLE, "damaged");
    cr_assert_eq(chmod(learned_file("protected"), 0444), 0);
    expect_left_alone(scratch_path("protected"), STORE_READ_ONLY, "read-only");
}

Test(store, reading_changes_and_leaves_nothing)
{
    const char *path = learned_file("odd földer?#%41/a.db");
    uint64_t before = fingerprint(path);
    for (int protected = 0; protected < 2; protected ++) {
        cr_expect_eq(uses_in_file(path, "a"), 3);
        cr_expect_eq(fingerprint(path), before);
        cr_expect(access(scratch_keep(text_format("%s-wal", path)), F_OK) != 0);
        chmod(path, 0444);
    }
    cr_expect_null(store_open(&(store_options_t){.path = scratch_path("absent")}, NULL, &failure));
    cr_expect(access(scratch_path("absent"), F_OK) != 0);
}

Test(store, values_and_names_from_a_tampered_file_are_harmless)
{
    store_t *store = open_store("a.db");
    add_run(store, 1, "+a x y @10");
    run_sql(scratch_path("a.db"), "UPDATE assets SET name = '../y' WHERE name = 'y';"
                                  "UPDATE assets SET kind = 77, bytes = -1;"
                                  "UPDATE usages SET latency = 9, aged_uses = 9e999, min_x = 9e999;"
                                  "UPDATE stays SET aged_s = -1");
    profile_t *profile = profile_of((sources_t){.local = store}, "a");
    cr_assert_eq(profile->asset_count, 1);
    const profile_asset_t *asset = profile->assets;
    cr_expect(asset->kind == STREAMD_KIND_BLOB && asset->latency.level == STREAMD_LATENCY_HIGH);
    cr_expect(asset->rate > 0 && asset->rate < 1e30 && !asset->has_box && !asset->bytes);
    profile_free(profile);
    store_close(store);
}

static const char *rules_of(sources_t sources)
{
    rule_list_t list = {0};
    cr_assert(overrides_read(&sources, &list, &failure));
    const char *text = "";
    for (size_t i = 0; i < list.count; i++)
        text = scratch_keep(text_format("%s%s=%d%d ", text, list.rules[i].glob,
                                        list.rules[i].latency, list.rules[i].residency));
    rule_list_clear(&list);
    return text;
}

Test(store, overrides_keep_their_order_field_by_field)
{
    store_t *shipped = open_store("shipped.db");
    cr_assert(overrides_set(
        shipped, &(rule_t){"A\\*", STREAMD_LATENCY_LOW, .residency = RESIDENCY_ALWAYS}, &failure));
    cr_assert(
        overrides_set(shipped, &(rule_t){"b", STREAMD_LATENCY_MED, .residency = 0}, &failure));
    cr_expect_str_eq(rules_of((sources_t){.local = shipped}), "a/*=12 b=20 ");
    cr_assert(overrides_set(shipped, &(rule_t){"a/*", 0, .residency = RESIDENCY_NEVER}, &failure));
    cr_expect_str_eq(rules_of((sources_t){.local = shipped}), "a/*=10 b=20 a/*=03 ");

    store_t *local = open_store("local.db");
    cr_assert(overrides_clear(local, "a/*", &failure));
    cr_assert(overrides_set(local, &(rule_t){"c", STREAMD_LATENCY_HIGH, .residency = 0}, &failure));
    cr_expect_str_eq(rules_of((sources_t){.local = local, .shipped = shipped}), "b=20 c=30 ");
    cr_expect_not(
        overrides_set(local, &(rule_t){"", STREAMD_LATENCY_HIGH, .residency = 0}, &failure));
    store_close(local);
    store_close(shipped);
}

static void write_until_killed(int ready, uint64_t run)
{
    store_t *store = open_store("a.db");
    for (;;) {
        add_run(store, run, "+a x y @1 -a +b x*2");
        CHECK(write(ready, "", 1) == 1);
    }
}

Test(store, a_killed_writer_loses_no_commit_and_leaves_no_half)
{
    const char *path = scratch_path("a.db");
    uint64_t seed = 9;
    uint64_t confirmed = 0;
    for (uint64_t run = 1; run <= 15; run++) {
        int ends[2];
        cr_assert_eq(pipe(ends), 0);
        pid_t writer = fork();
        if (!writer) {
            close(ends[0]);
            write_until_killed(ends[1], run);
        }
        close(ends[1]);
        char byte;
        for (uint64_t left = random_below(&seed, 40) + 1; left; left--)
            confirmed += (uint64_t)read(ends[0], &byte, 1);
        clock_sleep_until_us(clock_now_us() + (int64_t)random_below(&seed, 300));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        close(ends[0]);
        cr_expect_geq(uses_in_file(path, "a"), 2 * confirmed);
        cr_expect_eq(uses_in_file(path, "a"), uses_in_file(path, "b"));
    }
    cr_expect_str_eq(run_sql(path, "PRAGMA integrity_check"), "ok");
    cr_expect_str_empty(run_sql(path, "PRAGMA foreign_key_check"));
}

static void expect_version_1_contents(store_t *store)
{
    context_detail_t cave = {0};
    cr_assert(query_context(store, name_id("cave"), &cave, &failure));
    cr_assert(cave.asset_count == 2 && cave.successor_count == 1);
    cr_expect(cave.stay.runs == 3 && cave.stay.visits == 3 && cave.stay.played_s == 180);
    cr_expect(!strcmp(cave.successors[0].name, "lake") &&
              cave.successors[0].transition.visits == 2);
    const asset_total_t *drip = &cave.assets[0];
    cr_expect_str_eq(drip->asset.name, "sound/drip.wav");
    cr_expect(drip->asset.kind == STREAMD_KIND_SOUND && drip->asset.bytes == 4410 &&
              drip->asset.byte_rate == 44100);
    cr_expect(drip->usage.uses == 60 && drip->usage.latency.ms == 10);
    cr_expect_float_eq(usage_first_use_s(&drip->usage), 2, 1e-9);
    cr_expect_arr_eq(drip->usage.late, ((uint64_t[]){1, 2, 3, 4, 5}), sizeof drip->usage.late);
    cr_expect_arr_eq(&drip->usage.box, (&(streamd_box){{-1, 2, 3}, {4, 5, 6.5F}}),
                     sizeof(streamd_box));
    context_detail_clear(&cave);

    run_list_t runs = {0};
    cr_assert(query_runs(store, &runs, &failure) && runs.count == 4);
    const run_state_t states[] = {RUN_ROLLED_UP, RUN_ROLLED_UP, RUN_KEPT, RUN_FORGOTTEN};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        cr_expect(runs.runs[i].id == i + 1 && runs.runs[i].state == states[i]);
    run_list_clear(&runs);
    cr_expect_str_eq(rules_of((sources_t){.local = store}), "sound/*=12 ");
}

Test(store, a_database_of_version_1_opens_whole)
{
    const char *path = copy_of_version_1();
    for (int writable = 0; writable < 2; writable++) {
        store_t *store =
            store_open(&(store_options_t){.path = path, .writable = writable}, NULL, &failure);
        cr_assert(store, "%s", failure.text);
        expect_version_1_contents(store);
        if (writable)
            add_run(store, 5, "+lake x");
        store_close(store);
    }
}
