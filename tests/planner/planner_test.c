/* The planner and the simulator, through streamctl. Simulations are deterministic, so counts of
 * late uses are safe to assert. */
#include "base/memory.h"
#include "tests/planner/worlds.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define HEADER "time_ms,event,context,asset,latency,duration_ms\n"

static const char *db, *catalog;

static void learn(const char *rows)
{
    db = scratch_path("stats.db");
    catalog = scratch_write_text("catalog.csv", "asset,bytes,duration_ms\n"
                                                "shot.wav,88200,1000\n"
                                                "hit1.wav,88200,1000\n"
                                                "hit2.wav,88200,1000\n"
                                                "step.wav,88200,1000\n"
                                                "wind.wav,88200,1000\n"
                                                "ui/click.wav,88200,1000\n"
                                                "music.ogg,17640000,100000\n");
    outcome_t outcome = process_run(
        ARGS((STREAMCTL), "import", "--db", db, scratch_write_text("learned.csv", rows)));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
}

static void learn_a_level(void)
{
    learn(HEADER "0,enter,level,,,\n"
                 "5000,use,,hit1.wav,low,\n"
                 "6000,use,,shot.wav,low,\n7000,use,,shot.wav,low,\n8000,use,,shot.wav,low,\n"
                 "9000,use,,step.wav,med,\n9000,use,,wind.wav,high,\n"
                 "20000,leave,level,,,\n");
}

TestSuite(planner, .init = learn_a_level);

/* Such as "shot.wav:whole step.wav:cache". Up to two more arguments may follow the device. */
static const char *list_of(const char *budget, const char *device, const char *a, const char *b)
{
    json_t *list =
        process_run_json(ARGS((STREAMCTL), "list", "level", "--json", "--db", db, "--catalog",
                              catalog, "--budget", budget, "--device", device, a, b));
    const char *summary = "";
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        cr_assert_gt(json_string_length(json_object_get(entry, "reason")), 0);
        summary = scratch_keep(text_format("%s%s%s:%s", summary, i ? " " : "",
                                           json_string_value(json_object_get(entry, "asset")),
                                           json_string_value(json_object_get(entry, "form"))));
    }
    json_decref(list);
    return summary;
}

static json_t *simulate(const char *rows, const char *budget, const char *policy)
{
    return process_run_json(ARGS((STREAMCTL), "simulate", scratch_write_text("run.csv", rows),
                                 "--json", "--db", db, "--catalog", catalog, "--budget", budget,
                                 "--device", "hdd", "--policy", policy));
}

static double simulated(const char *rows, const char *budget, const char *policy, const char *key)
{
    json_t *result = simulate(rows, budget, policy);
    double value = json_number_at(result, key);
    json_decref(result);
    return value;
}

Test(planner, the_list_has_low_sounds_by_rate_then_siblings_and_leaves_high_ones_out)
{
    cr_expect_str_eq(list_of("4M", "ssd", NULL, NULL),
                     "shot.wav:whole hit1.wav:whole hit2.wav:whole step.wav:cache");
}

Test(planner, heads_are_kept_on_a_hard_disk_and_not_on_an_ssd)
{
    cr_expect_str_eq(list_of("128K", "hdd", NULL, NULL),
                     "shot.wav:whole hit1.wav:head hit2.wav:head step.wav:cache");
    cr_expect_not(strstr(list_of("128K", "ssd", NULL, NULL), "hit1.wav:head"));
}

Test(planner, rules_expect_unheard_sounds_and_beat_the_game)
{
    cr_expect(strstr(list_of("4M", "ssd", "--rule", "UI/*=low"), "ui/click.wav:whole"));
    cr_expect_not(strstr(list_of("4M", "ssd", "--rule", "shot.wav=never"), "shot.wav"));
    cr_expect_not(strstr(list_of("4M", "ssd", "--rule", "shot.wav=high"), "shot.wav"));
    const char *list = list_of("128K", "ssd", "--rule", "wind.wav=always");
    cr_expect_eq(strstr(list, "wind.wav:whole"), list, "%s", list);
}

Test(planner, lateness_is_judged_by_the_trace_and_the_device)
{
    const char *rows = HEADER "0,enter,level,,,\n"
                              "1000,use,,shot.wav,low,\n"
                              "2000,use,,ui/click.wav,low,\n" /* a 12 ms read cannot make 10 ms */
                              "3000,use,,ui/click.wav,low,\n"
                              "4000,use,,wind.wav,med,\n"
                              "5000,use,,absent.wav,high,\n";
    cr_expect_eq(simulated(rows, "4M", "learned", "late_slow"), 1);
    cr_expect_eq(simulated(rows, "4M", "learned", "late_missing"), 1);
    cr_expect_eq(simulated(rows, "4M", "lru", "late_slow"), 2);
    cr_expect_eq(simulated(rows, "4M", "list", "late_slow"), 1);
    cr_expect_eq(simulated(rows, "4M", "pin", "late_slow"), 0);
    cr_expect_eq(simulated(rows, "64K", "lru", "late_refused"), 4);
}

