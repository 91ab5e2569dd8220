/* Cursors on anything but a sound, against the real daemon. */
#include "tests/client/reading.h"

#include <criterion/criterion.h>

#define BLOCK_BYTES (64 << 10)
#define MOVIE_BYTES 19700001
#define SEED 7

TestSuite(paged, .timeout = 120);

static streamd_handle open_blob(streamd_client *client, const char *name, streamd_status expected)
{
    streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_AUTO),
                       .latency = STREAMD_LATENCY_MED};
    streamd_handle cursor;
    cr_assert_eq(streamd_open_cursor(client, &use, NULL, 0, &cursor), expected);
    return cursor;
}

/* With no flush, so only the cursor's own wake-ups keep the daemon loading. */
static void expect_bytes(streamd_client *client, streamd_handle cursor, uint64_t from, uint64_t to)
{
    static uint8_t bytes[100000];
    for (size_t got; from < to; from += got) {
        size_t wanted = to - from < sizeof bytes ? to - from : sizeof bytes;
        WAIT_UNTIL(streamd_poll(client, cursor) != STREAMD_PENDING);
        cr_assert_geq(streamd_cursor_read(client, cursor, bytes, wanted, &got), 0);
        CHECK(matches_pattern(bytes, SEED, from, got));
    }
}

Test(paged, a_blob_of_19_times_the_heap_streams_in_two_blocks)
{
    scratch_write_blob("assets/movie", SEED, MOVIE_BYTES);
    daemon_t daemon = daemon_start(ARGS("--budget", "1M"));
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_expect_eq(load_named(client, "movie", STREAMD_KIND_AUTO, NULL), STREAMD_ERROR_TOO_LARGE);
    double late = daemon_number(&daemon, "late");

    streamd_use use = {.asset = streamd_asset_id("movie"), .latency_ms = 60000};
    streamd_handle cursor;
    streamd_open_cursor(client, &use, NULL, 0, &cursor);
    expect_bytes(client, cursor, 0, MOVIE_BYTES / 2);
    cr_expect_eq(daemon_number(&daemon, "held_bytes"), 2 * BLOCK_BYTES);
    expect_bytes(client, cursor, MOVIE_BYTES / 2, MOVIE_BYTES);
    cr_expect_eq(streamd_cursor_read(client, cursor, NULL, 1, NULL), STREAMD_END);
    cr_expect_leq(daemon_number(&daemon, "bytes_read"), MOVIE_BYTES * 1.01);
    cr_expect_eq(daemon_number(&daemon, "late"), late, "a reader with no pace was late");

    streamd_cursor_seek(client, cursor, 5000003);
    expect_bytes(client, cursor, 5000003, 5000010);
    streamd_span span;
    WAIT_UNTIL(streamd_pin(client, cursor, 5000010, &span) == STREAMD_OK);
    cr_expect_eq(span.bytes, BLOCK_BYTES);
    cr_expect(matches_pattern(span.data, SEED, span.offset, span.bytes));
    streamd_unpin(client, cursor);

    daemon_kill(&daemon);
    daemon = daemon_start(ARGS("--budget", "256K"));
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK && daemon_number(&daemon, "holds") == 1);
    expect_bytes(client, cursor, 5000010, 7000000);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(paged, the_next_run_loads_only_the_first_block_ahead_though_all_would_fit)
{
    scratch_write_blob("assets/movie", SEED, 3 << 20);
    for (int run = 0; run < 2; run++) {
        daemon_t daemon = daemon_start(ARGS("--budget", "8M"));
        streamd_client *client = daemon_client(&daemon, NULL);
        client_enter_loaded(client, "intro");
        cr_expect_eq(daemon_number(&daemon, "bytes_read"), run * BLOCK_BYTES);
        streamd_handle cursor = open_blob(client, "movie", run ? STREAMD_OK : STREAMD_PENDING);
        streamd_flush(client);
        expect_bytes(client, cursor, 0, 100000);
        cr_expect_eq(daemon_number(&daemon, "held_bytes"), 2 * BLOCK_BYTES);
        cr_expect_lt(daemon_number(&daemon, "bytes_read"), 3 << 19);
        streamd_close(client);
        daemon_stop(&daemon);
    }
}

Test(paged, a_reference_is_one_block_and_a_later_cursor_shares_it)
{
    const size_t bytes = 1500000;
    scratch_write_blob("assets/map", SEED, bytes);
    daemon_t daemon = daemon_start(ARGS("--budget", "4M"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle early = open_blob(client, "map", STREAMD_PENDING), reference;
    expect_bytes(client, early, 0, bytes);

    streamd_span span;
    cr_assert_eq(load_named(client, "map", STREAMD_KIND_AUTO, &reference), STREAMD_OK);
    WAIT_UNTIL(streamd_pin(client, reference, bytes - 1, &span) == STREAMD_OK);
    cr_expect(span.bytes == bytes && matches_pattern(span.data, SEED, 0, bytes));
    streamd_release(client, early);

    streamd_handle late = open_blob(client, "map", STREAMD_OK);
    streamd_release(client, reference);
    scratch_write_blob("assets/other", SEED, 2 << 20);
    cr_expect_eq(load_named(client, "other", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
    cr_expect(holds_pattern(client, late, SEED, bytes));
    cr_expect_eq(daemon_number(&daemon, "bytes_read"), 2 * bytes + (2 << 20));
    streamd_close(client);
    daemon_stop(&daemon);
}
