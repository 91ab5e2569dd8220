/* An embedded daemon whose heap is the game's own memory. */
#include "tests/client/reading.h"
#include "tests/support/workload.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <limits.h>
#include <string.h>

#define HEAP_BYTES (1 << 20)

static char last_line[2048];

static void keep_line(void *user, const char *line)
{
    (void)user;
    snprintf(last_line, sizeof last_line, "%s", line);
}

static streamd_status open_game(void *heap, uint64_t bytes, const char *setting,
                                streamd_client **client)
{
    streamd_embed_options options = {.size = sizeof options,
                                     .assets = ARGS(scratch_path("assets/")),
                                     .budget_bytes = bytes,
                                     .read_only = true,
                                     .settings = ARGS(setting),
                                     .client = &(streamd_options){.open_timeout_ms = 60000},
                                     .log = keep_line,
                                     .listen = setting && !strncmp(setting, "socket", 6),
                                     .heap = heap};
    return streamd_embed_open(&options, client);
}

Test(heap, assets_lie_in_it_and_it_is_the_games_again_after_the_close)
{
    workload_write_assets();
    scratch_write_blob("assets/pinned", 7, 50000);
    uint8_t *memory = memset(aligned_alloc(64, HEAP_BYTES + 128), 0xa5, HEAP_BYTES + 128);
    uint8_t *heap = memory + 64;
    streamd_client *client;
    cr_assert_eq(open_game(heap, HEAP_BYTES, NULL, &client), STREAMD_OK, "%s", last_line);
    workload_run(&(workload_t){client, .random = 1}, 300);

    streamd_handle handle;
    streamd_span span;
    cr_assert_eq(load_named(client, "pinned", STREAMD_KIND_BLOB, &handle), STREAMD_OK);
    WAIT_UNTIL(streamd_pin(client, handle, 0, &span) == STREAMD_OK);
    const uint8_t *data = span.data;
    cr_expect(data >= heap && data + span.bytes <= heap + HEAP_BYTES);
    cr_expect(span.bytes == 50000 && matches_pattern(data, 7, 0, span.bytes));
    char *maps = file_read("/proc/self/maps", NULL);
    cr_expect(strstr(maps, "streamd-table") && !strstr(maps, "streamd-heap"));
    free(maps);

    streamd_close(client);
    for (size_t i = 0; i < 64; i++)
        cr_expect(memory[i] == 0xa5 && heap[HEAP_BYTES + i] == 0xa5);
    explicit_bzero(heap, HEAP_BYTES);
    free(memory);
}

Test(heap, it_needs_its_alignment_and_its_size)
{
    static _Alignas(64) char heap[HEAP_BYTES];
    streamd_client *client;
    cr_expect_eq(open_game(heap + 16, HEAP_BYTES / 2, NULL, &client), STREAMD_ERROR_ARGUMENT);
    cr_expect(strstr(last_line, "aligned to 64"), "%s", last_line);
    cr_expect_eq(open_game(heap, 0, NULL, &client), STREAMD_ERROR_ARGUMENT);
    cr_expect(strstr(last_line, "budget_bytes"), "%s", last_line);
    cr_expect_eq(open_game(heap, HEAP_BYTES, "budget=2M", &client), STREAMD_ERROR_ARGUMENT);
}

Test(heap, streamctl_reaches_it_but_another_client_is_refused)
{
    static _Alignas(64) char heap[HEAP_BYTES];
    daemon_t daemon = {.socket = scratch_path("own.sock")};
    char setting[PATH_MAX];
    snprintf(setting, sizeof setting, "socket=%s", daemon.socket);
    streamd_client *client, *other;
    cr_assert_eq(open_game(heap, HEAP_BYTES, setting, &client), STREAMD_OK, "%s", last_line);
    streamd_options options = {.socket = daemon.socket, .open_timeout_ms = 60000};
    cr_expect_eq(streamd_open(&options, &other), STREAMD_ERROR_REFUSED);
    cr_expect_eq(daemon_number(&daemon, "heap_bytes"), HEAP_BYTES);
    streamd_close(client);
    cr_expect(strstr(last_line, "own memory"), "%s", last_line);
}
