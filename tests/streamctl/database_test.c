#include "base/memory.h"
#include "tests/stats/fixture.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

#define HEADER "time_ms,event,context,asset,latency,x,y,z\n"
#define ON(db, ...) ARGS(program, "--db", (db), __VA_ARGS__)

static const char program[] = STREAMCTL;
static const char *db;
static const char *trace;

static const char *succeed(const char *const *arguments)
{
    outcome_t outcome = process_run(arguments);
    cr_assert(outcome.status == 0, "%s", outcome.err);
    return outcome.out;
}

static void expect_failure(const char *const *arguments, const char *message)
{
    outcome_t outcome = process_run(arguments);
    cr_expect_eq(outcome.status, 1);
    cr_expect(strstr(outcome.err, message), "%s", outcome.err);
}

static const char *text_at(const json_t *array, size_t index, const char *key)
{
    const char *text = json_string_value(json_object_get(json_array_get(array, index), key));
    cr_assert(text, "%s", key);
    return text;
}

static void import_one(void)
{
    db = scratch_path("stats.db");
    trace = scratch_write_text("match.csv", HEADER "0,enter,world\n"
                                                   "0,enter,cave\n"
                                                   "2000,use,,drip.wav,med,1.1,2,3\n"
                                                   "3000,use,cave,Drip.wav,low,4,-5,6\n"
                                                   "4000,use,cave,=1+1\n"
                                                   "5000,use,cave,\"<script>'\"\"\033[2J\"\n"
                                                   "60000,leave,cave\n"
                                                   "60000,enter,lake\n"
                                                   "90000,leave,lake\n");
    cr_assert(strstr(succeed(ON(db, "import", trace)), "added 1 run with 4 uses"));
}

TestSuite(database, .init = import_one);

Test(database, the_store_of_a_rule_travels_by_merge_ship_and_csv)
{
    const char *old = copy_of_version_1();
    const char *before = succeed(ON(old, "export", "--rules"));
    succeed(ON(old, "set", "=voice/*", "--store", "Compact", "--latency", "med"));
    succeed(ON(old, "set", "ui/a,b.wav", "--store", "exact", "--channels", "mono"));
    const char *csv = succeed(ON(old, "export", "--rules"));
    cr_expect_str_eq(csv, scratch_keep(text_format("%s%s", before,
                                                   "\"'=voice/*\",med,,compact,\n"
                                                   "\"ui/a,b.wav\",,,exact,mono\n")));
    cr_expect(strstr(succeed(ON(old, "set")), "compact"));

    const char *copies[] = {scratch_path("merged"), scratch_path("shipped"), scratch_path("read")};
    succeed(ON(copies[0], "merge", old));
    succeed(ON(old, "ship", "-o", copies[1]));
    succeed(ON(copies[2], "import", scratch_write_text("rules.csv", csv)));
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        cr_expect_str_eq(succeed(ON(copies[i], "export", "--rules")), csv);

    succeed(ON(old, "set", "=voice/*", "--clear"));
    succeed(ON(copies[0], "merge", old));
    cr_expect_not(strstr(succeed(ON(copies[0], "set")), "compact"));
    expect_failure(
        ON(db, "import", scratch_write_text("bad.csv", "Glob;Store\r\na;exact\r\nb;lossy")),
        "is not compact or exact");
    cr_expect(strstr(succeed(ON(db, "set")), "No rules"));
}

Test(database, contexts_and_stats_show_what_was_imported)
{
    json_t *contexts = process_run_json(ARGS(program, "contexts", "--json", "--db", db));
    cr_assert_eq(json_array_size(contexts), 3);
    cr_expect_str_eq(text_at(contexts, 0, "context"), "cave");
    cr_expect_eq(json_number_at(json_array_get(contexts, 0), "runs"), 1);
    cr_expect_eq(json_number_at(json_array_get(contexts, 0), "uses"), 4);
    json_decref(contexts);

    json_t *stats = process_run_json(ON(db, "--json", "stats", "CAVE"));
    cr_expect_str_eq(text_at(stats, 0, "asset"), "drip.wav");
    cr_expect_str_eq(text_at(stats, 0, "latency"), "low");
    const char *box = scratch_keep(
        json_dumps(json_object_get(json_array_get(stats, 0), "box"), JSON_REAL_PRECISION(12)));
    cr_expect_str_eq(box, "[1.1, -5.0, 3.0, 4.0, 2.0, 6.0]");
    cr_expect_str_eq(text_at(stats, 1, "asset"), "<script>'\"\033[2J");
    cr_expect(json_is_null(json_object_get(json_array_get(stats, 1), "box")));
    json_decref(stats);

    const char *table = succeed(ON(db, "stats", "cave"));
    cr_expect(!strchr(table, '\033') && strstr(table, "\\x1b[2J") &&
              strstr(table, "followed by lake"));
    expect_failure(ON(db, "stats", "cve"), "did you mean 'cave'?");
}

