/* A reader copies a block while the daemon moves or evicts it. */
#include "tests/orderings/world.h"

#include <criterion/criterion.h>

enum {
    COPIED = 1,
    GONE = 2
};

static uint32_t targets[2]; /* units; zero for no move */
static bool evicts;

static void daemon_thread(void)
{
    uint32_t at = START_UNIT;
    for (unsigned i = 0; i < 2 && targets[i]; at = targets[i++]) {
        table_claim_block(&world.writer, world.slot, true);
        world_move(at, targets[i]);
    }
    if (evicts)
        world_evict(at);
}

static void reader_thread(void)
{
    const mapping_t *mapping = &world.client->mappings[1];
    uint8_t out[MOST_BLOCK_BYTES] = {0};
    bool copied =
        block_copy(mapping, mapping->table.slots, world_owner(), 0, world.facts.bytes, out);
    EXPECT(!copied || world_has_bytes(out));
    checker_reach(copied ? COPIED : GONE);
}

static const scenario_t copying = {{daemon_thread, reader_thread},
                                   .racy = world.heap,
                                   .racy_bytes = sizeof world.heap,
                                   .racy_cell_bytes = HEAP_UNIT};

static void set_up(uint32_t block_units)
{
    world_open(block_units, 1);
    world_publish();
}

static void check_move(int direction)
{
    set_up(3);
    for (int distance = 3; distance; distance--) {
        *targets = START_UNIT + direction * distance;
        expect_sound(&copying, COPIED);
    }
    expect_needed(&copying, "publish", "store &slot->version", memory_order_relaxed);
    expect_needed(&copying, "table_continue_move", "store &place->done", memory_order_relaxed);
    expect_needed(&copying, "table_continue_move", "fence", memory_order_relaxed);
    expect_needed(&copying, "place_read", "load &slot->version", memory_order_relaxed);
    expect_needed(&copying, "place_read", "fence", memory_order_relaxed);
    expect_needed(&copying, "copy_moving", "fence", memory_order_relaxed);
    expect_needed(&copying, "copy_moving", "done", memory_order_relaxed);
    expect_needed(&copying, "block_copy", "fence", memory_order_relaxed);
}

Test(moves, downward)
{
    check_move(-1);
}

Test(moves, upward)
{
    check_move(1);
}

/* The second move fills the place that the reader may still be looking at. */
Test(moves, up_and_down_again)
{
    set_up(2);
    targets[0] = START_UNIT + 1;
    targets[1] = START_UNIT;
    expect_sound(&copying, COPIED);
}

Test(moves, down_and_up_again)
{
    set_up(2);
    targets[0] = START_UNIT - 1;
    targets[1] = START_UNIT;
    expect_sound(&copying, COPIED);
}

Test(moves, evicted_and_replaced)
{
    set_up(2);
    evicts = true;
    expect_sound(&copying, COPIED | GONE);
    expect_needed(&copying, "publish", "fence", memory_order_relaxed);
    expect_needed(&copying, "block_copy", "fence", memory_order_relaxed);
    *targets = START_UNIT + 1;
    expect_sound(&copying, COPIED | GONE);
}
