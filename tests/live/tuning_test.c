/* The designer's guide from end to end: what was late, why, and whether the advice helps. */
#include "tests/live/fixture.h"

#include <signal.h>

#define KIB 1024L

static const json_t *late_entry(const daemon_t *daemon, const char *asset)
{
    const json_t *list = ctl_json(daemon, ARGS("late"));
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!strcmp(text_at(json_array_get(list, i), "asset"), asset))
            return json_array_get(list, i);
    return NULL;
}

static void paste_into_shell(const daemon_t *daemon, const char *command)
{
    const char *script =
        scratch_keep(text_format("PATH=$1; STREAMD_SOCKET=$2; export STREAMD_SOCKET; %s", command));
    outcome_t outcome =
        process_run(ARGS("sh", "-c", script, "sh", STREAMD_BIN_DIR, daemon->socket));
    cr_assert(!outcome.status && !*outcome.err, "%s: %s", command, outcome.err);
}

static daemon_t start_tight(void)
{
    return daemon_start(
        ARGS("--budget", "128K", "--device", "disc", "--record", scratch_path("traces")));
}

static bool report_offers(const daemon_t *daemon, const char *words)
{
    const char *path = scratch_path("report.html");
    ctl_text(daemon, ARGS("report", "-o", path));
    return strstr(scratch_keep(file_read(path, NULL)), words);
}

Test(tuning, the_worst_late_sound_is_found_fixed_and_gone)
{
    static const char horn[] = "sound/it's a horn.wav";
    scratch_write_wav("assets/sound/it's a horn.wav", 1, 10 * KIB, 1, RATE);
    scratch_write_wav("assets/sound/bell.wav", 2, KIB, 1, RATE);
    const char *trace =
        scratch_write_text("t.csv", TRACE_HEADER "0,expect,other,,,9000\n"
                                                 "1500,enter,level,,,\n"
                                                 "1500,use,,sound/bell.wav,low,\n"
                                                 "1500,use,,sound/it's a horn.wav,low,\n"
                                                 "1500,use,,sound/it's a horn.wav,low,\n"
                                                 "1600,leave,level,,,\n");
    daemon_t daemon = start_tight();
    ctl_text(&daemon, ARGS("replay", trace));
    const json_t *worst = json_at(ctl_json(&daemon, ARGS("top")), "run.worst.0");
    cr_expect_str_eq(text_at(worst, "asset"), horn);
    cr_expect_str_eq(text_at(worst, "cause"), "never seen");
    WAIT_UNTIL(strstr(daemon_log(&daemon), "recorded "));
    const json_t *entry = late_entry(&daemon, horn);
    cr_expect_str_eq(text_at(entry, "cause"), text_at(worst, "cause"));
    cr_expect(report_offers(&daemon, " --db /"));
    daemon_stop(&daemon);

    /* The recordings and their settings are found without the daemon too. */
    const json_t *later = run_json(ARGS((STREAMCTL), "late", "--db", daemon.db, "--json"));
    cr_expect(json_equal(json_at(later, "0.effect"), json_at(entry, "effect")));
    cr_expect_eq(number_at(entry, "effect.asset_late_after"), 0);

    /* With nothing learned, only the fix can help. */
    daemon =
        daemon_start(ARGS("--budget", "128K", "--device", "disc", "--db", scratch_path("new.db")));
    paste_into_shell(&daemon, text_at(entry, "fix"));
    const json_t *replayed = ctl_json(&daemon, ARGS("replay", trace));
    cr_expect(number_at(replayed, "late") <= 1 && number_at(replayed, "daemon_late") <= 1);
    cr_expect(!late_entry(&daemon, horn));
    daemon_stop(&daemon);
}

