#include "tests/orderings/world.h"

#include "schema/names.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <inttypes.h>

#define NAME "asset"

world_t world;

void world_open(uint32_t block_units, uint32_t max_handles)
{
    streamd_options options = {.size = sizeof options,
                               .socket = scratch_path("no-daemon"),
                               .max_handles = max_handles,
                               .max_names = 4};
    CHECK(streamd_open(&options, &world.client) == STREAMD_DISCONNECTED);
    CHECK(streamd_register_asset(world.client, NAME, STREAMD_KIND_BLOB, &world.use.asset) >= 0);
    world.use.untracked = true;

    void *table = scratch_keep(calloc(1, table_bytes_for(sizeof world.heap)));
    table_init(&world.writer, table, world.heap, sizeof world.heap, 0);
    CHECK(table_reserve(&world.writer.entries, 2) && table_reserve(&world.writer.slots, 2));
    world.client->mappings[1] = (mapping_t){.table = world.writer.table, .heap.bytes = world.heap};
    atomic_store(&world.client->newest, 1);

    uint32_t bytes = block_units * HEAP_UNIT;
    world.facts = (entry_facts_t){.id = world.use.asset.id,
                                  .bytes = bytes,
                                  .head_bytes = bytes,
                                  .name_check = name_check(NAME),
                                  .kind = STREAMD_KIND_BLOB,
                                  .body_shift = 12};
    for (uint32_t i = 0; i < bytes; i++)
        world.bytes[i] = (uint8_t)(1 + i);
}

void world_publish(void)
{
    world.entry = table_add_entry(&world.writer, &world.facts, 0, &world.serial);
    memcpy(world.heap + START_UNIT * HEAP_UNIT, world.bytes, world.facts.bytes);
    world.slot =
        table_add_block(&world.writer, world_owner(), START_UNIT * HEAP_UNIT, world.facts.bytes);
    table_set_whole(&world.writer, world.entry, true);
}

static void overwrite(uint32_t unit)
{
    uint8_t other[HEAP_UNIT] = {0xff};
    memcpy(world.heap + unit * HEAP_UNIT, other, sizeof other);
}

void world_move(uint32_t from_unit, uint32_t to_unit)
{
    uint32_t units = world.facts.bytes / HEAP_UNIT;
    table_begin_move(&world.writer, world.slot, to_unit * HEAP_UNIT);
    CHECK(table_continue_move(&world.writer, world.slot, &(uint64_t){UINT64_MAX}));
    for (uint32_t unit = from_unit; unit < from_unit + units; unit++)
        if (unit < to_unit || unit >= to_unit + units)
            overwrite(unit);
}

void world_evict(uint32_t unit)
{
    table_remove_block(&world.writer, world.slot);
    for (uint32_t i = 0; i < world.facts.bytes / HEAP_UNIT; i++)
        overwrite(unit + i);
    table_add_block(&world.writer, block_owner(2, 0), unit * HEAP_UNIT, world.facts.bytes);
}

bool world_has_bytes(const uint8_t *bytes)
{
    uint8_t copy[MOST_BLOCK_BYTES];
    memcpy(copy, bytes, world.facts.bytes);
    return !__builtin_memcmp(copy, world.bytes, world.facts.bytes);
}

void expect_sound(const scenario_t *scenario, uint32_t outcomes)
{
    verdict_t verdict = checker_run(scenario, NULL);
    cr_assert_null(verdict.failure, "%s", verdict.failure);
    cr_expect_eq(verdict.outcomes, outcomes, "the outcomes were %#x", verdict.outcomes);
    cr_log_info("%s: %zu executions", criterion_current_test->name, (size_t)verdict.executions);
}

void expect_needed(const scenario_t *scenario, const char *function, const char *text,
                   memory_order order)
{
    verdict_t verdict = checker_run(scenario, &(weakening_t){function, text, order});
    cr_expect(verdict.weakened, "%s has no '%s' to weaken: has it moved?", function, text);
    cr_expect(verdict.failure, "nothing fails with a weaker '%s' in %s", text, function);
}
