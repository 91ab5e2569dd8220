/* Random holds, seeks, pins, reloads and job orders in a heap that is far too small. The rig checks
 * the core's invariants after every tick, and every byte that is read. */
#include "tests/core/rig.h"
#include "tests/support/check.h"

#include <criterion/criterion.h>

#define BUDGET (384 << 10)
#define FILES 40
#define HOLDS 24

typedef struct scenario {
    rig_t *rig;
    uint64_t seed;
    bool pins;
    bool variants;
    const uint8_t *pinned_at[HOLDS];
    uint64_t frames_played;
} scenario_t;

static uint64_t below(scenario_t *it, uint64_t limit)
{
    return random_below(&it->seed, limit);
}

static void change_motion(scenario_t *it, rig_hold_t *hold, unsigned file)
{
    uint64_t frames = it->rig->files[file].bytes / 2 + 1;
    hold->cursor = (core_cursor_t){.frame = below(it, 2) * below(it, frames),
                                   .loop_start = below(it, frames),
                                   .loop_end = below(it, 2) * below(it, frames),
                                   .speed = 1,
                                   .loop = below(it, 2)};
}

static uint64_t frame_bytes(const rig_hold_t *hold)
{
    return entry_layout(&hold->facts, hold->state).frame_bytes;
}

/* Returns how many frames it played. */
static uint64_t play(scenario_t *it, rig_hold_t *hold, uint64_t frames)
{
    core_cursor_t *cursor = &hold->cursor;
    uint64_t start = cursor->loop_start, end = cursor->loop_end;
    if (!rig_bind(it->rig, hold))
        return 0;
    uint64_t size = frame_bytes(hold);
    bool loops = cursor->loop && loop_resolve(&hold->facts, &start, &end) && cursor->frame <= end;
    if (loops && cursor->frame == end)
        cursor->frame = start;
    if (loops && frames > end - cursor->frame)
        frames = end - cursor->frame;
    frames = rig_read(it->rig, hold, size * cursor->frame, size * frames) / size;
    cursor->frame += frames;
    it->frames_played += frames;
    return frames;
}

static const uint8_t *where_is(const rig_t *rig, uint64_t owner)
{
    _Atomic uint32_t hint = 0;
    const table_slot_t *slot = slot_find(&rig->mapping.table, owner, &hint);
    place_t place;
    return slot && place_read(&rig->mapping, slot, owner, &place) && place.done == place.bytes
               ? place.to
               : NULL;
}

static void use_hold(scenario_t *it, size_t index)
{
    rig_t *rig = it->rig;
    rig_hold_t *hold = &rig->holds[index];
    if (!hold->hold) {
        unsigned file = below(it, FILES);
        change_motion(it, hold, file);
        hold->store = it->variants ? below(it, 3) : STREAMD_STORE_DEFAULT;
        rig_open(rig, index, file, below(it, rig->files[file].is_sound ? 5 : 2), 1 + below(it, 3));
    } else if (hold->error || !below(it, 6)) {
        rig_close(rig, hold);
    } else if (hold->is_cursor && !below(it, 6)) {
        change_motion(it, hold, hold->file);
        core_hold_waits(rig->core, hold->hold, rig->now_us);
    } else if (it->pins && rig_bind(rig, hold) && !below(it, 4)) {
        uint64_t owner = block_owner(hold->serial, below(it, 3));
        hold->pin = (it->pinned_at[index] = where_is(rig, owner)) ? owner : 0;
    } else if (hold->is_cursor) {
        play(it, hold, below(it, 3000));
    }
}

static void check_promises(scenario_t *it)
{
    for (size_t i = 0; i < HOLDS; i++) {
        rig_hold_t *hold = &it->rig->holds[i];
        if (hold->pin)
            cr_assert_eq(where_is(it->rig, hold->pin), it->pinned_at[i], "a pinned block moved");
        if (!hold->hold || hold->is_cursor || !rig_bind(it->rig, hold) || !hold->facts.bytes)
            continue;
        cr_assert_eq(hold->error, STREAMD_OK, "a ready reference was refused");
        cr_assert_eq(rig_read(it->rig, hold, below(it, hold->facts.bytes), 1), 1);
    }
    cr_assert_leq(rig_status(it->rig).used_bytes, BUDGET);
}

