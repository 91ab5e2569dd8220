/* Goes past each limit of docs/limits.md, against a daemon whose memory is capped, and then plays.
 */
#include "base/memory.h"
#include "tests/faults/raw.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <zip.h>

#define MEMORY_CAP (256U << 20)
#define MAX_CLIENTS 128

static daemon_t running;
static streamd_client *client;

static void start(const char *const *arguments)
{
    workload_write_assets();
    running = daemon_start(arguments);
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory would count */
    CHECK(!prlimit(running.process, RLIMIT_DATA, &(struct rlimit){MEMORY_CAP, MEMORY_CAP}, NULL));
#endif
    client = daemon_client(&running, NULL);
}

static void play_and_stop(void)
{
    workload_run(&(workload_t){client, .random = 1}, 20);
    streamd_close(client);
    daemon_stop(&running);
}

static streamd_status load(streamd_client *user, const char *name, streamd_kind kind)
{
    streamd_handle handle;
    streamd_acquire(user, &(streamd_use){.asset = client_asset(user, name, kind)}, &handle);
    streamd_status status = client_await(user, handle);
    streamd_release(user, handle);
    return status;
}

Test(limits, clients)
{
    start(NULL);
    streamd_client *others[MAX_CLIENTS], *refused;
    streamd_options options = {.socket = running.socket, .open_timeout_ms = 60000};
    for (int i = 1; i < MAX_CLIENTS; i++)
        cr_assert_eq(streamd_open(&options, &others[i]), STREAMD_OK);
    cr_assert_eq(streamd_open(&options, &refused), STREAMD_ERROR_REFUSED);
    cr_assert(strstr(daemon_log(&running), "128 clients"));
    for (int i = 0; i < 2000; i++)
        cr_assert_eq(raw_tool(running.socket), -1);
    cr_assert_lt(strlen(daemon_log(&running)), 10000, "refusals fill the log");
    workload_hold(others[MAX_CLIENTS - 1], 1);
    for (int i = 1; i < MAX_CLIENTS; i++)
        streamd_close(others[i]);
    play_and_stop();
}

Test(limits, descriptors)
{
    start(NULL);
    struct rlimit before, few = {process_count(running.process, "fd") + 8, 0};
    CHECK(!prlimit(running.process, RLIMIT_NOFILE, NULL, &before));
    few.rlim_max = before.rlim_max;
    CHECK(!prlimit(running.process, RLIMIT_NOFILE, &few, NULL));
    int sockets[32];
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = raw_connect(running.socket);
    WAIT_UNTIL(strstr(daemon_log(&running), "cannot take a client"));
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        close(sockets[i]);
    CHECK(!prlimit(running.process, RLIMIT_NOFILE, &before, NULL));
    cr_assert_eq(daemon_number(&running, "clients"), 1);
    play_and_stop();
}

Test(limits, sizes_of_messages_and_regions)
{
    start(NULL);
    int sockets[] = {raw_connect(running.socket), raw_tool(running.socket),
                     raw_game(running.socket, 1, 1).socket};
    const wire_header_t headers[] = {{WIRE_MAX_HELLO_BYTES + 1, WIRE_HELLO},
                                     {UINT32_MAX, WIRE_REQUEST},
                                     {WIRE_MAX_PAYLOAD_BYTES + 1, WIRE_FRAME}};
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        cr_assert_eq(write(sockets[i], &headers[i], sizeof *headers), sizeof *headers);
        raw_await_hang_up(sockets[i]);
    }
    cr_assert_eq(raw_game(running.socket, REGION_MAX_HANDLES + 1, 1).socket, -1);
    cr_assert_eq(raw_game(running.socket, 1, REGION_MAX_NAMES + 1).socket, -1);
    play_and_stop();
}

