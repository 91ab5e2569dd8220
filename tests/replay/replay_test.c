/* streamctl replay against the real daemon. What must be on time has a latency of a minute, and
 * what must be late has far less than one read of the modelled device takes. */
#include "tests/support/check.h"
#include "tests/support/daemon.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>

#define HEADER "time_ms,event,context,asset,latency,duration_ms,kind\n"

static json_t *replay(const daemon_t *daemon, const char *rows, const char *option)
{
    const char *trace = scratch_write_text("trace.csv", rows);
    return daemon_ctl_json(daemon, ARGS("replay", trace, option));
}

static void expect_late(const json_t *score, const char *reason, double count)
{
    cr_assert_eq(json_number_at(score, "late"), count, "%s", json_dumps(score, 0));
    cr_assert_eq(json_number_at(score, reason), count, "%s", json_dumps(score, 0));
}

Test(replay, reads_everything_and_teaches_the_daemon)
{
    scratch_write_wav("assets/a.wav", 1, 4000, 1, 48000);
    scratch_write_wav("assets/b.wav", 2, 4000, 2, 48000);
    scratch_write_blob("assets/known", 3, 30000);
    scratch_write_blob("assets/unknown", 4, 50000);
    daemon_t daemon = daemon_start(ARGS("--budget", "4M"));
    json_t *score = replay(&daemon,
                           HEADER "0,enter,level,,,,\n"
                                  "10,use,,a.wav,60000,,\n"
                                  "10,use,,b.wav,60000,300,\n"
                                  "20,use,,known,60000,100,blob\n"
                                  "20,use,,unknown,60000,100,\n"
                                  "30,use,,A.WAV,60000,,\n"
                                  "400,leave,level,,,,\n",
                           NULL);
    cr_assert_eq(json_number_at(score, "uses"), 5);
    expect_late(score, "late_slow", 0);
    cr_assert_eq(json_number_at(score, "bytes_read"), 8000 + 16000 + 30000 + 50000);
    cr_assert_geq(json_number_at(score, "peak_bytes"), json_number_at(score, "bytes_read"));
    cr_assert_eq(json_number_at(score, "budget_bytes"), 4 << 20);
    cr_assert_gt(json_number_at(score, "client_bytes"), 0);
    json_decref(score);

    json_t *contexts = daemon_ctl_json(&daemon, ARGS("contexts"));
    cr_assert_eq(json_number_at(json_array_get(contexts, 0), "uses"), 5);
    json_decref(contexts);

    score = replay(&daemon, HEADER "0,use,,a.wav,low,,\n", NULL);
    expect_late(score, "late_low", 0);
    cr_assert_eq(json_number_at(score, "bytes_read"), 0);
    json_decref(score);
    daemon_stop(&daemon);
}

Test(replay, a_slow_start_is_late_once_and_speed_leaves_latencies_alone)
{
    scratch_write_wav("assets/a.wav", 1, 400, 1, 48000);
    scratch_write_wav("assets/b.wav", 2, 400, 1, 48000);
    daemon_t daemon = daemon_start(ARGS("--device", "disc"));
    json_t *score =
        replay(&daemon, HEADER "0,use,,a.wav,low,,\n0,use,,b.wav,60000,,\n", "--speed=1000");
    expect_late(score, "late_slow", 1);
    cr_assert_eq(json_number_at(score, "late_low"), 1);
    json_decref(score);
    daemon_stop(&daemon);
}

Test(replay, a_sound_that_outruns_the_device_is_dry_once)
{
    scratch_write_wav("assets/long.wav", 1, 1000000, 2, 48000);
    daemon_t daemon = daemon_start(ARGS("--device", "disc", "--budget", "16M"));
    json_t *score = replay(&daemon, HEADER "0,use,,long.wav,60000,,\n", "--speed=1000");
    expect_late(score, "late_dry", 1);
    cr_assert_geq(json_number_at(score, "long_bytes_read"), 4000000);
    json_decref(score);
    daemon_stop(&daemon);
}

Test(replay, a_use_without_room_is_refused)
{
    scratch_write_blob("assets/huge", 1, 2 << 20);
    daemon_t daemon = daemon_start(ARGS("--budget", "1M"));
    json_t *score = replay(&daemon, HEADER "0,use,,huge,60000,,\n", NULL);
    expect_late(score, "late_refused", 1);
    json_decref(score);
    daemon_stop(&daemon);
}