/* Once every deadline has passed, a hold is either refused or admitted. Nothing is released. */
static void check_progress(scenario_t *it)
{
    rig_t *rig = it->rig;
    for (size_t i = 0; i < HOLDS; i++)
        rig->holds[i].pin = 0;
    rig_settle(rig);
    rig_tick(rig, 1000001);
    for (int round = 0; round < 4; round++) {
        rig_tick(rig, 250000);
        rig_settle(rig);
        for (rig_hold_t *hold = rig->holds; hold < rig->holds + HOLDS; hold++) {
            if (!hold->hold || hold->error)
                continue;
            cr_assert(rig_bind(rig, hold), "an admitted hold is stuck");
            if (hold->is_cursor && frame_bytes(hold) * hold->cursor.frame < hold->facts.bytes)
                cr_assert_gt(play(it, hold, 6000), 0, "an admitted cursor is stuck");
        }
    }
}

static void run_scenario(uint64_t seed, bool pins, bool variants, core_counters_t *totals)
{
    scenario_t it = {rig_create(BUDGET), seed, pins, variants, {0}, 0};
    rig_t *rig = it.rig;
    core_set_game_connected(rig->core, true);
    for (unsigned i = 0; i < FILES; i++)
        rig->files[i] = (rig_file_t){2 * below(&it, i % 8 == 1 ? 400000
                                                    : i        ? 40000
                                                               : 1),
                                     .is_sound = i % 3 != 0};
    for (int step = 1; step <= 1500; step++) {
        unsigned file = below(&it, FILES);
        if (!below(&it, 60)) {
            rig->files[file].generation++;
            rig->files[file].missing = !below(&it, 8);
            core_asset_changed(rig->core, rig_asset(rig, file));
        }
        if (variants && !below(&it, 80)) {
            rule_t rules[] = {{"*", .store = 1 + below(&it, 2)},
                              {"*5", .residency = 1 + below(&it, 2), .store = below(&it, 3)}};
            core_set_rules(rig->core, rules, 2);
        }
        use_hold(&it, below(&it, HOLDS));
        if (rig->job_count && below(&it, 4))
            rig_finish(rig, below(&it, rig->job_count));
        else
            rig_tick(rig, (int64_t)below(&it, 20000));
        check_promises(&it);
        if (step % 250 == 0)
            check_progress(&it);
    }
    cr_assert_gt(it.frames_played, 0);
    for (size_t i = 0; i < HOLDS; i++)
        rig_close(rig, &rig->holds[i]);
    core_set_rules(rig->core, NULL, 0);
    rig_tick(rig, 1);
    cr_assert_eq(rig_status(rig).held_bytes, 0);
    totals->moves += rig_status(rig).counters.moves;
    totals->late[LATE_NO_ROOM] += rig_status(rig).counters.late[LATE_NO_ROOM];
    rig_destroy(rig);
}

static void run_scenarios(bool pins, bool variants)
{
    const char *seeds = getenv("STREAMD_TEST_SEEDS");
    core_counters_t totals = {0};
    for (uint64_t seed = seeds ? strtoull(seeds, NULL, 10) : 12; seed > 0; seed--)
        run_scenario(seed, pins, variants, &totals);
    cr_expect_gt(totals.moves, 100, "the heap was never fragmented");
    cr_expect_gt(totals.late[LATE_NO_ROOM], 100, "the heap was never full");
}

Test(core_properties, admitted_holds_make_progress_in_a_full_heap)
{
    run_scenarios(false, false);
}

Test(core_properties, pinned_blocks_stand_still)
{
    run_scenarios(true, false);
}

Test(core_properties, variants_of_one_asset_are_held_side_by_side_as_the_rules_change)
{
    run_scenarios(false, true);
}
