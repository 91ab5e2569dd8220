/* Advice is simulated before it is given, and never on statistics that learned from the trace. */
#include "tests/live/fixture.h"

#define SOUNDS 96
#define KIB 1024L

static const char *db, *catalog;

#define RUN(...) process_run(ARGS((STREAMCTL), __VA_ARGS__))
#define SCORE(...) run_json(ARGS((STREAMCTL), __VA_ARGS__, "--json", "--catalog", catalog))

/* Five low-latency sounds a second, of which a few are common and most are rare. */
static const char *write_run(uint64_t seed)
{
    const char *path = scratch_path("run-%d.csv", (int)seed);
    FILE *out = fopen(path, "w");
    fputs(TRACE_HEADER "0,enter,level,,,\n", out);
    for (int ms = 4000; ms < 34000; ms += 200) {
        int sound = (int)random_below(&seed, 1 + random_below(&seed, SOUNDS));
        fprintf(out, "%d,use,,fx/%c%c.wav,low,\n", ms, 'a' + sound / 16, 'a' + sound % 16);
    }
    fclose(out);
    return path;
}

static void set_up(void)
{
    db = scratch_path("learned.db");
    FILE *out = fopen(catalog = scratch_path("catalog.csv"), "w");
    fputs("asset,bytes,duration_ms\n", out);
    for (int i = 0; i < SOUNDS; i++)
        fprintf(out, "fx/%c%c.wav,48000,500\n", 'a' + i / 16, 'a' + i % 16);
    fclose(out);
    cr_assert_eq(RUN("import", "--db", db, write_run(1), write_run(2)).status, 0);
}

TestSuite(tune, .init = set_up);

static double late_with(const char *trace, const char *option, const char *value)
{
    return number_at(SCORE("simulate", trace, "--db", db, option, value), "late");
}

Test(tune, the_written_settings_give_the_result_and_help_a_run_that_it_never_saw)
{
    const char *a = write_run(3), *b = write_run(4), *unseen = write_run(5);
    const char *file = scratch_path("tuned.ini");
    const json_t *tuned = SCORE("tune", a, b, "--db", db, "--budget", "384K", "-o", file);
    cr_expect_eq(number_at(tuned, "budget_bytes"), 384 * KIB);
    cr_expect_lt(number_at(tuned, "late_after"), number_at(tuned, "late_before"));
    cr_expect(json_array_size(json_at(tuned, "rules")) && json_is_true(json_at(tuned, "checked")));
    cr_expect(json_is_false(json_at(tuned, "traces.0.checks")) &&
              json_is_true(json_at(tuned, "traces.1.checks")));
    cr_expect_eq(number_at(tuned, "late_before"),
                 late_with(a, "--budget", "384K") + late_with(b, "--budget", "384K"));
    cr_expect_eq(number_at(tuned, "late_after"),
                 late_with(a, "--config", file) + late_with(b, "--config", file));
    cr_expect_lt(late_with(unseen, "--config", file), late_with(unseen, "--budget", "384K"));
}

Test(tune, a_free_budget_is_lowered_as_far_as_the_target_allows)
{
    const char *trace = write_run(3), *file = scratch_path("tuned.ini");
    const json_t *tuned = SCORE("tune", trace, "--db", db, "--late", "2", "-o", file);
    cr_expect(json_is_true(json_at(tuned, "met")) && json_is_false(json_at(tuned, "checked")));
    cr_expect_leq(number_at(tuned, "late_after"), 3);
    cr_expect_eq(number_at(tuned, "late_after"), late_with(trace, "--config", file));
    const char *half = scratch_keep(text_format("%.0f", number_at(tuned, "budget_bytes") / 2));
    cr_expect_gt(
        number_at(SCORE("simulate", trace, "--db", db, "--config", file, "--budget", half), "late"),
        3);

    const json_t *exact = SCORE("tune", trace, "--db", db, "--late", "2", "--store", "exact");
    cr_expect_str_eq(text_at(exact, "store"), "exact");
    cr_expect_gt(number_at(exact, "budget_bytes"), number_at(tuned, "budget_bytes"));
}

Test(tune, settings_keep_the_file_that_they_started_from_and_its_exact_sounds)
{
    const char *trace = write_run(3);
    const char *file =
        scratch_write_text("game.ini", "# Ours\nbudget = 384K\n[rules]\nfx/a* = exact");
    const json_t *tuned =
        SCORE("tune", trace, "--db", db, "--config", file, "--budget", "384K", "-o", file);
    cr_expect_str_eq(text_at(tuned, "store"), "compact");
    cr_expect_eq(number_at(tuned, "late_after"), late_with(trace, "--config", file));
    cr_expect(strstr(scratch_keep(file_read(file, NULL)), "# Ours"));
    outcome_t refused = RUN("tune", trace, "--db", db, "--catalog", catalog, "-o", trace);
    cr_expect(refused.status == 1 && strstr(refused.err, "not an .ini file"), "%s", refused.err);
}