Test(planner, long_sounds_stream_under_every_policy_and_their_reads_are_charged)
{
    const char *rows =
        HEADER "0,enter,level,,,\n0,use,,music.ogg,high,150000\n151000,leave,level,,,\n";
    const char *policies[] = {"learned", "lru", "gdsf", "pin", "list"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        json_t *result = simulate(rows, "1M", policies[i]);
        cr_expect_eq(json_number_at(result, "late"), 0, "%s", policies[i]);
        cr_expect_geq(json_number_at(result, "long_bytes_read"), 1.5 * 17640000 - (1 << 20));
        cr_expect_leq(json_number_at(result, "peak_bytes"), 1 << 20);
        json_decref(result);
    }
}

Test(planner, a_device_that_cannot_keep_up_runs_dry)
{
    char *rows = text_copy(HEADER);
    for (int i = 0; i < 24; i++)
        rows = text_format("%s%d,use,,music.ogg,high,\n", (char *)scratch_keep(rows), 2000 * i);
    rows = text_format("%s60000,enter,end,,,\n", (char *)scratch_keep(rows));
    cr_expect_gt(simulated(scratch_keep(rows), "800K", "learned", "late_dry"), 0);
}

Test(planner, simulating_repeats_exactly_and_leaves_the_database_alone)
{
    size_t size_before, size_after;
    const char *before = scratch_keep(file_read(db, &size_before));
    const char *trace = STREAMD_SOURCE_DIR "/examples/openarena/oa_dm4-4.csv.gz";
    const char *const *command =
        ARGS((STREAMCTL), "simulate", trace, "--db", db, "--catalog", catalog);
    cr_expect_str_eq(process_run(command).out, process_run(command).out);
    const char *after = scratch_keep(file_read(db, &size_after));
    cr_expect(size_before == size_after && !memcmp(before, after, size_after));
}

Test(planner, a_database_that_does_not_exist_is_simulated_as_an_empty_one)
{
    const char *absent = scratch_path("absent.db");
    const char *trace =
        scratch_write_text("run.csv", HEADER "0,enter,level,,,\n1000,use,,shot.wav,low,\n");
    outcome_t outcome = process_run(
        ARGS((STREAMCTL), "simulate", trace, "--json", "--db", absent, "--catalog", catalog));
    cr_expect(outcome.status == 0 && strstr(outcome.out, "\"late\": 1,"), "%s", outcome.out);
    cr_expect(strstr(outcome.err, absent));
    cr_expect_neq(access(absent, F_OK), 0);
}

Test(planner, advice_is_a_budget_that_meets_the_target_and_needs_no_catalog)
{
    scratch_write_wav("assets/shot.wav", 1, 44100, 1, 44100);
    scratch_write_wav("assets/hit1.wav", 1, 44100, 1, 44100);
    const char *rows = HEADER "0,enter,level,,,\n1000,use,,shot.wav,low,\n1100,use,,hit1.wav,low,\n"
                              "3000,use,,shot.wav,low,\n5000,leave,level,,,\n";
    const char *trace = scratch_write_text("advised.csv", rows);
    json_t *advice = process_run_json(ARGS((STREAMCTL), "advise", trace, "--json", "--late", "0",
                                           "--db", db, "--assets", scratch_path("assets")));
    const char *budget = scratch_keep(text_format("%.0f", json_number_at(advice, "budget_bytes")));
    cr_expect_lt(json_number_at(advice, "budget_bytes"), 88200);
    cr_expect_gt(json_array_size(json_object_get(advice, "curve")), 5);
    cr_expect_eq(simulated(rows, budget, "learned", "late"), 0);
    json_decref(advice);

    trace = scratch_write_text("hopeless.csv", HEADER "0,use,,ui/click.wav,low,\n");
    outcome_t outcome =
        process_run(ARGS((STREAMCTL), "advise", trace, "--db", db, "--catalog", catalog));
    cr_expect(outcome.status == 1 && strstr(outcome.err, "no budget meets"));
}

Test(worlds, each_part_of_the_planner_at_least_halves_lateness_where_it_applies)
{
    for (world_t world = 0; world < WORLD_COUNT; world++) {
        world_score_t with = world_simulate(world, true), without = world_simulate(world, false);
        cr_expect(without.late > 10 && with.late <= without.late / 2, "%s: %g against %g",
                  world_name(world), with.late, without.late);
    }
}
