/* A game takes a hold or a pin while the daemon decides whether it may evict or move. The daemon's
 * file is included, to reach steps that otherwise need a whole core. */
#include "tests/orderings/world.h"

#include "daemon/server/game/holds.c" /* NOLINT(bugprone-suspicious-include) */

#include <criterion/criterion.h>

enum {
    GRANTED = 1,
    NOT_GRANTED = 2,
    DAEMON_WENT_ON = 4,
    DAEMON_BACKED_OFF = 8,
    EVERY_OUTCOME = 15
};

static game_region_t region;
static game_holds_t holds;
static streamd_handle held;

static void set_up(uint32_t max_handles)
{
    world_open(2, max_handles);
    region.shared = world.client->region;
    holds_init(&holds, &region, NULL);
    cr_assert(RESERVE_ZEROED(holds.states, holds.state_capacity, max_handles));
}

/* ---- Holds ---- */

static void use_asset(void)
{
    streamd_handle handle;
    uint8_t out[MOST_BLOCK_BYTES];
    bool ready = streamd_acquire(world.client, &world.use, &handle) == STREAMD_OK;
    checker_reach(ready ? GRANTED : NOT_GRANTED);
    if (!ready)
        return;
    EXPECT(streamd_read(world.client, handle, 0, out, world.facts.bytes, NULL) == STREAMD_OK);
    EXPECT(world_has_bytes(out));
    EXPECT(streamd_release(world.client, handle) == STREAMD_OK);
}

/* As content_withdraw_whole, and what follows it. */
static void evict_unless_held(void)
{
    table_set_whole(&world.writer, world.entry, false);
    bool is_held = holds_newly_hold(&holds, world.facts.id);
    checker_reach(is_held ? DAEMON_BACKED_OFF : DAEMON_WENT_ON);
    if (is_held) {
        table_set_whole(&world.writer, world.entry, true);
    } else {
        world_evict(START_UNIT);
        table_remove_entry(&world.writer, world.entry);
    }
}

static const scenario_t evicting = {.threads = {evict_unless_held, use_asset}};

Test(holds, first_use_against_a_load)
{
    const scenario_t loading = {.threads = {world_publish, use_asset}};
    set_up(1);
    expect_sound(&loading, GRANTED | NOT_GRANTED);
    expect_needed(&loading, "cell_store", "store", memory_order_relaxed);
    expect_needed(&loading, "cells_find", "load", memory_order_relaxed);
}

Test(holds, first_use_against_eviction)
{
    set_up(1);
    world_publish();
    expect_sound(&evicting, EVERY_OUTCOME);
    expect_needed(&evicting, "entry_read", "load &entry->state", memory_order_acquire);
}

Test(holds, repeated_use_against_eviction)
{
    set_up(1);
    world_publish();
    use_asset();
    expect_sound(&evicting, EVERY_OUTCOME);
    expect_needed(&evicting, "try_take", "exchange", memory_order_acq_rel);
    expect_needed(&evicting, "is_still_whole", "load &entry->state", memory_order_acquire);
    expect_needed(&evicting, "table_set_whole", "fence", memory_order_acq_rel);
    expect_needed(&evicting, "streamd_release", "exchange", memory_order_relaxed);
}

static void lower_limit_and_evict(void)
{
    lower_limit(&holds);
    evict_unless_held();
}

Test(holds, in_a_high_slot_against_a_lowered_limit)
{
    const scenario_t limiting = {.threads = {lower_limit_and_evict, use_asset}};
    const uint32_t slots = 2 * SLOTS_PER_RUN;
    set_up(slots);
    world_publish();
    use_asset();
    for (uint32_t i = 0; i < slots; i++)
        holds.states[i] = PEEK(region.shared.states[i]);
    POKE(region.shared.header->holds_in_use, slots);
    for (unsigned i = 0; i < LANES; i++)
        POKE(world.client->lanes[i].next_hold, SLOTS_PER_RUN);
    expect_sound(&limiting, EVERY_OUTCOME);
    expect_needed(&limiting, "is_below_limit", "load", memory_order_acquire);
}

static bool polled_ready;
static uint32_t serial_seen;

static void poll_hold(void)
{
    polled_ready = streamd_poll(world.client, held) == STREAMD_OK;
}