Test(replay, missing_files_are_late_and_named_once)
{
    daemon_t daemon = daemon_start(NULL);
    json_t *score =
        replay(&daemon, HEADER "0,use,,gone.wav,60000,,\n5,use,,gone.wav,60000,,\n", NULL);
    expect_late(score, "late_missing", 2);
    json_t *missing = json_object_get(score, "missing");
    cr_assert_eq(json_array_size(missing), 1);
    cr_assert_str_eq(json_string_value(json_array_get(missing, 0)), "gone.wav");
    json_decref(score);

    outcome_t table = daemon_ctl(&daemon, ARGS("replay", scratch_path("trace.csv")));
    cr_assert(table.status == 0 && strstr(table.out, "2 (100.000%)") &&
              strstr(table.out, "gone.wav"));
    daemon_stop(&daemon);
}

Test(replay, seconds_count_from_the_first_event_and_cut_what_still_plays)
{
    scratch_write_wav("assets/a.wav", 1, 4000, 1, 48000);
    daemon_t daemon = daemon_start(NULL);
    json_t *score = replay(&daemon,
                           HEADER "9000000,use,,a.wav,60000,9000000,\n"
                                  "9000050,use,,a.wav,60000,,\n"
                                  "9000200,use,,a.wav,60000,,\n",
                           "--seconds=0.1");
    cr_assert_eq(json_number_at(score, "uses"), 2);
    json_decref(score);
    daemon_stop(&daemon);
}

static pid_t start_replay(const daemon_t *daemon, const char *rows)
{
    const char *trace = scratch_write_text("trace.csv", rows);
    pid_t process =
        process_start(ARGS((STREAMCTL), "replay", "--socket", daemon->socket, "--json", trace),
                      scratch_path("out"), scratch_path("err"));
    WAIT_UNTIL(daemon_number(daemon, "bytes_read") > 0);
    return process;
}

Test(replay, its_own_stall_is_reported_as_lag_and_not_blamed_on_the_daemon)
{
    scratch_write_wav("assets/a.wav", 1, 4000, 1, 48000);
    daemon_t daemon = daemon_start(NULL);
    pid_t process =
        start_replay(&daemon, HEADER "0,use,,a.wav,60000,1200,\n1000,use,,a.wav,low,,\n");
    kill(process, SIGSTOP);
    clock_sleep_until_us(clock_now_us() + 1200000);
    kill(process, SIGCONT);
    cr_assert_eq(process_wait(process), 0);
    json_t *score = json_load_file(scratch_path("out"), 0, NULL);
    expect_late(score, "late_dry", 0);
    cr_assert_geq(json_number_at(score, "max_lag_ms"), 200);
    json_decref(score);
    daemon_stop(&daemon);
}

Test(replay, fails_if_the_daemon_goes_away)
{
    scratch_write_wav("assets/a.wav", 1, 4000, 1, 48000);
    daemon_t daemon = daemon_start(NULL);
    pid_t process = start_replay(&daemon, HEADER "0,use,,a.wav,60000,9000000,\n");
    daemon_stop(&daemon);
    cr_assert_eq(process_wait(process), 1);
    cr_assert(strstr(scratch_keep(file_read(scratch_path("err"), NULL)), "went away"));
}

Test(replay, says_what_is_wrong_with_its_arguments)
{
    const char *trace = scratch_write_text("trace.csv", HEADER "0,use,,a.wav,low,,\n");
    const char *socket = scratch_path("nobody");
    const char *bad[] = {"--speed=0", "--speed=fast", "--speed=nan", "--seconds=-1", "--seconds="};
    for (size_t i = 0; i < 5; i++) {
        outcome_t outcome =
            process_run(ARGS((STREAMCTL), "replay", "--socket", socket, trace, bad[i]));
        cr_assert(outcome.status == 2 && strstr(outcome.err, "needs a number"), "%s", bad[i]);
    }
    outcome_t outcome = process_run(ARGS((STREAMCTL), "replay", "--socket", socket, trace));
    cr_assert(outcome.status == 1 && strstr(outcome.err, "daemon"));
    outcome = process_run(ARGS((STREAMCTL), "replay", "--socket", socket, scratch_path("no.csv")));
    cr_assert(outcome.status == 1 && strstr(outcome.err, "no.csv"));
}
