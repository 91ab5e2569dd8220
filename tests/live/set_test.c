/* streamctl set, and the other commands that change a running daemon. */
#include "tests/live/fixture.h"

#define KIB 1024L

static size_t rule_count(const daemon_t *daemon)
{
    return json_array_size(json_at(ctl_json(daemon, ARGS("set")), "rules"));
}

Test(set, an_override_acts_at_once_is_kept_and_can_be_cleared)
{
    scratch_write_blob("assets/ui/a", 1, 20 * KIB);
    scratch_write_blob("assets/ui/deep/b", 2, 12 * KIB);
    scratch_write_blob("assets/other", 3, 64 * KIB);
    daemon_t daemon = daemon_start(NULL);
    const json_t *result = ctl_json(&daemon, ARGS("set", "UI\\*", "--resident", "Always"));
    cr_expect_eq(number_at(result, "matches"), 2);
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 32 * KIB);
    daemon_stop(&daemon);

    daemon = daemon_start(NULL);
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 32 * KIB);
    cr_expect(strstr(ctl_text(&daemon, ARGS("set")), "ui/*  -        always"));
    ctl_text(&daemon, ARGS("set", "ui/deep/*", "--resident", "auto"));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 20 * KIB);
    ctl_text(&daemon, ARGS("set", "ui/*", "--clear"));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 0);
    cr_expect_eq(rule_count(&daemon), 1);
    daemon_stop(&daemon);
}

Test(set, a_latency_beats_the_games_and_the_settings)
{
    scratch_write_blob("assets/a", 1, KIB);
    daemon_t daemon =
        daemon_start(ARGS("--device", "disc", "--high-ms", "60000", "--rule", "a=low,never"));
    ctl_text(&daemon, ARGS("set", "a", "--latency", "high"));
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_assert_eq(use_once(client, "a", STREAMD_LATENCY_LOW), STREAMD_OK);
    cr_expect(daemon_number(&daemon, "misses") == 1 && daemon_number(&daemon, "late") == 0);
    cr_expect(strstr(daemon_ctl(&daemon, ARGS("set", "a", "--clear")).err, "which stays"));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(set, a_store_is_a_word_of_rules_and_overrides)
{
    scratch_write_wav("assets/a.wav", 1, 100, 1, 8000);
    daemon_t daemon = daemon_start(ARGS("--rule", "*.wav=low,Compact"));
    const json_t *result = ctl_json(&daemon, ARGS("set", "a.wav", "--store", "exact"));
    cr_expect_str_eq(text_at(result, "rules.0.store"), "compact");
    cr_expect_str_eq(text_at(result, "rules.1.store"), "exact");
    ctl_text(&daemon, ARGS("set", "a.wav", "--clear"));
    cr_expect_eq(rule_count(&daemon), 1);
    daemon_stop(&daemon);
    cr_expect(strstr(process_run(ARGS(STREAMD, "--rule=a=compact,exact")).err, "contradicts"));
}

Test(set, a_database_is_changed_with_or_without_its_daemon)
{
    scratch_write_blob("assets/a", 1, 8 * KIB);
    const char *db = scratch_path("stats.db");
    const daemon_t absent = {.socket = scratch_path("daemon.sock")};
    outcome_t outcome = daemon_ctl(&absent, ARGS("set", "--db", db, "b", "--latency", "med"));
    cr_expect(!outcome.status && strstr(outcome.err, "matches no asset"), "%s", outcome.err);

    daemon_t daemon = daemon_start(NULL);
    cr_expect_str_eq(text_at(ctl_json(&daemon, ARGS("set")), "rules.0.latency"), "med");
    ctl_text(&daemon, ARGS("set", "--db", db, "a", "--resident", "always"));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 8 * KIB);
    daemon_stop(&daemon);
    cr_expect_str_eq(text_at(ctl_json(&absent, ARGS("set", "--db", db)), "rules.1.glob"), "a");
}

