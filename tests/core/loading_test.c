/* The order of loads, and who gets room. */
#include "base/memory.h"
#include "daemon/core/types/profile.h"
#include "schema/names.h"
#include "tests/core/rig.h"

#include <criterion/criterion.h>

static rig_t *rig;

static void set_up(uint64_t budget, uint64_t file_bytes)
{
    rig = rig_create(budget);
    for (size_t i = 0; i < RIG_FILES; i++)
        rig->files[i].bytes = file_bytes;
}

static void tear_down(void)
{
    rig_destroy(rig);
}

TestSuite(loading, .fini = tear_down);

/* Enters a context whose list is the first `count` files, the first the most played. */
static void enter_level(unsigned count)
{
    profile_t *profile = NEW(profile_t);
    *profile = (profile_t){name_id("level"), 600, 600, NEW_ARRAY(profile_asset_t, count),
                           .asset_count = count};
    for (unsigned i = 0; i < count; i++)
        profile->assets[i] = (profile_asset_t){text_format("files/%04u", i),
                                               STREAMD_KIND_BLOB,
                                               {STREAMD_LATENCY_LOW, 10},
                                               1.0F / (float)(i + 1),
                                               .bytes = rig->files[i].bytes};
    core_set_game_connected(rig->core, true);
    core_enter(rig->core, name_id("level"));
    core_give_profile(rig->core, profile);
    while (!rig->job_count)
        rig_tick(rig, 10);
}

static rig_hold_t *load(size_t index, unsigned file, streamd_latency level)
{
    rig_hold_t *hold = rig_open(rig, index, file, false, level);
    rig_settle(rig);
    return hold;
}

Test(loading, the_list_loads_most_played_first)
{
    set_up(8 << 20, 4096);
    enter_level(50);
    for (unsigned file = 0; file < 50; file++)
        for (int open_then_read = 0; open_then_read < 2; open_then_read++) {
            cr_assert_eq(rig_job_file(rig, 0), file);
            rig_finish(rig, 0);
        }
    cr_expect_eq(rig->job_count, 0);
}

Test(loading, an_urgent_miss_overtakes_a_thousand_precache_loads)
{
    set_up(8 << 20, 4096);
    enter_level(1000);
    rig_hold_t *miss = rig_open(rig, 0, 1500, false, STREAMD_LATENCY_MED);
    rig_tick(rig, 0);
    for (int running_open_read = 0; running_open_read < 3; running_open_read++)
        rig_finish(rig, 0);
    cr_expect(rig_bind(rig, miss));
    cr_expect_eq(miss->late, 0);
    cr_expect_gt(rig_status(rig).planned_loads, 990);
}

Test(loading, a_high_latency_miss_lets_the_list_go_first_but_is_still_on_time)
{
    set_up(8 << 20, 4096);
    enter_level(1000);
    rig_hold_t *miss = rig_open(rig, 0, 1500, false, STREAMD_LATENCY_HIGH);
    while (!rig_bind(rig, miss))
        rig_finish(rig, 0);
    cr_expect_eq(rig->files[10].reads, 1);
    cr_expect_eq(miss->late, 0);
}

Test(loading, misses_load_by_deadline)
{
    set_up(1 << 20, 4096);
    rig_open(rig, 0, 0, false, STREAMD_LATENCY_HIGH);
    rig_open(rig, 1, 1, false, STREAMD_LATENCY_LOW);
    rig_open(rig, 2, 2, false, STREAMD_LATENCY_MED);
    rig_tick(rig, 0);
    for (const char *file = "112200"; *file; file++) {
        cr_assert_eq(rig_job_file(rig, 0), (unsigned)(*file - '0'));
        rig_finish(rig, 0);
    }
    cr_expect(rig->holds[1].late == 1 && rig->holds[1].cause == LATE_NEVER_SEEN);
    cr_expect_eq(rig->holds[0].late + rig->holds[2].late, 0);
}

Test(loading, other_loads_go_on_around_a_stalled_one)
{
    set_up(1 << 20, 4096);
    rig_hold_t *stalled = rig_open(rig, 0, 0, false, STREAMD_LATENCY_MED);
    rig_tick(rig, 0);
    rig_finish(rig, 0);
    rig_hold_t *other = rig_open(rig, 1, 1, false, STREAMD_LATENCY_MED);
    rig_tick(rig, 40000);
    rig_finish(rig, 1);
    rig_finish(rig, 1);
    cr_expect(rig_bind(rig, other) && !other->late);
    cr_expect_not(rig_bind(rig, stalled));
    rig_finish(rig, 0);
    cr_expect_eq(rig_read(rig, stalled, 0, 4096), 4096);
}