Test(tuning, a_sound_that_just_found_no_room_is_made_resident_with_no_game_running)
{
    scratch_write_wav("assets/horn.wav", 1, 10 * KIB, 1, RATE);
    scratch_write_blob("assets/wall", 2, 128 * KIB);
    daemon_t daemon = start_tight();
    streamd_client *client = daemon_client(&daemon, NULL);
    use_once(client, "horn.wav", STREAMD_LATENCY_LOW);
    hold_ready(client, "wall", 0);
    streamd_close(client);
    ctl_text(&daemon, ARGS("set", "horn.wav", "--resident", "always"));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == 20 * KIB);
    daemon_stop(&daemon);
}

Test(tuning, reading_ahead_to_the_end_of_a_head_is_not_late)
{
    scratch_write_wav("assets/music.wav", 1, 60 * RATE, 1, RATE);
    daemon_t daemon = daemon_start(ARGS("--budget", "1M", "--device", "disc", "--rule", "*=low"));
    streamd_client *client = daemon_client(&daemon, NULL);
    WAIT_UNTIL(daemon_number(&daemon, "loads") > 0);

    kill(daemon.process, SIGSTOP);
    streamd_handle cursor;
    size_t frames;
    streamd_use use = {.asset = client_asset(client, "music.wav", 0)};
    cr_assert_eq(streamd_open_cursor(client, &use, NULL, 0, &cursor), STREAMD_OK);
    streamd_cursor_available(client, cursor, 60 * RATE, &frames);
    cr_assert_eq(streamd_cursor_read(client, cursor, NULL, frames, NULL), STREAMD_OK);
    kill(daemon.process, SIGCONT);

    cr_assert_eq(client_await(client, cursor), STREAMD_OK);
    cr_expect_eq(daemon_number(&daemon, "late"), 0);
    streamd_close(client);
    daemon_stop(&daemon);
}

static void expect_cause(const daemon_t *daemon, const char *asset, const char *cause,
                         const char *fix)
{
    const json_t *entry = late_entry(daemon, asset);
    cr_assert(entry, "%s was not late", asset);
    cr_expect_str_eq(text_at(entry, "cause"), cause, "%s: %s", asset, text_at(entry, "cause"));
    cr_expect(strstr(text_at(entry, "fix"), fix), "%s", text_at(entry, "fix"));
}

Test(tuning, each_cause_is_told_from_the_others)
{
    scratch_write_blob("assets/new", 1, 4 * KIB);
    scratch_write_blob("assets/old", 2, 40 * KIB);
    scratch_write_blob("assets/wall", 3, 100 * KIB);
    scratch_write_blob("assets/extra", 4, 40 * KIB);
    daemon_t daemon = daemon_start(
        ARGS("--budget", "128K", "--device", "disc", "--high-ms", "60000", "--rule", "old=never"));
    streamd_client *client = daemon_client(&daemon, NULL);
    use_once(client, "old", 0);
    streamd_handle wall = hold_ready(client, "wall", 0);
    use_once(client, "new", STREAMD_LATENCY_LOW);
    use_once(client, "absent", 0);
    cr_expect_eq(use_once(client, "extra", STREAMD_LATENCY_MED), STREAMD_ERROR_NO_ROOM);
    streamd_release(client, wall);
    use_once(client, "old", STREAMD_LATENCY_LOW);

    /* Each could be read within its second, but not all of them. */
    streamd_handle last;
    for (unsigned i = 0; i < 12; i++) {
        const char *name = scratch_keep(text_format("assets/burst/%c", 'a' + i));
        scratch_write_blob(name, i, KIB);
        streamd_use use = {.asset = client_asset(client, name + strlen("assets/"), 0),
                           .latency_ms = 900 + i};
        streamd_acquire(client, &use, &last);
    }
    client_await(client, last);
    streamd_close(client);

    expect_cause(&daemon, "new", "never seen", "play again");
    expect_cause(&daemon, "old", "evicted", "--record");
    expect_cause(&daemon, "extra", "no room", "raise the budget");
    expect_cause(&daemon, "absent", "missing file", "put the file under a root");
    expect_cause(&daemon, "burst/l", "device busy", "--record");
    daemon_stop(&daemon);
}