Test(set, the_budget_goes_down_and_up_within_the_heap)
{
    daemon_t daemon = daemon_start(ARGS("--budget", "1M"));
    streamd_client *client = daemon_client(&daemon, NULL);
    scratch_write_blob("assets/large", 1, 600 * KIB);
    cr_assert_eq(use_once(client, "large", 0), STREAMD_OK);
    cr_expect_eq(number_at(ctl_json(&daemon, ARGS("set", "--budget", "256K")), "budget_bytes"),
                 256 * KIB);
    WAIT_UNTIL(daemon_number(&daemon, "used_bytes") == 0);
    cr_expect_eq(use_once(client, "large", 0), STREAMD_ERROR_TOO_LARGE);

    outcome_t refused = daemon_ctl(&daemon, ARGS("set", "--budget", "2M"));
    cr_expect(refused.status == 1 && strstr(refused.err, "1.0 MiB"), "%s", refused.err);
    cr_expect_eq(daemon_number(&daemon, "budget_bytes"), 256 * KIB);
    ctl_text(&daemon, ARGS("set", "--budget", "1M"));
    cr_expect_eq(use_once(client, "large", 0), STREAMD_OK);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(set, mistakes_are_named_and_change_nothing)
{
    scratch_write_blob("assets/sound/boom.wav", 1, KIB);
    daemon_t daemon = daemon_start(NULL);
    const struct {
        const char *const *arguments;
        int status;
        const char *message;
    } cases[] = {{ARGS("set", "a"), 2, "give --latency or --resident"},
                 {ARGS("set", "a", "--clear", "--latency", "low"), 2, "or else --clear"},
                 {ARGS("set", "--latency", "low"), 2, "name an asset"},
                 {ARGS("set", "a", "b", "--latency", "low"), 2, "did not expect 'b'"},
                 {ARGS("set", "", "--latency", "low"), 2, "1 to 1023 bytes"},
                 {ARGS("set", "a", "--resident", "yes"), 2, "always, never or auto"},
                 {ARGS("set", "--budget", "lots"), 2, "not a size"},
                 {ARGS("set", "--budget", "1M", "--db", daemon.db), 2, "running daemon"},
                 {ARGS("set", "a", "--clear"), 1, "no rule for exactly 'a'"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        outcome_t outcome = daemon_ctl(&daemon, cases[i].arguments);
        cr_expect(outcome.status == cases[i].status && strstr(outcome.err, cases[i].message), "%s",
                  outcome.err);
    }
    cr_expect_eq(rule_count(&daemon), 0);

    outcome_t outcome = daemon_ctl(&daemon, ARGS("set", "boom.wav", "--latency", "low"));
    cr_expect(!outcome.status && strstr(outcome.err, "matches no file") &&
                  strstr(outcome.err, "such as 'sound/boom.wav'"),
              "%s", outcome.err);
    cr_expect_str_empty(daemon_ctl(&daemon, ARGS("set", "*.wav@*", "--latency", "med")).err);
    cr_expect_str_empty(daemon_ctl(&daemon, ARGS("set", "*.wav@0+64", "--latency", "med")).err);
    cr_expect(
        strstr(daemon_ctl(&daemon, ARGS("set", "*.ogg@*", "--latency", "med")).err, "no file"));
    ctl_text(&daemon, ARGS("set", "\033[2j", "--latency", "low"));
    cr_expect(strstr(ctl_text(&daemon, ARGS("set")), "\\x1b[2j"));
    daemon_stop(&daemon);
}

static const char *trace_of(const char *asset)
{
    return scratch_write_text(
        asset, scratch_keep(text_format(
                   TRACE_HEADER "0,enter,level,,,\n9,use,,%s,low,\n900,leave,level,,,\n", asset)));
}

static bool list_has(const daemon_t *daemon, double bytes)
{
    const json_t *total = json_at(ctl_json(daemon, ARGS("top")), "contexts.0.total_bytes");
    return json_number_value(total) == bytes;
}

Test(set, import_merge_and_forget_reach_a_context_that_is_entered)
{
    scratch_write_blob("assets/imported", 1, 8 * KIB);
    scratch_write_blob("assets/merged", 2, 16 * KIB);
    scratch_write_blob("assets/ruled", 3, 32 * KIB);
    const char *other = scratch_path("other.db");
    const daemon_t absent = {.socket = scratch_path("absent.sock")};
    ctl_text(&absent, ARGS("import", "--db", other, trace_of("merged")));
    ctl_text(&absent, ARGS("set", "--db", other, "ruled", "--resident", "always"));
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");

    ctl_text(&daemon, ARGS("import", trace_of("imported")));
    WAIT_UNTIL(daemon_number(&daemon, "used_bytes") == 8 * KIB);
    ctl_text(&daemon, ARGS("merge", other));
    WAIT_UNTIL(daemon_number(&daemon, "used_bytes") == 56 * KIB && list_has(&daemon, 24 * KIB));
    ctl_text(&daemon, ARGS("forget", "--asset", "imported"));
    WAIT_UNTIL(list_has(&daemon, 16 * KIB));
    streamd_close(client);
    daemon_stop(&daemon);
}
