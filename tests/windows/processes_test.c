/* Connections, kills of either side, and what a client may not do. */
#include "base/memory.h"
#include "platform/shared_memory.h"
#include "platform/transport.h"
#include "platform/windows/system.h"
#include "tests/client/reading.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <streamd/embed.h>

Test(processes, a_game_plays_on_through_ten_deaths_of_the_daemon)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(NULL);
    workload_t game = {.client = daemon_client(&daemon, NULL), .random = 2};
    for (int i = 0; i < 10; i++) {
        workload_run(&game, 10);
        daemon_kill(&daemon);
        WAIT_UNTIL(streamd_flush(game.client) == STREAMD_DISCONNECTED);
        for (int step = 0; step < 20; step++)
            workload_step(&game);
        daemon = daemon_start(NULL);
        WAIT_UNTIL((workload_step(&game), streamd_flush(game.client) == STREAMD_OK));
    }
    workload_run(&game, 10);
    cr_expect_eq(game.failed, 0);
    streamd_close(game.client);
    daemon_stop(&daemon);
}

Test(processes, holding_game, .is_helper = true)
{
    streamd_client *client;
    CHECK(streamd_open(NULL, &client) >= 0);
    CHECK(load_named(client, "a", STREAMD_KIND_BLOB, &(streamd_handle){0}) == STREAMD_OK);
    Sleep(INFINITE);
}

Test(processes, a_killed_game_holds_nothing)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start_at("streamd:killed", NULL);
    SetEnvironmentVariableA("STREAMD_SOCKET", daemon.socket);
    for (int i = 0; i < 3; i++) {
        pid_t game = process_start(ARGS("test_system", "holding_game"), scratch_path("out"),
                                   scratch_path("err"));
        WAIT_UNTIL(daemon_number(&daemon, "holds") == 1);
        process_kill(game);
        cr_expect_eq(process_wait(game), PROCESS_KILLED);
        WAIT_UNTIL(!daemon_number(&daemon, "holds"));
    }
    daemon_stop(&daemon);
}

Test(processes, a_second_daemon_is_refused_however_the_address_is_spelled)
{
    daemon_t daemon = daemon_start(NULL);
    outcome_t second = process_run(ARGS((STREAMD), "--assets", scratch_path("assets/"), "--socket",
                                        scratch_path("assets\\..\\DAEMON.sock")));
    cr_expect(second.status == 1 && strstr(second.err, "already running"));
    daemon_stop(&daemon);
    cr_expect(strstr(daemon_ctl(&daemon, ARGS("status")).err, "daemon.sock"));
}

Test(processes, a_client_cannot_write_the_heap)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle handle;
    streamd_span span = {0};
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, &handle), STREAMD_OK);
    cr_assert_eq(streamd_pin(client, handle, 0, &span), STREAMD_OK);
    MEMORY_BASIC_INFORMATION view;
    cr_assert(VirtualQuery(span.data, &view, sizeof view) && view.Protect == PAGE_READONLY);
    cr_expect(!VirtualProtect((void *)span.data, 1, PAGE_READWRITE, &(DWORD){0}));

    /* A client gets a copy of this handle, with the same rights. */
    shared_memory_t heap;
    cr_assert(shared_memory_make(&heap, "heap", 1 << 20, 0));
    HANDLE self = GetCurrentProcess(), section = system_handle(heap.handle), wider;
    cr_expect(!MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, 0));
    cr_expect(!DuplicateHandle(self, section, self, &wider, FILE_MAP_WRITE, FALSE, 0));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(processes, an_embedded_daemon_can_use_a_heap_that_the_game_gives)
{
    uint8_t *heap = pages_reserve(2 << 20);
    streamd_embed_options options = {.size = sizeof options,
                                     .assets = ARGS(workload_write_assets()),
                                     .read_only = true,
                                     .budget_bytes = 2 << 20,
                                     .heap = heap};
    workload_t game = {.random = 5};
    cr_assert_eq(streamd_embed_open(&options, &game.client), STREAMD_OK);
    workload_run(&game, 50);
    streamd_close(game.client);
    cr_expect(game.verified_bytes && pages_resident(heap));
    memset(heap, 0, 2 << 20);
}

Test(processes, a_connection_never_waits_and_keeps_every_byte_in_order)
{
    os_handle_t ends[2];
    cr_assert(transport_pair(ends));
    static uint8_t bytes[100000];
    uint64_t seed = 3, sent = 0, received = 0, refusals = 0;
    for (ptrdiff_t done = 0; done != TRANSPORT_CLOSED;) {
        size_t size = 1 + random_below(&seed, sizeof bytes);
        if (os_handle_is_open(ends[0]) && random_below(&seed, 3)) {
            for (size_t i = 0; i < size; i++)
                bytes[i] = pattern_byte(1, sent + i);
            CHECK((done = transport_send(ends[0], bytes, size)) >= 0);
            refusals += !done;
            if ((sent += done) > 4 << 20)
                os_handle_close(&ends[0]);
        } else if ((done = transport_receive(ends[1], bytes, size, NULL)) > 0) {
            CHECK(matches_pattern(bytes, 1, received, done));
            received += done;
        }
    }
    cr_expect(received == sent && refusals);
    cr_expect_eq(transport_send(ends[1], bytes, 1), TRANSPORT_CLOSED);
}