Test(database, stats_takes_the_sizes_of_what_was_only_imported_from_files_or_a_catalog)
{
    cr_expect(strstr(succeed(ON(db, "stats", "cave")), "give --assets or --catalog"));
    scratch_write_wav("assets/drip.wav", 1, 1000, 1, 22050);
    json_t *stats =
        process_run_json(ON(db, "stats", "cave", "--json", "--assets", scratch_path("assets")));
    cr_expect_eq(json_number_at(json_array_get(stats, 0), "bytes"), 2000);
    cr_expect_eq(json_number_at(json_array_get(stats, 1), "bytes"), 0);
    json_decref(stats);
    const char *catalog =
        scratch_write_text("catalog.csv", "asset,bytes,duration_ms\ndrip.wav,4096,90\n");
    cr_expect(strstr(succeed(ON(db, "stats", "cave", "--catalog", catalog)), "4.0 KiB"));
    expect_failure(ON(db, "stats", "cave", "--catalog", scratch_path("absent.csv")), "absent.csv");
}

Test(database, a_repeated_or_failed_import_changes_nothing)
{
    uint64_t before = fingerprint(db);
    const char *good = scratch_write_text("good.csv", HEADER "0,use,,a\n");
    const char *bad = scratch_write_text("bad.csv", HEADER "0,use,,a\n1,use,,a,soon\n");
    cr_expect(strstr(succeed(ON(db, "import", trace)), "already imported"));
    expect_failure(ON(db, "import", good, bad), "bad.csv:3: latency 'soon'");
    cr_expect_eq(fingerprint(db), before);

    const char *absent = scratch_path("absent.db");
    expect_failure(ON(absent, "import", bad), "bad.csv:3");
    expect_failure(ON(absent, "merge", db, good), "not a streamd database");
    expect_failure(ON(absent, "contexts"), "there is no database");
    expect_failure(ON(absent, "forget", "--asset", "a"), "there is no database");
    cr_expect(access(absent, F_OK) != 0);
}

Test(database, each_game_has_a_default_database)
{
    setenv("XDG_DATA_HOME", scratch_path("data"), 1);
    setenv("XDG_RUNTIME_DIR", scratch_path("run"), 1);
    unsetenv("STREAMD_SOCKET");
    succeed(ARGS(program, "import", trace, "--game", "arena"));
    cr_expect_eq(uses_in_file(scratch_path("data/streamd/arena/stats.db"), "cave"), 4);
    cr_expect_str_eq(succeed(ARGS(program, "contexts", "--json")), "[]\n");
}

Test(database, an_export_reads_back_whole_and_holds_no_formula)
{
    succeed(ON(db, "merge", copy_of_version_1()));
    const char *csv = succeed(ON(db, "export"));
    cr_expect(strstr(csv, "\"'=1+1\"") && !strstr(csv, "\"=1+1"));
    const char *file = scratch_write_text("export.csv", csv);
    const char *copy = scratch_path("copy.db");
    succeed(ON(copy, "import", file));
    cr_expect_str_eq(succeed(ON(copy, "export")), csv);
    cr_expect_str_eq(succeed(ON(copy, "stats", "cave")), succeed(ON(db, "stats", "cave")));
    cr_expect(strstr(succeed(ON(db, "import", file)), "nothing changed"));
    succeed(ON(copy, "merge", db));
    cr_expect_str_eq(succeed(ON(copy, "export")), csv);
}

Test(database, statistics_summed_up_elsewhere_are_read_in_once)
{
    const char *sums =
        scratch_write_text("sums.csv", "Context;Asset;Uses;Latency;Context played s\r\n"
                                       "dunes;wind.ogg;50;high;200,5\r\n"
                                       "dunes;shot.wav;401;low;200,5\r\n");
    const char *sorted =
        scratch_write_text("sorted.csv", "context,asset,uses,latency,context_played_s\n"
                                         "dunes,shot.wav,401,low,200.5\n"
                                         "dunes,wind.ogg,50,,200.5\n");
    succeed(ON(db, "import", sums));
    cr_expect(strstr(succeed(ON(db, "import", sorted)), "nothing changed"));
    store_t *store = open_store("stats.db");
    profile_t *profile = profile_of((sources_t){.local = store}, "dunes");
    cr_expect(profile->assets[0].rate == 2 &&
              profile->assets[0].latency.level == STREAMD_LATENCY_LOW);
    profile_free(profile);
    store_close(store);

    expect_failure(
        ON(db, "import", scratch_write_text("twice.csv", "context,asset,uses\na,x,1\na,X,2\n")),
        "twice.csv:3: an earlier row has the same");
    expect_failure(ON(db, "import",
                      scratch_write_text("mixed.csv",
                                         "context,asset,uses,context_visits\na,x,1,1\na,y,2,3\n")),
                   "mixed.csv:3: an earlier row gives");
}

