/* An asset's contents in several variants, and what clients of release 1.0 find. */
#include "tests/core/rig.h"

#include <criterion/criterion.h>

static rig_t *rig;

static void set_up(uint64_t budget, uint64_t sound_bytes)
{
    rig = rig_create(budget);
    for (size_t i = 0; i < RIG_FILES; i++)
        rig->files[i] = (rig_file_t){sound_bytes + 2 * i, .is_sound = true};
    core_set_rules(rig->core, &(rule_t){"*", .store = STREAMD_STORE_COMPACT}, 1);
}

static void tear_down(void)
{
    rig_destroy(rig);
}

TestSuite(variants, .fini = tear_down);

Test(variants, a_compact_sound_takes_21_percent_at_most_in_the_heap_and_in_reads)
{
    set_up(64 << 20, 0);
    for (unsigned file = 0; file < 60; file++) {
        uint64_t bytes = rig->files[file].bytes = 10000 + 2 * 37 * file * file;
        uint64_t before = rig_status(rig).used_bytes;
        rig_hold_t *hold = rig_open(rig, file, file, false, 1 + file % 3);
        rig_settle(rig);
        cr_assert_eq(rig_read(rig, hold, 0, bytes), bytes);
        cr_expect_leq(rig_status(rig).used_bytes - before, bytes * 21 / 100);
        cr_expect_leq(rig->files[file].bytes_read, bytes * 21 / 100);
    }
}

Test(variants, a_hold_that_asks_for_exact_gets_it_beside_the_compact_one)
{
    set_up(1 << 20, 100000);
    rig->holds[1].store = STREAMD_STORE_EXACT;
    rig_hold_t *usual = rig_open(rig, 0, 0, false, STREAMD_LATENCY_LOW);
    rig_hold_t *exact = rig_open(rig, 1, 0, false, STREAMD_LATENCY_LOW);
    rig_settle(rig);
    cr_expect_eq(rig_read(rig, usual, 0, 100000), 100000);
    cr_expect_eq(rig_read(rig, exact, 0, 100000), 100000);
    cr_expect(usual->state & ENTRY_COMPACT);
    cr_expect_not(exact->state & ENTRY_COMPACT);
}

Test(variants, an_old_client_finds_what_was_loaded_before_and_after_it_came)
{
    set_up(1 << 20, 30000);
    for (unsigned file = 0; file < 2; file++) {
        rig->holds[file].store = STREAMD_STORE_EXACT;
        rig_open(rig, file, file, false, STREAMD_LATENCY_LOW);
        rig_settle(rig);
        core_note_client(rig->core, false, true);
    }
    rig->mapping.table.entry_index.small = rig->mapping.table.slot_index.small = NULL;
    for (unsigned file = 0; file < 2; file++)
        cr_expect_eq(rig_read(rig, &rig->holds[file], 0, 30000), 30000);
}

Test(variants, blocks_past_the_small_index_are_found)
{
    set_up(8 << 20, 0);
    uint64_t bytes = rig->files[0].bytes = 30 << 20;
    core_set_budget(rig->core, 16 << 10); /* for small blocks */
    rig_hold_t *cursor = rig_open(rig, 0, 0, true, STREAMD_LATENCY_LOW);
    rig_settle(rig);
    core_set_budget(rig->core, 8 << 20);
    rig_open(rig, 1, 0, false, STREAMD_LATENCY_LOW);
    rig_settle(rig);
    cr_expect_eq(rig_read(rig, cursor, 0, bytes), bytes);
    cr_expect(rig->mapping.table.header->full_index_in_use);
}

Test(variants, a_failed_open_refuses_only_the_holds_of_its_variant)
{
    set_up(1 << 20, 100000);
    rig->files[0].compact_fails = true;
    rig->holds[1].store = STREAMD_STORE_EXACT;
    rig_hold_t *compact = rig_open(rig, 0, 0, false, STREAMD_LATENCY_LOW);
    rig_hold_t *exact = rig_open(rig, 1, 0, false, STREAMD_LATENCY_HIGH);
    rig_settle(rig);
    cr_expect_eq(compact->error, STREAMD_ERROR_READ);
    cr_expect_eq(exact->error, STREAMD_OK);
    cr_expect_eq(rig_read(rig, exact, 0, 100000), 100000);
}

Test(variants, a_request_for_the_bytes_gives_way_to_a_compact_sound_that_is_still_loading)
{
    set_up(1 << 20, 100000);
    rig->holds[0].kind = STREAMD_KIND_SOUND;
    rig_hold_t *sound = rig_open(rig, 0, 0, false, STREAMD_LATENCY_HIGH);
    rig_tick(rig, 0);
    rig_finish(rig, 0);
    rig->holds[1] = (rig_hold_t){.kind = STREAMD_KIND_BLOB, .store = STREAMD_STORE_EXACT};
    rig_hold_t *bytes = rig_open(rig, 1, 0, false, STREAMD_LATENCY_LOW);
    rig_settle(rig);
    cr_expect_eq(bytes->error, STREAMD_ERROR_WRONG_KIND);
    cr_expect_eq(rig_read(rig, sound, 0, 100000), 100000);
}

Test(variants, a_hold_with_no_kind_joins_a_cursor_on_the_bytes_of_a_sound)
{
    set_up(1 << 20, 300000);
    rig->holds[0].kind = STREAMD_KIND_BLOB;
    rig_hold_t *cursor = rig_open(rig, 0, 0, true, STREAMD_LATENCY_HIGH);
    rig_settle(rig);
    rig_hold_t *any = rig_open(rig, 1, 0, false, STREAMD_LATENCY_HIGH);
    rig_settle(rig);
    cr_expect_eq(rig_read(rig, any, 0, 300000), 300000);
    cr_expect_eq(any->facts.kind, STREAMD_KIND_BLOB);
    cr_expect_eq(rig_read(rig, cursor, 0, 1000), 1000);
}

Test(variants, a_cursor_on_a_blob_of_3_gib_holds_two_blocks)
{
    set_up(1 << 20, 0);
    rig->files[0] = (rig_file_t){.bytes = UINT64_C(3) << 30};
    rig->holds[1].cursor.frame = rig->files[0].bytes - 70000;
    rig_hold_t *reference = rig_open(rig, 0, 0, false, STREAMD_LATENCY_LOW);
    rig_hold_t *cursor = rig_open(rig, 1, 0, true, STREAMD_LATENCY_HIGH);
    rig_settle(rig);
    cr_expect_eq(reference->error, STREAMD_ERROR_TOO_LARGE);
    cr_expect_eq(rig_read(rig, cursor, cursor->cursor.frame, 70000), 70000);
    cr_expect_eq(rig_status(rig).held_bytes, 2 * (64 << 10));
}
