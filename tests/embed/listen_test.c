/* streamctl against an embedded daemon that listens. */
#include "tests/client/reading.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

static char last_line[2048];

static void keep_line(void *user, const char *line)
{
    (void)user;
    snprintf(last_line, sizeof last_line, "%s", line);
}

static streamd_status open_game(bool listen, const char *const *settings, streamd_client **client)
{
    streamd_embed_options options = {.size = sizeof options,
                                     .assets = ARGS(scratch_path("assets/")),
                                     .budget_bytes = 1 << 20,
                                     .game = "hop",
                                     .db = scratch_path("stats.db"),
                                     .cache = scratch_path("cache"),
                                     .settings = settings,
                                     .client = &(streamd_options){.open_timeout_ms = 60000},
                                     .log = keep_line,
                                     .listen = listen};
    return streamd_embed_open(&options, client);
}

Test(listen, top_and_set_reach_the_game_by_its_name)
{
    setenv("XDG_RUNTIME_DIR", scratch_path("run/"), 1);
    unsetenv("STREAMD_SOCKET");
    scratch_write_blob("assets/ui/click", 1, 50000);
    daemon_t daemon = {.socket = scratch_path("run/streamd/hop.sock")};
    streamd_client *client, *second;
    cr_assert_eq(open_game(false, NULL, &client), STREAMD_OK);
    cr_expect(access(daemon.socket, F_OK));
    streamd_close(client);

    cr_assert_eq(open_game(true, NULL, &client), STREAMD_OK, "%s", last_line);
    client_enter_loaded(client, "the harbour");
    outcome_t top = process_run(ARGS((STREAMCTL), "--game", "hop", "top", "--once"));
    cr_expect(!top.status && strstr(top.out, "the harbour"), "%s%s", top.out, top.err);
    outcome_t set =
        process_run(ARGS((STREAMCTL), "--game", "hop", "set", "ui/*", "--resident", "always"));
    cr_expect(!set.status && strstr(set.out, "matches 1 asset"), "%s%s", set.out, set.err);
    WAIT_UNTIL(daemon_number(&daemon, "used_bytes") >= 50000);
    cr_expect_eq(daemon_number(&daemon, "pid"), getpid());
    cr_expect_eq(load_named(client, "ui/click", STREAMD_KIND_AUTO, NULL), STREAMD_OK);
    cr_expect_eq(daemon_number(&daemon, "misses"), 0);

    cr_expect_eq(open_game(true, NULL, &second), STREAMD_ERROR_START);
    cr_expect(strstr(last_line, "already running"), "%s", last_line);
    cr_expect_eq(daemon_ctl(&daemon, ARGS("status")).status, 0);
    streamd_close(client);
    cr_expect(access(daemon.socket, F_OK));
}

Test(listen, the_socket_is_a_setting)
{
    daemon_t daemon = {.socket = scratch_path("own.sock")};
    char setting[512];
    snprintf(setting, sizeof setting, "socket=%s", daemon.socket);
    streamd_client *client;
    cr_expect_eq(open_game(false, ARGS(setting), &client), STREAMD_ERROR_ARGUMENT);
    cr_expect(strstr(last_line, "set the option listen"), "%s", last_line);
    cr_assert_eq(open_game(true, ARGS(setting), &client), STREAMD_OK, "%s", last_line);
    cr_expect_eq(daemon_ctl(&daemon, ARGS("set", "--budget", "512K")).status, 0);
    cr_expect_eq(daemon_number(&daemon, "budget_bytes"), 512 << 10);
    streamd_close(client);
}