Test(loading, a_load_that_nobody_wants_is_cancelled)
{
    set_up(16 << 20, 8 << 20);
    rig_hold_t *running = rig_open(rig, 0, 0, false, STREAMD_LATENCY_MED);
    rig_hold_t *waiting = rig_open(rig, 1, 1, false, STREAMD_LATENCY_HIGH);
    rig_tick(rig, 0);
    rig_finish(rig, 0);
    rig_close(rig, running);
    rig_close(rig, waiting);
    rig_settle(rig);
    cr_expect(rig->files[0].reads == 1 && rig->files[0].bytes_read < 1 << 20);
    cr_expect_eq(rig->files[1].reads, 0);
    cr_expect_eq(rig_status(rig).used_bytes, 0);
}

Test(loading, releasing_and_acquiring_during_a_load_makes_one_load)
{
    set_up(16 << 20, 2 << 20);
    rig_hold_t *hold = rig_open(rig, 0, 0, false, STREAMD_LATENCY_HIGH);
    for (rig_tick(rig, 0); rig->job_count; rig_finish(rig, 0)) {
        rig_close(rig, hold);
        rig_tick(rig, 0);
        rig_open(rig, 0, 0, false, STREAMD_LATENCY_HIGH);
    }
    cr_expect_eq(rig_read(rig, hold, 0, 2 << 20), 2 << 20);
    cr_expect_eq(rig->files[0].bytes_read, 2 << 20);
}

Test(loading, an_unreferenced_asset_stays_until_the_room_is_needed)
{
    set_up(1 << 20, 400 << 10);
    for (const char *file = "01010"; *file; file++)
        rig_close(rig, load(0, (unsigned)(*file - '0'), STREAMD_LATENCY_HIGH));
    cr_expect_eq(rig->files[0].bytes_read + rig->files[1].bytes_read, 800 << 10);
    cr_expect(rig_bind(rig, load(0, 2, STREAMD_LATENCY_HIGH)));
    cr_expect(rig_bind(rig, rig_open(rig, 1, 0, false, STREAMD_LATENCY_HIGH)),
              "the more used stays");
}

Test(loading, room_goes_to_the_most_urgent_and_the_rest_are_refused)
{
    set_up(1 << 20, 300 << 10);
    for (unsigned i = 0; i < 3; i++)
        cr_assert(rig_bind(rig, load(i, i, STREAMD_LATENCY_HIGH)));
    rig_hold_t *patient = load(3, 3, STREAMD_LATENCY_HIGH);
    rig_hold_t *urgent = load(4, 4, STREAMD_LATENCY_MED);
    rig_close(rig, &rig->holds[1]);
    rig_settle(rig);
    cr_expect(rig_bind(rig, urgent));
    cr_expect_eq(patient->error, STREAMD_OK);
    rig_tick(rig, 1000000);
    cr_expect_eq(patient->error, STREAMD_ERROR_NO_ROOM);
    cr_expect_eq(patient->cause, LATE_NO_ROOM);
}

Test(loading, some_room_is_kept_for_low_latency)
{
    set_up(1 << 20, 8 << 10);
    rig->files[0].bytes = 1012 << 10;
    cr_assert(rig_bind(rig, load(0, 0, STREAMD_LATENCY_HIGH)));
    cr_expect_not(rig_bind(rig, load(1, 1, STREAMD_LATENCY_HIGH)));
    cr_expect(rig_bind(rig, load(2, 2, STREAMD_LATENCY_LOW)));
}

Test(loading, fragmentation_never_fails_a_load_that_the_free_bytes_hold)
{
    set_up(1 << 20, 31 << 10);
    rig->files[100].bytes = 512 << 10;
    for (unsigned i = 0; i < 32; i++)
        load(i, i, i < 16 ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_HIGH);
    for (unsigned i = 0; i < 32; i += 2)
        rig_close(rig, &rig->holds[i]);
    cr_expect_eq(rig_read(rig, load(0, 100, STREAMD_LATENCY_HIGH), 0, 1 << 20), 512 << 10);
    for (unsigned i = 1; i < 32; i += 2)
        cr_expect_eq(rig_read(rig, &rig->holds[i], 0, 1 << 20), 31 << 10);
}

Test(loading, a_lowered_budget_is_met_as_soon_as_holds_allow)
{
    set_up(1 << 20, 200 << 10);
    for (unsigned i = 0; i < 4; i++)
        load(i, i, STREAMD_LATENCY_HIGH);
    rig_close(rig, &rig->holds[0]);
    core_set_budget(rig->core, 256 << 10);
    rig_settle(rig);
    cr_expect_eq(rig_status(rig).used_bytes, 600 << 10);
    rig_close(rig, &rig->holds[1]);
    rig_close(rig, &rig->holds[2]);
    rig_settle(rig);
    cr_expect_eq(rig_status(rig).used_bytes, 200 << 10);
    cr_expect_eq(rig_read(rig, &rig->holds[3], 0, 1 << 20), 200 << 10);
}

