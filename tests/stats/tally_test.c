#include "base/memory.h"
#include "daemon/stats/queries.h"
#include "schema/names.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>

static usage_row_t usage_of(const batch_t *batch, const char *context, const char *asset)
{
    for (size_t i = 0; i < batch->usage_count; i++)
        if (batch->usages[i].context == name_id(context) &&
            batch->usages[i].asset == name_id(asset))
            return batch->usages[i];
    return (usage_row_t){0};
}

static stay_row_t stay_of(const batch_t *batch, const char *context)
{
    for (size_t i = 0; i < batch->stay_count; i++)
        if (batch->stays[i].context == name_id(context))
            return batch->stays[i];
    return (stay_row_t){0};
}

Test(tally, a_use_counts_for_its_context_or_for_all_active_ones)
{
    batch_t batch = run_of("+world @10 +cave @12 drip*4 shot:cave @20 -cave @30 wind -world");
    cr_expect_eq(usage_of(&batch, "world", "drip").uses, 4);
    cr_expect_eq(usage_of(&batch, "cave", "drip").uses, 4);
    cr_expect_eq(usage_of(&batch, "cave", "drip").own_uses, 2);
    cr_expect_eq(usage_of(&batch, "world", "shot").uses, 0);
    cr_expect_eq(usage_of(&batch, "cave", "wind").uses, 0);
    cr_expect_float_eq(usage_of(&batch, "world", "drip").first_use_s, 12, 1e-9);
    cr_expect_float_eq(usage_of(&batch, "cave", "drip").first_use_s, 2, 1e-9);
    cr_expect_float_eq(stay_of(&batch, "world").played_s, 30, 1e-9);
    cr_expect_float_eq(stay_of(&batch, "world").own_s + stay_of(&batch, "cave").own_s, 30, 1e-9);
    batch_clear(&batch);
}

Test(tally, nested_entries_are_one_visit_and_a_stray_exit_is_none)
{
    batch_t batch = run_of("-a +a @1 +a x @2 -a x @3 -a -a @9 +a @12 x -a");
    cr_expect_eq(stay_of(&batch, "a").visits, 2);
    cr_expect_float_eq(stay_of(&batch, "a").played_s, 6, 1e-9);
    usage_row_t usage = usage_of(&batch, "a", "x");
    cr_expect(usage.uses == 3 && usage.visits == 2 && usage.last_visit == 2);
    cr_expect_float_eq(usage_first_use_s(&usage), 2, 1e-9);
    batch_clear(&batch);
}

Test(tally, uses_outside_any_visit_still_get_a_rate)
{
    batch_t batch = run_of("click @5 beep:menu @10 click @15 beep:menu @500 click");
    stay_row_t none = stay_of(&batch, NO_CONTEXT_NAME);
    cr_expect_eq(usage_of(&batch, NO_CONTEXT_NAME, "click").uses, 3);
    cr_expect_eq(none.visits, 2);
    cr_expect_float_eq(none.played_s, 10, 1e-9);
    cr_expect_float_eq(none.own_s + stay_of(&batch, "menu").own_s, 15, 1e-9);
    batch_clear(&batch);
}

Test(tally, the_strictest_latency_and_the_box_around_sound_uses_are_kept)
{
    tally_t *tally = tally_create(NULL, NULL);
    const streamd_box boxes[] = {
        {{0, 0, 0}, {1, 1, 1}}, {{NAN, 0, 0}, {1, 1, INFINITY}}, {{-2, 0, 3}, {0, 0, 4}}};
    const uint32_t waits[] = {500, 40, 2000};
    play(tally, "+world +cave");
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        tally_use_t use = use_of("x", 1, 0);
        use.box = &boxes[i];
        use.latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, 0, waits[i]);
        tally_use(tally, &use);
        tally_late(tally, &use, LATE_EVICTED);
    }
    batch_t batch = tally_take(tally, 0);
    usage_row_t usage = usage_of(&batch, "cave", "x");
    cr_expect(usage.latency.level == STREAMD_LATENCY_LOW && usage.latency.ms == 40);
    cr_expect_arr_eq(&usage.box, (&(streamd_box){{-2, 0, 0}, {1, 1, 4}}), sizeof usage.box);
    cr_expect_eq(usage.late[LATE_EVICTED], 3);
    cr_expect_eq(usage_of(&batch, "world", "x").late[LATE_EVICTED], 0);
    batch_clear(&batch);
    tally_destroy(tally);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Contexts have one letter. Gives, say, "ab ab bc". */
static const char *links_of(const char *script)
{
    batch_t batch = run_of(script);
    char transitions[32][3] = {""};
    size_t count = 0;
    for (size_t i = 0; i < batch.transition_count; i++)
        for (uint64_t visit = 0; visit < batch.transitions[i].visits; visit++, count++)
            for (size_t each = 0; each < batch.stay_count; each++) {
                if (batch.stays[each].context == batch.transitions[i].context)
                    transitions[count][0] = batch.stays[each].name[0];
                if (batch.stays[each].context == batch.transitions[i].next)
                    transitions[count][1] = batch.stays[each].name[0];
            }
    batch_clear(&batch);
    qsort(transitions, count, sizeof *transitions, by_text);
    for (size_t i = 1; i < count; i++)
        transitions[i - 1][2] = ' ';
    return scratch_keep(text_copy((const char *)transitions));
}