Test(limits, the_largest_message_announced_by_every_client_at_once)
{
    start(NULL);
    for (int i = 2; i < MAX_CLIENTS; i++) {
        int socket = raw_game(running.socket, 1, 1).socket;
        cr_assert_eq(write(socket, &(wire_header_t){WIRE_MAX_PAYLOAD_BYTES, WIRE_FRAME}, 8), 8);
    }
    play_and_stop();
}

Test(limits, open_contexts)
{
    start(NULL);
    streamd_client *other = daemon_client(&running, NULL);
    for (unsigned i = 0; i <= REGION_VISITS; i++) {
        streamd_context context;
        streamd_register_context(other, scratch_keep(text_format("zone %u", i)), &context);
        cr_assert_eq(streamd_enter(other, context),
                     i < REGION_VISITS ? STREAMD_OK : STREAMD_ERROR_TOO_MANY_CONTEXTS);
    }
    workload_hold(other, 1);
    streamd_close(other);
    play_and_stop();
}

/* Reports uses of long names that do not exist, more than the daemon has room for. */
static raw_game_t hoard_names(unsigned count)
{
    raw_game_t game = raw_game(running.socket, 1, REGION_MAX_NAMES);
    for (unsigned i = 0; i < count; i++) {
        char name[1024];
        snprintf(name, sizeof name, "absent/%u/%01000d", i, 0);
        uint32_t number = raw_add_name(&game, name, STREAMD_KIND_BLOB);
        struct {
            wire_frame_t header;
            wire_use_t use;
        } frame = {{.use_count = 1}, {.name = number, .count = 1}};
        CHECK(raw_send(game.socket, WIRE_FRAME, &frame, sizeof frame));
    }
    return game;
}

Test(limits, names_which_are_forgotten_with_the_client_that_made_them_up)
{
    start(NULL);
    streamd_handle held = workload_hold(client, 1);
    raw_game_t hoarder = hoard_names(70000);
    WAIT_UNTIL(strstr(daemon_log(&running), "too many names"));
    const char *one_more = scratch_keep(text_format("%01020d", 0));
    cr_assert_eq(load(client, one_more, STREAMD_KIND_BLOB), STREAMD_ERROR_TOO_MANY_NAMES);
    close(hoarder.socket);
    WAIT_UNTIL(daemon_number(&running, "known_assets") < 10000);
    workload_verify(client, held, 1);
    play_and_stop();
}

/* A member of a few bytes whose headers claim `bytes`. */
static const char *write_bomb(uint32_t bytes)
{
    static const char zeros[4096];
    const char *path = scratch_path("bomb.zip");
    zip_t *zip = zip_open(path, ZIP_CREATE, NULL);
    zip_file_add(zip, "bomb", zip_source_buffer(zip, zeros, sizeof zeros, 0), 0);
    cr_assert(!zip_close(zip));
    size_t size;
    char *file = scratch_keep(file_read(path, &size));
    memcpy(file + 22, &bytes, sizeof bytes);
    memcpy((char *)memmem(file, size, "PK\1\2", 4) + 24, &bytes, sizeof bytes);
    return scratch_write("bomb.zip", file, size);
}

Test(limits, sizes_of_assets_and_of_what_an_archive_expands_to)
{
    cr_assert(!truncate(scratch_write_text("assets/over the limit", ""), INT64_C(5) << 30));
    cr_assert(!truncate(scratch_write_text("assets/over the budget", ""), INT64_C(1) << 30));
    start(ARGS("--assets", write_bomb(3U << 30)));
    cr_assert_eq(load(client, "over the limit", STREAMD_KIND_BLOB), STREAMD_ERROR_TOO_LARGE);
    cr_assert_eq(load(client, "over the budget", STREAMD_KIND_BLOB), STREAMD_ERROR_TOO_LARGE);
    cr_assert_eq(load(client, "bomb", STREAMD_KIND_AUTO), STREAMD_ERROR_TOO_LARGE);
    cr_assert_eq(daemon_number(&running, "bytes_read"), 0);
    play_and_stop();
}
