/* The daemon as a process: its socket, its signals, and the game that it runs. */
#include "base/memory.h"
#include "tests/client/reading.h"
#include "tests/support/socket.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* With no settings at all, in a home of its own. */
static outcome_t run_at_home(const char *script)
{
    setenv("HOME", scratch_path("home/"), 1);
    setenv("XDG_RUNTIME_DIR", scratch_path("run/"), 1);
    setenv("PATH", STREAMD_BIN_DIR ":/usr/bin:/bin", 1);
    const char *others[] = {"XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "STREAMD_SOCKET"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        unsetenv(others[i]);
    cr_assert(!chdir(scratch_path("assets/")));
    return process_run(ARGS("sh", "-c", script));
}

Test(process, starts_with_no_set_up_and_exits_with_the_status_of_its_game)
{
    scratch_write_text("assets/hello.txt", "hello");
    outcome_t outcome = run_at_home("streamd -- sh -c 'streamctl get hello.txt; exit 7'");
    cr_expect_eq(outcome.status, 7, "%s", outcome.err);
    cr_expect_str_eq(outcome.out, "hello");
    cr_expect_neq(access(scratch_path("run/streamd/default.sock"), F_OK), 0);
    cr_expect_eq(run_at_home("streamd -- sh -c 'kill -KILL $$'").status, 128 + SIGKILL);

    outcome = run_at_home("streamd -- ./no-such-game");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "no-such-game"));
}

Test(process, games_are_kept_apart)
{
    outcome_t outcome = run_at_home("streamd --game a --budget 1M -- env -u STREAMD_SOCKET "
                                    "streamd --game b -- env -u STREAMD_SOCKET "
                                    "streamctl status --game a --json");
    cr_expect(strstr(outcome.out, "\"budget_bytes\": 1048576"), "%s", outcome.err);
    cr_expect(strstr(outcome.out, "/.local/share/streamd/a/stats.db"));
}

Test(process, flags_override_the_settings_file)
{
    scratch_write_text("home/.config/streamd/default.ini",
                       "budget = 2M\ndevice = ssd\nStore = Compact\n");
    outcome_t outcome = run_at_home("streamd --budget 3M -- streamctl status --json");
    cr_expect(strstr(outcome.out, "\"budget_bytes\": 3145728"), "%s", outcome.err);
    cr_expect(strstr(outcome.out, "\"store\": \"compact\""));
    cr_expect(strstr(outcome.out, "\"device\": \"ssd\""));
    cr_expect_eq(
        run_at_home("streamd --config " STREAMD_SOURCE_DIR "/config/streamd.ini -- true").status,
        0);
}

Test(process, a_read_only_daemon_says_how_to_get_statistics_and_that_works)
{
    scratch_write_text("home/.config/streamd/default.ini", "read-only = on\n");
    outcome_t outcome = run_at_home("streamd -- streamctl contexts");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "--read-only off and --db FILE"), "%s",
              outcome.err);
    outcome = run_at_home("streamd --read-only off --db ../own.db -- streamctl contexts");
    cr_expect_eq(outcome.status, 0, "%s", outcome.err);
}

Test(process, a_switch_with_no_value_is_on)
{
    outcome_t outcome = run_at_home("streamd --read-only --watch off -- streamctl contexts");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "being read-only"), "%s", outcome.err);
    outcome = run_at_home("streamd --watch=off --read-only -- streamctl contexts");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "being read-only"), "%s", outcome.err);
    cr_expect_eq(run_at_home("streamd --read-only perhaps -- true").status, 2);
}

Test(process, bad_usage_is_status_2_and_other_failures_1)
{
    outcome_t outcome = run_at_home("streamd --budget lots");
    cr_expect(outcome.status == 2 && strstr(outcome.err, "'lots' is not a size"));
    cr_expect_eq(run_at_home("streamd game").status, 2);
    outcome = run_at_home("streamd --assets nowhere");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "nowhere"));
    outcome = run_at_home("streamd --socket $(printf %0200d 0)");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "shorter --socket"));
}