static void retire_entry(void)
{
    table_retire_entry(&world.writer, world.entry);
    serial_seen = bound_serial(NULL, &(game_hold_t){.shared = region.shared.holds});
}

static void expect_agreement(void)
{
    EXPECT(!polled_ready || serial_seen == world.serial);
    checker_reach(polled_ready ? GRANTED : NOT_GRANTED);
}

Test(holds, binding_against_a_reload)
{
    const scenario_t reloading = {{retire_entry, poll_hold}, .afterwards = expect_agreement};
    set_up(1);
    cr_assert_eq(streamd_acquire(world.client, &world.use, &held), STREAMD_DISCONNECTED);
    world_publish();
    expect_sound(&reloading, GRANTED | NOT_GRANTED);
    expect_needed(&reloading, "view_bind", "exchange", memory_order_acq_rel);
    expect_needed(&reloading, "view_bind", "load &entry->state", memory_order_acquire);
}

static void recycle_entry(void)
{
    table_remove_entry(&world.writer, world.entry);
    table_add_entry(&world.writer, &(entry_facts_t){.id = 2}, 0, &(uint32_t){0});
}

static void read_facts(void)
{
    entry_facts_t facts;
    uint64_t serial = entry_read(world.writer.table.entries, &facts) >> 32;
    EXPECT(!serial || facts.id == (serial == 1 ? world.facts.id : 2));
    checker_reach(1U << serial);
}

Test(holds, facts_against_a_recycled_entry)
{
    set_up(1);
    world_publish();
    const scenario_t recycling = {{recycle_entry, read_facts},
                                  .racy = &world.writer.table.entries->facts,
                                  .racy_bytes = sizeof(entry_facts_t),
                                  .racy_cell_bytes = sizeof(entry_facts_t)};
    expect_sound(&recycling, 7);
    expect_needed(&recycling, "table_remove_entry", "fence", memory_order_relaxed);
    expect_needed(&recycling, "table_add_entry", "store", memory_order_relaxed);
    expect_needed(&recycling, "entry_read", "fence", memory_order_relaxed);
}

/* ---- Pins. The heap is not racy here, so a pinned read that a write could overlap fails. ---- */

static uint32_t targets[2]; /* units; zero to evict */
static unsigned steps;

static void pin_and_read(void)
{
    streamd_span span;
    bool pinned = streamd_pin(world.client, held, 0, &span) == STREAMD_OK;
    checker_reach(pinned ? GRANTED : NOT_GRANTED);
    EXPECT(!pinned || world_has_bytes(span.data));
    streamd_unpin(world.client, held);
}

/* As compactor_claim, and what follows it. */
static void change_unless_pinned(void)
{
    uint32_t at = START_UNIT;
    for (unsigned i = 0; i < steps; at = targets[i++]) {
        table_claim_block(&world.writer, world.slot, true);
        bool pinned = holds_pin(&holds, world_owner());
        checker_reach(pinned ? DAEMON_BACKED_OFF : DAEMON_WENT_ON);
        if (pinned) {
            table_claim_block(&world.writer, world.slot, false);
            return;
        }
        if (targets[i])
            world_move(at, targets[i]);
        else
            world_evict(at);
    }
}

static const scenario_t pinning = {.threads = {change_unless_pinned, pin_and_read}};

static void check_pin(unsigned step_count, uint32_t first, uint32_t second)
{
    set_up(1);
    world_publish();
    cr_assert_eq(streamd_acquire(world.client, &world.use, &held), STREAMD_OK);
    steps = step_count;
    targets[0] = first;
    targets[1] = second;
    expect_sound(&pinning, EVERY_OUTCOME);
    expect_needed(&pinning, "streamd_pin", "exchange", memory_order_acq_rel);
    expect_needed(&pinning, "streamd_pin", "claimed", memory_order_acquire);
    expect_needed(&pinning, "table_claim_block", "fence", memory_order_acq_rel);
    expect_needed(&pinning, "streamd_unpin", "exchange", memory_order_relaxed);
    expect_needed(&pinning, "holds_pin", "fence", memory_order_relaxed);
}

Test(pins, against_eviction)
{
    check_pin(1, 0, 0);
}

Test(pins, against_a_downward_move)
{
    check_pin(1, START_UNIT - 1, 0);
}

Test(pins, against_an_upward_move_and_then_another)
{
    check_pin(2, START_UNIT + 1, START_UNIT + 2);
}
