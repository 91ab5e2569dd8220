/* Several clients on one daemon, and what their telemetry becomes. */
#include "base/memory.h"
#include "schema/region.h"
#include "tests/client/reading.h"
#include "tests/support/socket.h"

#include <criterion/criterion.h>
#include <signal.h>

static daemon_t running;

static void tear_down(void)
{
    daemon_stop(&running);
}

TestSuite(clients, .fini = tear_down);

Test(clients, share_one_heap)
{
    scratch_write_blob("assets/a", 1, 700 << 10);
    running = daemon_start(ARGS("--budget", "1M"));
    streamd_client *clients[] = {daemon_client(&running, NULL), daemon_client(&running, NULL)};
    for (int i = 0; i < 2; i++) {
        streamd_handle handle;
        cr_assert_eq(load_named(clients[i], "a", STREAMD_KIND_BLOB, &handle), STREAMD_OK);
        cr_expect(holds_pattern(clients[i], handle, 1, 700 << 10));
    }
    cr_expect_eq(daemon_number(&running, "clients"), 2);
    cr_expect_eq(daemon_number(&running, "bytes_read"), 700 << 10);
    streamd_close(clients[0]);
    streamd_close(clients[1]);
}

Test(clients, two_that_want_one_file_as_different_kinds_both_get_an_answer)
{
    scratch_write_wav("assets/a.wav", 1, 1000, 1, 44100);
    scratch_write_wav("assets/b.wav", 1, 1000, 1, 44100);
    running = daemon_start(ARGS("--device", "disc"));
    streamd_client *clients[] = {daemon_client(&running, NULL), daemon_client(&running, NULL)};
    streamd_handle handles[2];
    /* Stopped, it finds both at once; whichever it looks at first, one round has the other first
     * by deadline. */
    for (int urgent = 0; urgent < 2; urgent++) {
        kill(running.process, SIGSTOP);
        for (int i = 0; i < 2; i++) {
            streamd_use use = {.asset = client_asset(clients[i], urgent ? "a.wav" : "b.wav",
                                                     i ? STREAMD_KIND_SOUND : STREAMD_KIND_BLOB),
                               .latency_ms = i == urgent ? 10 : 5000};
            streamd_acquire(clients[i], &use, &handles[i]);
        }
        kill(running.process, SIGCONT);
        streamd_status first = client_await(clients[0], handles[0]);
        streamd_status second = client_await(clients[1], handles[1]);
        cr_expect_eq(first + second, STREAMD_OK + STREAMD_ERROR_WRONG_KIND);
    }
    streamd_close(clients[0]);
    streamd_close(clients[1]);
}

Test(clients, one_that_dies_with_loads_and_references_leaves_nothing_held)
{
    for (int i = 0; i < 30; i++)
        scratch_write_blob(scratch_keep(text_format("assets/%d", i)), i, 200 << 10);
    running = daemon_start(ARGS("--device", "disc"));
    pid_t child = fork();
    if (!child) {
        streamd_client *client = daemon_client(&running, NULL);
        streamd_handle handle;
        load_named(client, "0", STREAMD_KIND_BLOB, &handle);
        for (int i = 1; i < 30; i++) {
            streamd_use use = {.asset = client_asset(client, text_format("%d", i), 0)};
            streamd_acquire(client, &use, &handle);
        }
        WAIT_UNTIL(daemon_number(&running, "holds") == 30);
        raise(SIGKILL);
    }
    cr_assert_eq(process_wait(child), 128 + SIGKILL);
    WAIT_UNTIL(!daemon_number(&running, "clients") && !daemon_number(&running, "running_loads"));
    cr_expect_eq(daemon_number(&running, "holds") + daemon_number(&running, "held_bytes"), 0);
    cr_expect_gt(daemon_number(&running, "cancelled_loads"), 0);
}

/* Keeps the last fraction, and says whether the list is loaded. */
static bool follow_progress(streamd_client *client, streamd_context context, float *fraction)
{
    streamd_progress progress = {0};
    streamd_status status = streamd_get_progress(client, context, &progress);
    cr_assert_geq(progress.fraction, *fraction);
    cr_assert_eq(progress.fraction == 1, status == STREAMD_OK);
    *fraction = progress.fraction;
    return status == STREAMD_OK;
}