Test(tune, applying_undoes_rules_that_crowd_out_the_rest)
{
    const char *trace = write_run(3);
    double unruled = late_with(trace, "--budget", "1M");
    RUN("set", "--db", db, "fx/[e-f]*", "--resident", "always");
    const json_t *tuned = SCORE("tune", trace, "--db", db, "--budget", "1M", "--apply");
    cr_expect_gt(number_at(tuned, "late_before"), unruled);
    cr_expect_leq(number_at(tuned, "late_after"), unruled);
    cr_expect_eq(number_at(tuned, "late_after"), late_with(trace, "--budget", "1M"));
}

Test(tune, it_says_why_when_nothing_helps)
{
    const char *sudden = scratch_write_text("sudden.csv", TRACE_HEADER "0,use,,fx/aa.wav,low,\n");
    const char *out = RUN("tune", sudden, "--db", db, "--catalog", catalog).out;
    cr_expect(strstr(out, "Nothing helps") &&
                  strstr(out, "1 use is late even with a budget of 64.0 MiB"),
              "%s", out);

    const char *lost = scratch_write_text("lost.csv", TRACE_HEADER "900,use,,gone.wav,low,\n");
    const json_t *tuned = SCORE("tune", lost, "--db", db);
    cr_expect(strstr(text_at(tuned, "reason"), "missing files"));
    cr_expect(json_is_false(json_at(tuned, "met")) && !json_array_size(json_at(tuned, "changes")));
}

Test(tune, a_learned_trace_scores_as_if_it_had_never_been_imported)
{
    const char *trace = write_run(3);
    const json_t *advised = SCORE("advise", trace, "--db", db, "--late", "20");
    double fair = late_with(trace, "--budget", "4M");
    RUN("import", "--db", db, trace);

    const json_t *again = SCORE("advise", trace, "--db", db, "--late", "20");
    cr_expect(json_equal(json_at(advised, "curve"), json_at(again, "curve")));
    cr_expect(number_at(advised, "left_out") == 0 && number_at(again, "left_out") == 1);
    cr_expect_eq(number_at(SCORE("tune", trace, "--db", db, "--budget", "4M"), "late_before"),
                 fair);
    const json_t *simulated = SCORE("simulate", trace, "--db", db, "--budget", "4M");
    cr_expect(number_at(simulated, "late") == fair && number_at(simulated, "left_out") == 1);
    cr_expect(strstr(RUN("simulate", trace, "--db", db, "--catalog", catalog).out, "left out"));

    const char *profile = scratch_path("shipped.db");
    RUN("ship", "--db", db, "-o", profile);
    for (int i = 0; i < 2; i++) {
        outcome_t refused = RUN(i ? "advise" : "simulate", trace, "--db", db, "--catalog", catalog,
                                "--profile", profile);
        cr_expect(refused.status == 1 && strstr(refused.err, "cannot be left out"), "%s",
                  refused.err);
    }
    cr_expect_eq(
        RUN("simulate", trace, "--db", profile, "--catalog", catalog, "--policy", "lru").status, 0);
}

Test(tune, a_replayed_trace_and_its_recording_are_both_known_to_be_learned)
{
    scratch_write_wav("assets/shot.wav", 1, KIB, 1, RATE);
    const char *trace = scratch_write_text("t.csv", TRACE_HEADER "0,enter,level,,,\n"
                                                                 "300,use,,shot.wav,low,\n");
    const char *folder = scratch_path("traces");
    daemon_t daemon = daemon_start(ARGS("--record", folder));
    ctl_text(&daemon, ARGS("replay", trace));
    daemon_stop(&daemon);
    const json_t *tuned = run_json(ARGS((STREAMCTL), "tune", trace, folder, "--db", daemon.db,
                                        "--device", "disc", "--late", "100", "--json"));
    cr_expect(json_is_true(json_at(tuned, "traces.0.left_out")) &&
              json_is_true(json_at(tuned, "traces.1.left_out")));
    cr_expect_eq(number_at(tuned, "late_before"), 2);
    cr_expect(json_is_false(json_at(tuned, "checked")), "a run cannot check itself");
}