Test(tally, what_came_next)
{
    cr_expect_str_eq(links_of("+a @60 -a @600 +b @660 -b +a @720 -a +b @800"), "ab ab ba");
    cr_expect_str_eq(links_of("+a @55 +b @60 -a @115 +c @120 -b @180 -c"), "ab bc", "overlapping");
    cr_expect_str_eq(links_of("+w @1 +a @55 +b @60 -a @120 -w -b"), "ab", "within a long one");
    cr_expect_str_eq(links_of("+a @20 +g @22 -g @60 -a +b @120 -b"), "ab", "a short one within");
    cr_expect_str_eq(links_of("+a @58 +g @60 -a +b @60.5 -g @120 -b"), "ab gb",
                     "one at the border");
    cr_expect_str_eq(links_of("+a @60 -a +g @61 -g +b @120 -b +c"), "ab ag bc gb", "one between");
    cr_expect_str_eq(links_of("+a @1 -a +b @2 -b +c @3 -c +d @4"), "ab bc cd", "all short");
    cr_expect_str_eq(links_of("+a @60 -a +a @120 -a"), "", "the same again");
}

static void count_wake(void *wakes)
{
    ++*(int *)wakes;
}

Test(tally, a_batch_holds_only_what_changed)
{
    int wakes = 0;
    tally_t *tally = tally_create(count_wake, &wakes);
    cr_expect_not(tally_busy(tally));
    batch_t first = tally_take(tally, play(tally, "+a x y z @1"));
    batch_t second = tally_take(tally, play(tally, "y @3"));
    cr_expect(second.usage_count == 1 && second.asset_count == 1 && second.run == first.run);
    cr_expect(second.usages[0].visits == 0 && second.stays[0].visits == 0);
    cr_expect_float_eq(second.stays[0].played_s, 2, 1e-9);
    batch_t third = tally_end_run(tally, 4000000);
    batch_t fourth = tally_take(tally, play(tally, "@5 y -a"));
    cr_expect(fourth.run != third.run && fourth.stays[0].visits == 1);
    cr_expect_float_eq(fourth.usages[0].first_use_s, 1, 1e-9);
    cr_expect(wakes == 1 && !tally_busy(tally));
    batch_clear(&first);
    batch_clear(&second);
    batch_clear(&third);
    batch_clear(&fourth);
    tally_destroy(tally);
}

static void save(tally_t *tally, store_t *store, int64_t now_us)
{
    failure_t failure;
    batch_t batch = tally_take(tally, now_us);
    cr_assert(runs_add(store, &batch, &failure));
    batch_clear(&batch);
}

static void expect_same_detail(store_t *const stores[2], const char *context)
{
    failure_t failure;
    context_detail_t a = {0};
    context_detail_t b = {0};
    cr_assert(query_context(stores[0], name_id(context), &a, &failure));
    cr_assert(query_context(stores[1], name_id(context), &b, &failure));
    cr_assert(a.asset_count && a.asset_count == b.asset_count &&
              a.successor_count == b.successor_count);
    cr_expect(a.stay.visits == b.stay.visits && b.stay.runs == 1);
    cr_expect_float_eq(a.stay.own_s, b.stay.own_s, 1e-6);
    for (size_t i = 0; i < a.asset_count; i++) {
        const usage_row_t *x = &a.assets[i].usage;
        const usage_row_t *y = &b.assets[i].usage;
        cr_expect(x->uses == y->uses && x->visits == y->visits && x->last_visit == y->last_visit);
        cr_expect_float_eq(x->first_use_s, y->first_use_s, 1e-6);
        cr_expect_float_eq(x->last_use_s, y->last_use_s, 1e-6);
    }
    for (size_t i = 0; i < a.successor_count; i++)
        cr_expect_eq(a.successors[i].transition.visits, b.successors[i].transition.visits);
    context_detail_clear(&a);
    context_detail_clear(&b);
}

Test(tally, how_a_run_is_cut_into_batches_changes_nothing)
{
    static const char *const words[] = {"+a", "-a", "-a", "+b", "-b",  "-b",
                                        "+c", "-c", "-c", "x",  "y*3", "z:b"};
    store_t *stores[] = {open_store("whole.db"), open_store("cut.db")};
    tally_t *tallies[] = {tally_create(NULL, NULL), tally_create(NULL, NULL)};
    uint64_t seed = 7;
    int64_t now_us = 0;
    for (int step = 0, second = 0; step < 3000; step++) {
        char script[32];
        second += (int)random_below(&seed, 9);
        snprintf(script, sizeof script, "@%d %s", second,
                 words[random_below(&seed, COUNT_OF(words))]);
        play(tallies[0], script);
        now_us = play(tallies[1], script);
        if (!random_below(&seed, 5))
            save(tallies[1], stores[1], now_us);
    }
    for (int i = 0; i < 2; i++) {
        save(tallies[i], stores[i], now_us);
        tally_destroy(tallies[i]);
    }
    expect_same_detail(stores, "a");
    expect_same_detail(stores, "b");
    expect_same_detail(stores, NO_CONTEXT_NAME);
    store_close(stores[0]);
    store_close(stores[1]);
}