Test(clients, a_loading_bar_never_goes_back_when_files_are_larger_than_guessed)
{
    const char *rows = "time_ms,event,context,asset,latency\n0,enter,level,,\n";
    for (int i = 0; i < 4; i++) {
        scratch_write_wav(scratch_keep(text_format("assets/%c", 'a' + i)), i, 150000, 1, 44100);
        rows = scratch_keep(text_format("%s%d,use,,%c,low\n", rows, 100 * i, 'a' + i));
    }
    running = daemon_start(ARGS("--device", "disc"));
    json_decref(daemon_ctl_json(&running, ARGS("import", scratch_write_text("run.csv", rows))));
    streamd_client *client = daemon_client(&running, NULL);
    streamd_context level;
    cr_assert_eq(streamd_register_context(client, "level", &level), STREAMD_OK);
    cr_assert_eq(streamd_enter(client, level), STREAMD_OK);
    float fraction = 0;
    WAIT_UNTIL(follow_progress(client, level, &fraction));
    cr_expect_gt(daemon_number(&running, "bytes_read"), 1 << 20);
    streamd_close(client);
}

static bool has_hung_up(int fd)
{
    char byte;
    ssize_t got = recv(fd, &byte, 1, MSG_DONTWAIT);
    return !got || (got < 0 && errno != EAGAIN);
}

