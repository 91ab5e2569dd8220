/* A thread records a use in its own lane while another borrows that lane. No use may be lost, and
 * the lane's logs, which are plain memory, must be in no data race. */
#include "tests/orderings/world.h"

#include "client/telemetry.c" /* NOLINT(bugprone-suspicious-include): for swap_logs */

#include <criterion/criterion.h>

static uint64_t uses, flushed;

static uint64_t uses_in(const use_log_t *log)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < log->count; i++)
        count += log->uses[i].count;
    return count;
}

static void owner_thread(void)
{
    streamd_handle handle;
    EXPECT(streamd_acquire(world.client, &world.use, &handle) == STREAMD_OK);
}

static void borrower_thread(void)
{
    telemetry_record_borrowing(world.client, world.client->lanes, &(wire_use_t){0}, NULL);
}

/* As collect_uses, for one lane. */
static void flusher_thread(void)
{
    use_log_t *log = swap_logs(world.client->lanes);
    flushed = uses_in(log);
    log->count = 0;
}

static void count_uses(void)
{
    /* A use went to the next lane only if the two threads met. */
    const use_log_t *logs = world.client->lanes[1].logs;
    checker_reach(logs[0].count || logs[1].count ? 2 : 1);
    uint64_t counted = flushed;
    for (const lane_t *lane = world.client->lanes; lane < world.client->lanes + LANES; lane++)
        counted += uses_in(&lane->logs[PEEK(lane->state) / LANE_SIDE]);
    EXPECT(counted == uses);
}

static void check_lane(void (*other)(void), uint64_t use_count)
{
    const scenario_t meeting = {{owner_thread, other}, .afterwards = count_uses, .most_spins = 1};
    world_open(1, 2);
    world_publish();
    world.use.untracked = false;
    owner_thread(); /* which makes it the owner */
    uses = 1 + use_count;
    expect_sound(&meeting, 3);
    /* That is the order on x86, where the exchange that follows is a full fence. */
    expect_needed(&meeting, "telemetry_begin", "store", memory_order_relaxed);
    expect_needed(&meeting, "telemetry_record", "load", memory_order_acquire);
    expect_needed(&meeting, "telemetry_end", "store", memory_order_relaxed);
    expect_needed(&meeting, "lane_borrow", "exchange", memory_order_acq_rel);
    expect_needed(&meeting, "lane_borrow", "load &lane->owner_inside", memory_order_acquire);
}

Test(lanes, owner_against_a_borrower)
{
    check_lane(borrower_thread, 2);
}

Test(lanes, owner_against_the_flush)
{
    check_lane(flusher_thread, 1);
}
