/* streamctl top and export --chrome. */
#include "tests/live/fixture.h"

#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KIB 1024L

static double sum_of(const json_t *numbers, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = first; i < end; i++)
        sum += json_number_value(json_array_get(numbers, i));
    return sum;
}

static const json_t *find_event(const json_t *trace, const char *category, const char *name)
{
    const json_t *events = json_at(trace, "traceEvents");
    for (size_t i = json_array_size(events); i--;) {
        const json_t *event = json_array_get(events, i);
        if (json_at(event, "cat") && !strcmp(text_at(event, "cat"), category) &&
            !strcmp(text_at(event, "name"), name))
            return event;
    }
    return NULL;
}

Test(top, the_map_shows_both_ends_pins_and_moves)
{
    static const char *const names[] = {"low", "first", "second", "third"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        scratch_write_blob(scratch_keep(text_format("assets/%s", names[i])), i, 256 * KIB);
    scratch_write_blob("assets/large", 9, 480 * KIB);
    daemon_t daemon = daemon_start(ARGS("--budget", "1280K"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle low = hold_ready(client, "low", STREAMD_LATENCY_LOW);
    streamd_handle first = hold_ready(client, "first", 0);
    hold_ready(client, "second", 0);
    cr_assert_eq(streamd_pin(client, low, 0, &(streamd_span){0}), STREAMD_OK);

    /* With 120 cells, 256 KiB is 24 of them. */
    const json_t *view = ctl_json(&daemon, ARGS("top"));
    const json_t *lows = json_at(view, "map.low_bytes"), *highs = json_at(view, "map.high_bytes");
    cr_assert_eq(json_array_size(lows), 120);
    cr_expect(sum_of(lows, 0, 24) == 256 * KIB && sum_of(lows, 24, 120) == 0);
    cr_expect(sum_of(highs, 0, 72) == 0 && sum_of(highs, 72, 120) == 512 * KIB);
    cr_expect_str_eq(text_at(view, "pins.0.asset"), "low");
    cr_expect(number_at(view, "pins.0.offset") == 0 &&
              number_at(view, "pins.0.bytes") == 256 * KIB);
    const char *text = ctl_text(&daemon, ARGS("top", "--once"));
    cr_expect(strstr(text, "██··") && strstr(text, "··▒▒") &&
                  strstr(text, "▒\nPPPPPPPPPPPPPPPPPPPPPPPP\n"),
              "%s", text);

    /* The room for this is in two places, so the blocks between them slide up. */
    hold_ready(client, "third", 0);
    streamd_release(client, first);
    hold_ready(client, "large", 0);
    view = ctl_json(&daemon, ARGS("top"));
    cr_expect_eq(sum_of(json_at(view, "map.high_bytes"), 24, 120), 992 * KIB);
    const json_t *move = find_event(ctl_json(&daemon, ARGS("export", "--chrome")), "move", "move");
    cr_expect_str_eq(text_at(move, "args.direction"), "up");
    cr_expect_geq(number_at(move, "args.lowest"), 768 * KIB);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(top, contexts_and_the_queue_are_shown_while_they_load)
{
    char *rows = text_copy(TRACE_HEADER "0,enter,level,,,\n9000,leave,level,,,\n");
    for (unsigned i = 0; i < 300; i++) {
        scratch_write_blob(scratch_keep(text_format("assets/%u.bin", i)), i, KIB);
        rows = text_format("%s%u,use,,%u.bin,low,\n", (char *)scratch_keep(rows), i, i);
    }
    daemon_t daemon = daemon_start(ARGS("--device", "disc"));
    ctl_text(&daemon, ARGS("import", scratch_write_text("t.csv", scratch_keep(rows))));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_context level;
    streamd_register_context(client, "level", &level);
    streamd_enter(client, level);
    WAIT_UNTIL(daemon_number(&daemon, "loads") > 0);

    const json_t *view = ctl_json(&daemon, ARGS("top"));
    cr_expect_str_eq(text_at(view, "contexts.0.context"), "level");
    cr_expect(json_is_false(json_at(view, "contexts.0.complete")));
    cr_expect_lt(number_at(view, "contexts.0.loaded_bytes"),
                 number_at(view, "contexts.0.total_bytes"));
    cr_expect_str_neq(text_at(view, "queue.0.stage"), "planned");
    /* These opens are quick, which must not pass for a quick device and let reads pile up. */
    cr_expect_str_eq(text_at(view, "queue.32.stage"), "planned");
    cr_expect_str_eq(text_at(view, "queue.63.latency"), "low");
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(top, late_uses_are_ranked_for_the_run_and_names_stay_text)
{
    static const char odd[] = "a\033[2J\"<script>\xe2\x80\xae.bin";
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    for (int i = 0; i < 600; i++)
        use_once(client, i % 3 ? "often" : odd, STREAMD_LATENCY_MED);
    use_once(client, "last", 0);

    const json_t *view = ctl_json(&daemon, ARGS("top"));
    cr_expect_eq(number_at(view, "run.late"), 601);
    cr_expect_str_eq(text_at(view, "run.worst.0.asset"), "often");
    cr_expect_eq(number_at(view, "run.worst.0.late"), 400);
    cr_expect_str_eq(text_at(view, "run.worst.1.asset"), odd);
    cr_expect_str_eq(text_at(view, "latest_late.0.asset"), "last");
    cr_expect_str_eq(text_at(view, "latest_late.0.cause"), "missing file");
    const char *text = ctl_text(&daemon, ARGS("top"));
    cr_expect(!strchr(text, '\033') && !strstr(text, "\xe2\x80\xae") && strstr(text, "a\\x1b[2J"));

    outcome_t export = daemon_ctl(&daemon, ARGS("export", "--chrome"));
    cr_expect(strstr(export.err, "no longer had 89 events"), "%s", export.err);

    streamd_close(client);
    WAIT_UNTIL(daemon_number(&daemon, "clients") == 0);
    client = daemon_client(&daemon, NULL);
    view = ctl_json(&daemon, ARGS("top"));
    cr_expect(number_at(view, "run.late") == 0 && !json_at(view, "run.worst.0"));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(top, a_chrome_trace_follows_the_daemon_to_its_end)
{
    scratch_write_blob("assets/slow", 1, 4 * KIB);
    daemon_t daemon = daemon_start(ARGS("--device", "disc"));
    streamd_client *client = daemon_client(&daemon, NULL);
    use_once(client, "slow", STREAMD_LATENCY_LOW);
    const char *path = scratch_path("chrome.json");
    pid_t export = process_start(
        ARGS((STREAMCTL), "export", "--chrome", "--seconds=600", "--socket", daemon.socket), path,
        scratch_path("export.log"));
    WAIT_UNTIL(strstr(scratch_keep(file_read(path, NULL)), "\"read\""));
    use_once(client, "absent", 0);
    WAIT_UNTIL(strstr(scratch_keep(file_read(path, NULL)), "missing file"));
    streamd_close(client);
    daemon_stop(&daemon);
    cr_assert_eq(process_wait(export), 0);

    json_t *trace = json_load_file(path, 0, NULL);
    const json_t *read = find_event(trace, "load", "slow"),
                 *late = find_event(trace, "late", "slow");
    cr_expect_str_eq(text_at(read, "ph"), "X");
    cr_expect_eq(number_at(read, "args.bytes"), 4 * KIB);
    cr_expect_str_eq(text_at(late, "args.cause"), "never seen");
    cr_expect_leq(number_at(late, "ts"), number_at(find_event(trace, "late", "absent"), "ts"));
    cr_expect(json_is_string(json_at(find_event(trace, "load", "absent"), "args.error")));
    json_decref(trace);
}

typedef struct terminal {
    int fd;
    char seen[1 << 16];
    size_t size;
} terminal_t;

static bool has_shown(terminal_t *terminal, const char *text)
{
    if (terminal->size > sizeof terminal->seen / 2) {
        terminal->size /= 2;
        memmove(terminal->seen, terminal->seen + terminal->size, terminal->size);
    }
    if (poll(&(struct pollfd){terminal->fd, POLLIN, 0}, 1, 0) > 0) {
        ssize_t got = read(terminal->fd, terminal->seen + terminal->size, 4096);
        cr_assert_gt(got, 0, "top has ended");
        terminal->size += (size_t)got;
    }
    return memmem(terminal->seen, terminal->size, text, strlen(text));
}

/* ncurses sends only what has changed, so the screen is drawn afresh for each look. */
static void await_on_screen(terminal_t *terminal, const char *text)
{
    terminal->size = 0;
    for (int turn = 0; !has_shown(terminal, text); turn++) {
        cr_assert_lt(turn, 30000, "'%s' never showed", text);
        if (turn % 50 == 0)
            CHECK(write(terminal->fd, "\f", 1) == 1);
        clock_sleep_until_us(clock_now_us() + 2000);
    }
}

Test(top, the_live_view_outlasts_resizes_and_daemons)
{
    static const char name[] = "a/folder/deep/down/with/a/name/too/long/for/80/columns/gone.wav";
    const char *socket = scratch_path("daemon.sock");
    terminal_t *terminal = scratch_keep(NEW(terminal_t));
    pid_t top = forkpty(&terminal->fd, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80});
    if (!top) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execle(STREAMCTL, "streamctl", "top", "--interval=0.1", "--socket", socket, NULL,
               ARGS("TERM=vt100"));
        _exit(127);
    }
    await_on_screen(terminal, "Waiting for the daemon");
    daemon_t daemon = daemon_start(ARGS("--game", "first"));
    daemon_ctl(&daemon,
               ARGS("replay",
                    scratch_write_text(
                        "t.csv", scratch_keep(text_format(TRACE_HEADER "0,use,,%s,,\n", name)))));
    await_on_screen(terminal, "columns/gone.wav");
    cr_expect(!has_shown(terminal, name));

    static const struct winsize sizes[] = {{.ws_row = 1, .ws_col = 1},
                                           {.ws_row = 9, .ws_col = 20},
                                           {.ws_row = 300, .ws_col = 600},
                                           {.ws_row = 40, .ws_col = 120}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        CHECK(!ioctl(terminal->fd, TIOCSWINSZ, &sizes[i]));
        await_on_screen(terminal, "\033[H");
    }
    await_on_screen(terminal, name);

    daemon_kill(&daemon);
    await_on_screen(terminal, "last seen");
    daemon = daemon_start(ARGS("--game", "second"));
    await_on_screen(terminal, "streamd: second");
    CHECK(write(terminal->fd, "q", 1) == 1);
    while (read(terminal->fd, terminal->seen, sizeof terminal->seen) > 0)
        continue;
    cr_expect_eq(process_wait(top), 0);
    daemon_stop(&daemon);
    cr_expect_eq(daemon_ctl(&daemon, ARGS("top", "--once")).status, 1);
}