Test(process, a_stale_socket_is_cleared_but_never_a_live_one_or_a_file)
{
    daemon_t daemon = daemon_start(NULL);
    setenv("OTHER", daemon.socket, 1);
    outcome_t second = run_at_home("streamd --socket $OTHER");
    cr_expect(second.status == 1 && strstr(second.err, "already running"));
    cr_expect_eq(daemon_number(&daemon, "pid"), daemon.process);

    daemon_kill(&daemon);
    cr_assert(!access(daemon.socket, F_OK));
    daemon = daemon_start(NULL);
    daemon_stop(&daemon);

    scratch_write_text("daemon.sock", "precious");
    cr_expect_eq(run_at_home("streamd --socket $OTHER").status, 1);
    cr_expect_str_eq(scratch_keep(file_read(daemon.socket, NULL)), "precious");
}

Test(process, signals_save_what_was_sent)
{
    scratch_write_blob("assets/a", 1, 10);
    int signals[] = {SIGINT, SIGTERM};
    for (int i = 0; i < 2; i++) {
        daemon_t daemon = daemon_start(NULL);
        streamd_client *client = daemon_client(&daemon, NULL);
        client_enter_loaded(client, "level");
        cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
        streamd_flush(client);
        kill(daemon.process, signals[i]);
        cr_expect_eq(process_wait(daemon.process), 0);
        streamd_close(client);

        json_t *contexts =
            process_run_json(ARGS((STREAMCTL), "contexts", "--json", "--db", daemon.db));
        cr_expect_eq(json_number_at(json_array_get(contexts, 0), "uses"), i + 1);
        cr_expect_eq(json_number_at(json_array_get(contexts, 0), "runs"), i + 1);
        json_decref(contexts);
    }
}

Test(process, a_script_needs_no_first_line_and_inherits_no_ignored_signal)
{
    chmod(scratch_write_text("assets/game", "kill -$1 $$\n"), 0755);
    cr_expect_eq(run_at_home("env --default-signal streamd -- ./game PIPE").status, 128 + SIGPIPE);
}

Test(process, under_nohup_a_hang_up_stops_neither_the_daemon_nor_its_game)
{
    outcome_t outcome =
        run_at_home("nohup streamd -- sh -c 'kill -HUP $PPID $$; streamctl status && exit 7'");
    cr_expect_eq(outcome.status, 7, "%s", outcome.err);
}

Test(process, a_second_interrupt_ends_a_daemon_that_hangs)
{
    /* Its "ready" line waits for room in a full pipe, so its loop never runs. */
    const char *log = scratch_path("log"), *socket = scratch_path("hung.sock");
    cr_assert(!mkfifo(log, 0600));
    int pipe = open(log, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(pipe, "x", 1) == 1)
        continue;
    pid_t daemon = process_start(ARGS((STREAMD), "--config=/dev/null", "--read-only=on", "--socket",
                                      socket, "--assets", scratch_path("assets/")),
                                 scratch_path("out"), log);
    WAIT_UNTIL(!access(socket, F_OK));
    int status;
    WAIT_UNTIL(!kill(daemon, SIGINT) && waitpid(daemon, &status, WNOHANG) == daemon);
    cr_expect_eq(WEXITSTATUS(status), 128 + SIGINT);
    close(pipe);
}

Test(process, closed_standard_streams_are_not_taken_by_its_own_files)
{
    outcome_t outcome = run_at_home("streamd -- sh -c 'readlink /proc/$PPID/fd/[012] >&5' "
                                    "5>&1 <&- >&- 2>&-");
    cr_expect_eq(outcome.status, 0);
    cr_expect_str_eq(outcome.out, "/dev/null\n/dev/null\n/dev/null\n");
}