Test(tune, set_and_the_daemon_name_what_does_not_fit)
{
    scratch_write_blob("assets/small", 1, 16 * KIB);
    scratch_write_blob("assets/large", 2, 250 * KIB);
    daemon_t daemon = daemon_start(ARGS("--budget", "256K"));
    cr_expect_str_empty(daemon_ctl(&daemon, ARGS("set", "small", "--resident", "always")).err);
    const char *err = daemon_ctl(&daemon, ARGS("set", "*", "--resident", "always")).err;
    cr_expect(strstr(err, "does not fit: large (250.0 KiB)."), "%s", err);
    WAIT_UNTIL(strstr(daemon_log(&daemon), "does not fit: large (250.0 KiB)."));

    cr_expect_str_empty(daemon_ctl(&daemon, ARGS("set", "*", "--clear")).err);
    err = daemon_ctl(&daemon, ARGS("set", "--budget", "16K")).err;
    cr_expect(strstr(err, "does not fit: small"), "%s", err);
    WAIT_UNTIL(strstr(daemon_log(&daemon), "does not fit: small"));
    daemon_stop(&daemon);
}

Test(tune, a_use_that_is_late_only_outside_the_simulation_points_to_the_cache)
{
    scratch_write_wav("assets/boom.wav", 1, 4096, 1, 22050);
    /* The daemon expects a hard disk, which is quicker than this, so it blames the device. */
    const char *sudden =
        scratch_write_text("sudden.csv", TRACE_HEADER "0,enter,hall,,,\n0,use,,boom.wav,50,\n");
    const char *calm =
        scratch_write_text("calm.csv", TRACE_HEADER
                           "0,enter,hall,,,\n2000,use,,boom.wav,low,\n4000,use,,boom.wav,low,\n");
    const char *own = scratch_path("own.db");
    daemon_t daemon = daemon_start(ARGS("--db", own, "--device", "disc"));
    ctl_text(&daemon, ARGS("replay", sudden));
    daemon_stop(&daemon);
    const char *out =
        RUN("late", calm, "--db", own, "--assets", scratch_path("assets"), "--budget", "1M").out;
    cr_expect(strstr(out, "run 'streamctl cache' first") && strstr(out, "0 of 2 uses"), "%s", out);
}

Test(tune, playing_again_is_not_advised_for_a_sound_with_no_file)
{
    const char *file = scratch_write_wav("assets/boom.wav", 1, 4096, 1, 22050);
    const char *trace =
        scratch_write_text("sudden.csv", TRACE_HEADER "0,enter,hall,,,\n0,use,,boom.wav,low,\n");
    daemon_t daemon = daemon_start(ARGS("--device", "disc"));
    ctl_text(&daemon, ARGS("replay", trace));
    daemon_stop(&daemon);
    cr_assert(!remove(file));
    const char *out =
        RUN("late", trace, "--db", daemon.db, "--assets", scratch_path("assets"), "--budget", "1M")
            .out;
    cr_expect(strstr(out, "never seen  put the file under a root"), "%s", out);
}

/* `late` needs a live run with a late use, whatever the traces that it then simulates. */
static void expect_pasting_to_help(const char *trace, const char *unseen, const char *budget)
{
    daemon_t daemon = daemon_start(ARGS("--db", db));
    const char *lost = scratch_write_text("lost.csv", TRACE_HEADER "0,use,,gone.wav,low,\n");
    ctl_text(&daemon, ARGS("replay", lost));
    daemon_stop(&daemon);
    double before = late_with(trace, "--budget", budget);
    double unseen_before = late_with(unseen, "--budget", budget);

    const char *out = RUN("late", trace, "--db", db, "--catalog", catalog, "--budget", budget).out;
    cr_expect(strstr(out, "Not checked on another run"), "%s", out);
    for (const char *line = out; (line = strstr(line, "streamctl set ")); line++) {
        const char *script =
            scratch_keep(text_format("PATH=$1; %.*s", (int)strcspn(line, "\n"), line));
        cr_assert_eq(process_run(ARGS("sh", "-c", script, "sh", STREAMD_BIN_DIR)).status, 0);
        double after = late_with(trace, "--budget", budget);
        cr_expect_lt(after, before);
        cr_expect(strstr(out, scratch_keep(text_format("%.0f -> %.0f ", before, after))), "%s",
                  out);
        before = after;
    }
    cr_expect_lt(late_with(unseen, "--budget", budget), unseen_before);
}

Test(tune, each_pasted_fix_has_the_effect_that_was_shown)
{
    expect_pasting_to_help(write_run(3), write_run(4), "384K");
}

Test(tune, pasting_the_fixes_for_the_zones_game_does_no_harm)
{
    if (!(catalog = test_data_path("traces/zones/catalog.csv")))
        cr_skip("STREAMD_TEST_DATA is not set");
    db = scratch_path("zones.db");
    RUN("import", "--db", db, test_data_path("traces/zones/walk-1.csv.gz"),
        test_data_path("traces/zones/walk-2.csv.gz"));
    expect_pasting_to_help(test_data_path("traces/zones/walk-3.csv.gz"),
                           test_data_path("traces/zones/walk-4.csv.gz"), "4M");
}