Test(database, a_merge_that_fails_half_way_changes_nothing)
{
    const char *good = scratch_path("good.db");
    const char *bad = scratch_path("bad.db");
    succeed(ON(good, "import", scratch_write_text("a.csv", HEADER "0,use,cave,a\n")));
    succeed(ON(bad, "import", scratch_write_text("b.csv", HEADER "0,use,cave,b\n")));
    run_sql(bad, "DROP TABLE links");
    expect_failure(ON(db, "merge", good, bad), "bad.db is damaged");
    cr_expect_eq(uses_in_file(db, "cave"), 4);
    cr_expect(
        strstr(succeed(ON(db, "merge", good, good, db)), "1 run added, 0 updated, 2 already"));
}

Test(database, an_asset_a_context_and_a_run_can_be_forgotten)
{
    succeed(ON(db, "forget", "--asset", "DRIP.wav"));
    cr_expect_eq(uses_in_file(db, "cave"), 2);
    expect_failure(ON(db, "forget", "--asset", "drip.wav"), "no asset 'drip.wav'");
    succeed(ON(db, "forget", "--context", "lake"));
    cr_expect_null(strstr(succeed(ON(db, "export")), "lake"));

    json_t *runs = process_run_json(ON(db, "runs", "--json"));
    cr_expect_str_eq(text_at(runs, 0, "source"), "match.csv");
    succeed(ON(db, "forget", "--run", text_at(runs, 0, "run")));
    json_decref(runs);
    cr_expect(strstr(succeed(ON(db, "runs")), "forgotten"));
    cr_expect(strstr(succeed(ON(db, "import", trace)), "and then forgotten"));
    cr_expect_eq(uses_in_file(db, "cave"), 0);
}

Test(database, ship_replaces_only_an_earlier_profile)
{
    const char *profile = scratch_path("profile.db");
    succeed(ON(db, "ship", "-o", profile));
    succeed(ON(db, "ship", "-o", profile));
    cr_expect_eq(uses_in_file(profile, "cave"), 4);
    cr_expect_null(strstr(succeed(ON(profile, "runs")), "match.csv"));
    expect_failure(ON(profile, "ship", "-o", db), "not an earlier profile");
    expect_failure(ON(db, "ship", "-o", trace), "not an earlier profile");
    expect_failure(ON(db, "ship", "-o", scratch_keep(text_format("%s/under", trace))),
                   "cannot write");
}

static void record_late(const char *asset, uint32_t count, late_cause_t cause)
{
    tally_t *tally = tally_create(NULL, NULL);
    play(tally, "+world +cave");
    tally_use_t use = use_of(asset, 10, 0);
    tally_use(tally, &use);
    use.count = count;
    tally_late(tally, &use, cause);
    batch_t run = tally_take(tally, 0);
    failure_t failure;
    store_t *store = open_store("stats.db");
    cr_assert(runs_add(store, &run, &failure));
    store_close(store);
    batch_clear(&run);
    tally_destroy(tally);
}

Test(database, late_shows_the_latest_live_run_with_causes_and_no_untried_fix)
{
    record_late("gone.wav", 2, LATE_MISSING_FILE);
    record_late("it's loud.wav", 3, LATE_EVICTED);
    succeed(ON(db, "import", scratch_write_text("a.csv", HEADER "0,use,cave,a\n")));
    const char *table = succeed(ON(db, "late"));
    cr_expect(strstr(table, "3 of 10 uses were late") && !strstr(table, "gone.wav"), "%s", table);
    cr_expect(strstr(table, "--record") && !strstr(table, "streamctl set"), "%s", table);

    json_t *late = process_run_json(ON(db, "late", "--all", "--json"));
    cr_assert_eq(json_array_size(late), 2);
    cr_expect_str_eq(text_at(late, 0, "cause"), "evicted");
    cr_expect_str_eq(text_at(late, 1, "cause"), "missing file");
    json_decref(late);
}

Test(database, the_recorded_matches_are_counted_in_full)
{
    const char *match = test_data_path("traces/openarena/aggressor-1.csv.gz");
    if (!match)
        cr_skip("STREAMD_TEST_DATA is not set");
    succeed(ON(db, "import", match));
    const char *rows = succeed(ARGS("zgrep", "-c", ",use,", match));
    cr_expect_eq(uses_in_file(db, "aggressor"), strtoull(rows, NULL, 10));
}