Test(process, output_to_a_closed_stream_is_a_failure)
{
    scratch_write_text("assets/a", "hello");
    outcome_t outcome = run_at_home("streamd -- sh -c 'streamctl get a >&-'");
    cr_expect(outcome.status == 1 && strstr(outcome.err, "cannot write the output"), "%d %s",
              outcome.status, outcome.err);
}

static outcome_t run_limited(const char *limit, unsigned value)
{
    return run_at_home(
        scratch_keep(text_format("ulimit -S %s %u; exec streamd --budget 32M -- sh -c 'ulimit -S "
                                 "%s $(ulimit -H %s); streamctl get a'",
                                 limit, value, limit, limit)));
}

Test(process, a_low_limit_is_named_and_never_kills_it)
{
    scratch_write_text("assets/a", "hello");
    for (unsigned files = 4; files <= 32; files += 2) {
        outcome_t outcome = run_limited("-n", files);
        cr_expect(!strcmp(outcome.out, "hello") ||
                      (files < 32 && outcome.status == 1 && strstr(outcome.err, "ulimit -n")),
                  "%u: %d %s", files, outcome.status, outcome.err);
    }
    outcome_t outcome = run_limited("-f", 10000);
    cr_expect(outcome.status == 1 && strstr(outcome.err, "ulimit -f"), "%s", outcome.err);
#ifndef __SANITIZE_ADDRESS__
    outcome = run_limited("-v", 30000);
    cr_expect(outcome.status == 1 && strstr(outcome.err, "ulimit -v"), "%s", outcome.err);
    /* In steps smaller than a thread's stack, so that each thread is the one to be refused. */
    for (unsigned kib = 48000; kib < 80000; kib += 2000) {
        outcome = run_limited("-v", kib);
        char *rest = scratch_keep(text_copy(outcome.err));
        cr_expect(!outcome.status || outcome.status == 1, "%u: %d %s", kib, outcome.status, rest);
        for (const char *line; (line = strsep(&rest, "\n"));)
            cr_expect(!*line || strstr(line, "ulimit -v") || strstr(line, "memory"), "%u: %s", kib,
                      line);
    }
#endif
}

Test(process, the_status_has_every_one_of_many_rules_in_order)
{
    FILE *file = fopen(scratch_path("rules.ini"), "we");
    fputs("[rules]\n", file);
    for (unsigned i = 0; i < 400; i++)
        fprintf(file, "*\"%u.wav = low\n", i);
    CHECK(!fclose(file));
    daemon_t daemon = daemon_start(ARGS("--config", scratch_path("rules.ini")));
    json_t *status = json_loads(daemon_ctl(&daemon, ARGS("status", "--json")).out, 0, NULL);
    const json_t *rules = json_object_get(status, "rules");
    cr_assert_eq(json_array_size(rules), 400);
    for (unsigned i = 0; i < 400; i++)
        cr_expect_str_eq(json_string_value(json_object_get(json_array_get(rules, i), "glob")),
                         scratch_keep(text_format("*\"%u.wav", i)));
    json_decref(status);
    daemon_stop(&daemon);
}

Test(process, another_user_is_turned_away)
{
    daemon_t daemon = daemon_start(NULL);
    struct stat info;
    cr_assert(!stat(daemon.socket, &info));
    cr_expect_eq(info.st_mode & 0777, 0600);
    if (geteuid() != 0)
        cr_skip("only root can be another user");

    /* Even if the permissions are opened up, both ends check who is at the other. */
    cr_assert(!chmod(daemon.socket, 0777) && !chmod(scratch_path("."), 0755));
    pid_t child = fork();
    if (!child) {
        streamd_client *client;
        streamd_options options = {.socket = daemon.socket};
        _exit(setuid(65534) || streamd_open(&options, &client) != STREAMD_ERROR_REFUSED);
    }
    cr_expect_eq(process_wait(child), 0);
    WAIT_UNTIL(strstr(daemon_log(&daemon), "another user"));
    daemon_stop(&daemon);
}
