#include "base/memory.h"
#include "daemon/stats/merge.h"
#include "daemon/stats/overrides.h"
#include "daemon/stats/rollup.h"
#include "schema/names.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static failure_t failure;

static bool merge(store_t *store, store_t *source)
{
    return merge_store(store, source, &(merge_counts_t){0}, &failure);
}

static void forget(store_t *store, forget_what_t what, uint64_t id)
{
    bool found = false;
    cr_assert(runs_forget(store, what, id, &found, &failure) && found);
}

static void add_runs(store_t *store, uint64_t first, uint64_t last)
{
    for (uint64_t run = first; run <= last; run++)
        add_run(store, run, "+a x @60 -a +b y*2 @90");
}

/* One roll-up of those runs. */
static store_t *rolled_up(uint64_t first, uint64_t last)
{
    store_t *plain = store_open_scratch(&failure);
    add_runs(plain, first, last);
    const char *path = scratch_path("rolled-%d-%d.db", (int)first, (int)last);
    cr_assert(rollup_write_profile(plain, NULL, path, &failure));
    store_close(plain);
    return store_open(&(store_options_t){.path = path}, NULL, &failure);
}

/* Everything in the file, but for the keys of its parts. */
static const char *contents_of(const char *name)
{
    return run_sql(
        scratch_path("%s", name),
        "SELECT group_concat(line) FROM (SELECT json_array(id, runs, started_ms, revision) AS line "
        "FROM parts"
        " UNION ALL SELECT json_array(runs.id, runs.started_ms, parts.id) FROM runs LEFT JOIN "
        "parts ON key = part"
        " UNION ALL SELECT json_array(id, context, asset, uses, aged_uses) FROM usages JOIN parts "
        "ON key = part"
        " UNION ALL SELECT json_array(id, context, next, visits) FROM links JOIN parts ON key = "
        "part"
        " UNION ALL SELECT json_array(id, name) FROM assets"
        " UNION ALL SELECT json_array(glob, field, value, set_ms) FROM overrides ORDER BY 1)");
}

Test(merge, any_order_and_any_repeats_give_the_same_database)
{
    store_t *sources[] = {open_store("0.db"), open_store("1.db"), open_store("2.db"),
                          open_store("3.db"), rolled_up(1, 4),    rolled_up(1, 6)};
    add_runs(sources[0], 1, 2);
    add_runs(sources[0], 10, 12);
    cr_assert(merge(sources[1], sources[0]) && merge(sources[2], sources[0]));
    add_run(sources[1], 10, "+a X*100 @5");
    forget(sources[2], FORGET_RUN, 11);
    forget(sources[2], FORGET_ASSET, name_id("y"));
    add_runs(sources[3], 5, 8);
    cr_assert(
        overrides_set(sources[0], &(rule_t){"x", STREAMD_LATENCY_LOW, .residency = 0}, &failure));
    cr_assert(overrides_clear(sources[3], "x", &failure));

    uint64_t seed = 5;
    const char *expected = NULL;
    for (int round = 0; round < 12; round++) {
        const char *name = scratch_keep(text_format("pool%d.db", round));
        store_t *pool = open_store(name);
        for (unsigned merged = 0; merged + 1 != 1U << COUNT_OF(sources);) {
            size_t pick = random_below(&seed, COUNT_OF(sources));
            cr_assert(merge(pool, sources[pick]), "%s", failure.text);
            merged |= 1U << pick;
        }
        cr_expect_eq(uses_in(pool, "a"), 8 + 101 + 1);
        cr_expect_eq(uses_in(pool, "b"), 2 * (8 + 1));
        store_close(pool);
        expected = expected ? expected : contents_of(name);
        cr_expect_str_eq(contents_of(name), expected);
    }
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        store_close(sources[i]);
}

Test(merge, a_run_that_was_still_growing_is_brought_up_to_date)
{
    store_t *tester = open_store("tester.db");
    store_t *pool = open_store("pool.db");
    merge_counts_t counts = {0};
    for (int batch = 0; batch < 2; batch++) {
        add_run(tester, 1, "+a x*5 @10");
        cr_assert(merge_store(pool, tester, &counts, &failure));
    }
    cr_assert(merge_store(pool, tester, &counts, &failure));
    cr_expect(counts.added == 1 && counts.updated == 1 && counts.known == 1);
    cr_expect_eq(uses_in(pool, "a"), 10);
    store_close(tester);
    store_close(pool);
}

static void expect_refused_either_way(store_t *a, store_t *b, const char *message)
{
    for (int order = 0; order < 2; order++) {
        store_t *pool = store_open_scratch(&failure);
        cr_assert(merge(pool, order ? a : b));
        uint64_t before = uses_in(pool, "a");
        cr_expect_not(merge(pool, order ? b : a));
        cr_expect(strstr(failure.text, message), "%s", failure.text);
        cr_expect_eq(uses_in(pool, "a"), before);
        store_close(pool);
    }
    store_close(a);
    store_close(b);
}

Test(merge, roll_ups_that_overlap_only_partly_are_refused)
{
    expect_refused_either_way(rolled_up(1, 4), rolled_up(3, 6), "only partly");
    store_t *forgetful = open_store("forgetful.db");
    add_runs(forgetful, 2, 9);
    forget(forgetful, FORGET_RUN, 3);
    expect_refused_either_way(rolled_up(1, 4), forgetful, "was forgotten in");
}

Test(merge, a_pool_follows_a_tester_whose_runs_are_rolled_up_in_between)
{
    store_t *tester = open_store("tester.db");
    store_t *pool = open_store("pool.db");
    for (uint64_t week = 0; week < 4; week++) {
        add_runs(tester, 1 + 50 * week, 50 + 50 * week);
        add_runs(pool, 1001 + 50 * week, 1050 + 50 * week);
        cr_assert(rollup_old_runs(tester, SIZE_MAX, &failure));
        cr_assert(merge(pool, tester), "%s", failure.text);
        cr_assert(rollup_old_runs(pool, SIZE_MAX, &failure));
        cr_expect_eq(uses_in(pool, "a"), 100 + 100 * week);
    }
    bool found;
    cr_expect_not(runs_forget(pool, FORGET_RUN, 1, &found, &failure));
    cr_expect(strstr(failure.text, "rolled up"));
    store_close(tester);
    store_close(pool);
}

Test(merge, what_was_forgotten_does_not_come_back)
{
    store_t *tester = open_store("tester.db");
    store_t *pool = open_store("pool.db");
    add_runs(tester, 1, 3);
    cr_assert(merge(pool, tester));
    forget(pool, FORGET_RUN, 1);
    forget(pool, FORGET_CONTEXT, name_id("b"));
    cr_assert(merge(pool, tester));
    cr_expect(uses_in(pool, "a") == 2 && uses_in(pool, "b") == 0);

    add_run(pool, 1, "+a x*10");
    cr_expect_eq(uses_in(pool, "a"), 12, "the rest of a forgotten run is a new one");
    store_close(tester);
    store_close(pool);
}