Test(loading, a_quiet_core_compacts_to_completion_and_then_sleeps)
{
    set_up(1 << 20, 100 << 10);
    for (unsigned i = 0; i < 6; i++)
        load(i, i, STREAMD_LATENCY_HIGH);
    rig_close(rig, &rig->holds[0]);
    core_asset_changed(rig->core, rig_asset(rig, 0));
    int64_t wake = rig->now_us;
    for (int ticks = 0; wake != CORE_NEVER; ticks++) {
        cr_assert_lt(ticks, 10);
        wake = core_tick(rig->core, wake);
    }
    cr_expect_eq(rig_status(rig).counters.moved_bytes, 500 << 10);
}

Test(loading, an_overdue_hold_is_not_refused_before_the_host_has_looked_again)
{
    set_up(1 << 20, 600 << 10);
    load(0, 0, STREAMD_LATENCY_HIGH);
    rig_close(rig, load(1, 1, STREAMD_LATENCY_HIGH));
    core_set_time(rig->core, rig->now_us + 50000);
    rig_hold_t *overdue = rig_open(rig, 1, 1, false, STREAMD_LATENCY_LOW);
    rig_tick(rig, 50000);
    rig_close(rig, &rig->holds[0]);
    rig_settle(rig);
    cr_expect(rig_bind(rig, overdue));
}

Test(loading, a_waiting_reference_stays_ready_once_an_urgent_one_has_made_its_asset_whole)
{
    enum {
        LARGE,
        SHARED,
        OTHER,
        MISSING,
        LAST
    };
    set_up(1 << 20, 8192);
    rig->files[LARGE].bytes = (1 << 20) - 12288;
    rig->files[LAST].bytes = 12288;
    rig->files[MISSING].missing = true;
    static const unsigned loaded[] = {OTHER, LARGE, SHARED};
    for (size_t i = 0; i < COUNT_OF(loaded); i++) {
        rig_hold_t *hold = rig_open(rig, i, loaded[i], false, STREAMD_LATENCY_LOW);
        rig_settle(rig);
        if (loaded[i] != LARGE)
            rig_close(rig, hold);
    }
    /* A load that is admitted behind a busy device, and cancelled, takes the whole flag off. */
    rig_open(rig, 3, MISSING, false, STREAMD_LATENCY_LOW);
    rig_tick(rig, 1);
    rig_open(rig, 0, OTHER, false, STREAMD_LATENCY_LOW);
    rig_tick(rig, 1);
    rig_close(rig, &rig->holds[0]);
    rig_settle(rig);

    rig_hold_t *patient = rig_open(rig, 4, SHARED, false, STREAMD_LATENCY_HIGH);
    rig_tick(rig, 1);
    cr_assert_not(rig_bind(rig, patient), "only the room kept for urgent holds is left");
    rig_tick(rig, 993000);
    rig_hold_t *urgent = rig_open(rig, 5, SHARED, false, STREAMD_LATENCY_LOW);
    rig_tick(rig, 1);
    cr_assert(rig_bind(rig, patient));
    rig_tick(rig, 12000);
    rig_close(rig, urgent);
    rig_open(rig, 6, LAST, false, STREAMD_LATENCY_LOW);
    rig_settle(rig);
    cr_expect_eq(patient->error, STREAMD_OK);
    cr_expect_eq(rig_read(rig, patient, 0, 8192), 8192);
}

Test(loading, files_that_are_smaller_than_was_guessed_leave_room_for_the_rest_at_once)
{
    enum {
        FILES = 1500,
        ALWAYS = 300
    };
    set_up(16 << 20, 1000);
    rule_t rules[] = {{"*", .latency = STREAMD_LATENCY_LOW},
                      {"files/0[012]*", .residency = RESIDENCY_ALWAYS}};
    core_set_rules(rig->core, rules, COUNT_OF(rules));
    core_set_game_connected(rig->core, true);
    for (unsigned file = 0; file < FILES; file++) {
        if (file == ALWAYS)
            rig_tick(rig, 1000000);
        rig_asset(rig, file);
    }
    for (int round = 0; round < 50; round++) {
        rig_settle(rig);
        rig_tick(rig, 1);
    }
    cr_expect_eq(rig_status(rig).resident_assets, FILES);
}