Test(clients, a_malformed_message_drops_its_sender_alone)
{
    scratch_write_blob("assets/a", 1, 100);
    running = daemon_start(NULL);
    streamd_client *bystander = daemon_client(&running, NULL);
    const uint32_t version = WIRE_VERSION << 16 | WIRE_VERSION;
    const uint32_t messages[][12] = {
        {0x20544547, 0x5448202f},
        {UINT32_MAX, WIRE_HELLO},
        {4, WIRE_HELLO, WIRE_MAGIC},
        {24, WIRE_HELLO, WIRE_MAGIC, 9 << 16 | 9, ROLE_TOOL},
        {24, WIRE_HELLO, WIRE_MAGIC, version, ROLE_GAME, 16, 16}, /* with no descriptors */
        {24, WIRE_HELLO, WIRE_MAGIC, version, ROLE_TOOL, 0, 0, 0, 4, WIRE_REQUEST, 0x7b7b7b7b},
        {24, WIRE_HELLO, WIRE_MAGIC, version, ROLE_TOOL, 0, 0, 0, 0, WIRE_FRAME},
    };
    for (size_t i = 0; i < COUNT_OF(messages); i++) {
        int fd = socket_connect(running.socket);
        cr_assert_gt(send(fd, messages[i], sizeof messages[i], MSG_NOSIGNAL), 0);
        WAIT_UNTIL(has_hung_up(fd));
        close(fd);
    }
    cr_expect(strstr(daemon_log(&running), "update the daemon"));
    cr_expect_eq(load_named(bystander, "a", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
    streamd_counters counters = {0};
    cr_expect(!streamd_get_counters(bystander, &counters) && counters.connections == 1);
    streamd_close(bystander);
}

static void use(streamd_client *client, const char *name, streamd_use details)
{
    streamd_handle handle;
    details.asset = client_asset(client, name, STREAMD_KIND_BLOB);
    cr_assert_geq(streamd_acquire(client, &details, &handle), STREAMD_OK);
    streamd_release(client, handle);
}

/* Such as "a:2:low b:1:high", by name. */
static const char *summary_of(const char *context)
{
    json_t *rows = daemon_ctl_json(&running, ARGS("stats", context));
    const char *summary = "";
    for (char name[] = "a"; *name <= 'z'; ++*name)
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *row = json_array_get(rows, i);
            if (!strcmp(json_string_value(json_object_get(row, "asset")), name))
                summary = scratch_keep(text_format(
                    "%s%s%s:%g:%s", summary, *summary ? " " : "", name, json_number_at(row, "uses"),
                    json_string_value(json_object_get(row, "latency"))));
        }
    json_decref(rows);
    return summary;
}

Test(clients, uses_count_for_the_contexts_of_their_moment_even_within_one_frame)
{
    running = daemon_start(NULL);
    streamd_client *client = daemon_client(&running, NULL);
    streamd_context level, grenade, elsewhere;
    streamd_register_context(client, "level", &level);
    streamd_register_context(client, "grenade", &grenade);
    streamd_register_context(client, "elsewhere", &elsewhere);
    streamd_enter(client, level);
    use(client, "a", (streamd_use){0});
    streamd_enter(client, grenade);
    use(client, "a", (streamd_use){.latency = STREAMD_LATENCY_MED});
    use(client, "b", (streamd_use){.latency_ms = 20});
    streamd_leave(client, grenade);
    use(client, "b", (streamd_use){0});
    use(client, "c", (streamd_use){.context = elsewhere});
    use(client, "d", (streamd_use){.untracked = true});
    streamd_flush(client);

    cr_expect_str_eq(summary_of("level"), "a:2:med b:2:low");
    cr_expect_str_eq(summary_of("grenade"), "a:1:med b:1:low");
    cr_expect_str_eq(summary_of("elsewhere"), "c:1:high");
    streamd_close(client);
}

Test(clients, two_games_keep_their_uses_in_their_own_contexts)
{
    running = daemon_start(NULL);
    streamd_client *game = daemon_client(&running, NULL), *editor = daemon_client(&running, NULL);
    client_enter_loaded(game, "level");
    client_enter_loaded(editor, "preview");
    use(game, "a", (streamd_use){0});
    use(editor, "b", (streamd_use){0});
    streamd_flush(game);
    streamd_flush(editor);
    cr_expect_str_eq(summary_of("level"), "a:1:high");
    cr_expect_str_eq(summary_of("preview"), "b:1:high");
    streamd_close(game);
    streamd_close(editor);
}

Test(clients, entering_makes_medium_latency_sounds_ready_in_the_cache)
{
    scratch_write_wav("assets/step.wav", 1, 400000, 1, 44100);
    const char *trace = scratch_write_text("trace.csv", "time_ms,event,context,asset,latency\n"
                                                        "0,enter,level,,\n"
                                                        "1000,use,,step.wav,med\n"
                                                        "9000,leave,level,,\n");
    running = daemon_start(ARGS("--device", "disc", "--cache-device", "hdd", "--budget", "256K"));
    cr_assert_eq(daemon_ctl(&running, ARGS("import", trace)).status, 0);
    streamd_client *client = daemon_client(&running, NULL);
    client_enter_loaded(client, "level");
    cr_expect_leq(daemon_number(&running, "used_bytes"), 64 << 10);
    outcome_t cached = process_run(ARGS("find", scratch_path("cache"), "-size", "+780k"));
    cr_expect_gt(cached.out_size, 0);
    streamd_close(client);
}

Test(clients, get_writes_the_payload_and_teaches_nothing)
{
    scratch_write_wav("assets/long.wav", 1, 900000, 2, 44100);
    scratch_write_text("assets/fake.ogg", "not a sound");
    running = daemon_start(ARGS("--budget", "256K"));
    outcome_t got = daemon_ctl(&running, ARGS("get", "LONG.wav"));
    cr_expect(got.out_size == 3600000 && matches_pattern(got.out, 1, 0, got.out_size));
    got = daemon_ctl(&running, ARGS("get", "fake.ogg"));
    cr_expect(got.status == 1 && strstr(got.err, "fake.ogg") && !got.out_size);
    cr_expect_str_eq(daemon_ctl(&running, ARGS("get", "--raw", "fake.ogg")).out, "not a sound");

    json_t *contexts = daemon_ctl_json(&running, ARGS("contexts"));
    json_t *filled = daemon_ctl_json(&running, ARGS("cache"));
    cr_expect_eq(json_array_size(contexts), 0);
    cr_expect(json_number_at(filled, "sounds") == 2 && json_number_at(filled, "failed") == 1);
    json_decref(contexts);
    json_decref(filled);
}

/* More than one turn takes in, and more slots than are scanned in every turn. */
Test(clients, thousands_of_holds_come_and_go_in_slices_and_none_is_lost)
{
    enum {
        HOLDS = 6000
    };
    scratch_write_blob("assets/kept", 1, 40000);
    scratch_write_blob("assets/next", 2, 40000);
    running = daemon_start(ARGS("--budget", "64K"));
    streamd_client *client = daemon_client(&running, &(streamd_options){.max_handles = HOLDS + 1});
    streamd_use kept = {.asset = client_asset(client, "kept", STREAMD_KIND_BLOB)};
    streamd_use next = {.asset = client_asset(client, "next", STREAMD_KIND_BLOB)};
    static streamd_handle handles[HOLDS];
    for (size_t i = 0; i < HOLDS; i++)
        cr_assert_geq(streamd_acquire(client, &kept, &handles[i]), 0);
    WAIT_UNTIL(daemon_number(&running, "holds") == HOLDS);

    /* The hold in the last slot alone keeps its asset, though another needs the room. */
    for (size_t i = 0; i < HOLDS - 1; i++)
        streamd_release(client, handles[i]);
    next.latency_ms = 50;
    streamd_acquire(client, &next, &handles[0]);
    cr_expect_eq(client_await(client, handles[0]), STREAMD_ERROR_NO_ROOM);
    cr_expect_eq(client_await(client, handles[HOLDS - 1]), STREAMD_OK);

    for (size_t i = 1; i < HOLDS - 1; i++)
        cr_assert_eq(streamd_acquire(client, &kept, &handles[i]), STREAMD_OK);
    WAIT_UNTIL(daemon_number(&running, "holds") >= HOLDS - 1);
    streamd_close(client);
    WAIT_UNTIL(!daemon_number(&running, "holds") && !daemon_number(&running, "held_bytes"));
}

static const region_header_t *own_region(void)
{
    const char *maps = scratch_keep(file_read("/proc/self/maps", NULL));
    const char *line = strstr(maps, "streamd-region");
    cr_assert(line);
    while (line > maps && line[-1] != '\n')
        line--;
    void *start;
    cr_assert_eq(sscanf(line, "%p", &start), 1);
    return start;
}

Test(clients, the_slots_of_a_burst_are_no_longer_scanned_once_it_is_over)
{
    enum {
        HOLDS = 3000
    };
    scratch_write_blob("assets/a", 1, 100);
    running = daemon_start(NULL);
    streamd_client *client = daemon_client(&running, &(streamd_options){.max_handles = HOLDS});
    const region_header_t *region = own_region();
    streamd_use use = {.asset = client_asset(client, "a", STREAMD_KIND_BLOB)};
    static streamd_handle handles[HOLDS];
    for (int burst = 0; burst < 2; burst++) {
        for (size_t i = 0; i < HOLDS; i++)
            cr_assert_geq(streamd_acquire(client, &use, &handles[i]), 0);
        WAIT_UNTIL(daemon_number(&running, "holds") == HOLDS);
        for (size_t i = 0; i < HOLDS; i++)
            streamd_release(client, handles[i]);
        WAIT_UNTIL(!daemon_number(&running, "holds") && region->hold_limit &&
                   region->hold_limit <= 512);

        /* New holds go below the limit, where the daemon sees them. */
        for (size_t i = 0; i < 100; i++)
            cr_assert_geq(streamd_acquire(client, &use, &handles[i]), 0);
        WAIT_UNTIL(daemon_number(&running, "holds") == 100);
        cr_expect(region->hold_limit && region->hold_limit <= 512);
        for (size_t i = 0; i < 100; i++)
            streamd_release(client, handles[i]);
    }
    streamd_close(client);
}

static streamd_asset numbered_asset(streamd_client *client, unsigned number)
{
    char name[32];
    snprintf(name, sizeof name, "made-up-%u", number);
    return client_asset(client, name, STREAMD_KIND_BLOB);
}

Test(clients, names_with_no_file_are_forgotten_while_their_game_runs)
{
    enum {
        NAMES = 12000,
        AT_ONCE = 500
    };
    scratch_write_blob("assets/a", 1, 100);
    running = daemon_start(ARGS("--record", scratch_path("traces")));
    streamd_client *client = daemon_client(&running, NULL);
    streamd_handle held, handles[AT_ONCE];
    cr_assert_eq(load_named(client, "held", STREAMD_KIND_BLOB, &held), STREAMD_ERROR_NOT_FOUND);
    for (unsigned first = 0; first < NAMES; first += AT_ONCE) {
        for (unsigned i = 0; i < AT_ONCE; i++)
            streamd_acquire(client, &(streamd_use){.asset = numbered_asset(client, first + i)},
                            &handles[i]);
        for (unsigned i = 0; i < AT_ONCE; i++) {
            cr_assert_eq(client_await(client, handles[i]), STREAMD_ERROR_NOT_FOUND);
            streamd_release(client, handles[i]);
        }
    }
    WAIT_UNTIL(daemon_number(&running, "known_assets") < 2 * 4096 + AT_ONCE);
    cr_expect(strstr(daemon_ctl(&running, ARGS("top", "--json")).out, "\"held\""));
    streamd_release(client, held);

    scratch_write_blob("assets/made-up-0", 2, 100);
    cr_assert_eq(load_named(client, "made-up-0", STREAMD_KIND_BLOB, &held), STREAMD_OK);
    cr_expect(holds_pattern(client, held, 2, 100));
    streamd_close(client);
}
