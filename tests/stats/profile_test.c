#include "base/memory.h"
#include "daemon/stats/rollup.h"
#include "schema/names.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static store_t *store;
static failure_t failure;

static void open_local(void)
{
    store = open_store("local.db");
}

static void close_local(void)
{
    store_close(store);
}

TestSuite(profile, .init = open_local, .fini = close_local);

/* Zero if the profile lacks the asset. */
static double rate_of(sources_t sources, const char *context, const char *name)
{
    profile_t *profile = profile_of(sources, context);
    const profile_asset_t *asset = asset_in(profile, name);
    double rate = asset ? asset->rate : 0;
    profile_free(profile);
    return rate;
}

static double local_rate(const char *context, const char *name)
{
    return rate_of((sources_t){.local = store}, context, name);
}

Test(profile, holds_rates_shares_times_and_what_was_loaded)
{
    tally_t *tally = tally_create(NULL, NULL);
    tally_loaded(
        tally, name_id("!shot"), "!shot",
        &(asset_format_t){STREAMD_KIND_SOUND, .sample_rate = 22050, .channels = 2, .bytes = 900});
    batch_t run = tally_take(
        tally, play(tally, "+a @4 !shot*30 @10 door @50 -a +b @100 -b +a @108 !shot*20 @150"));
    cr_assert(runs_add(store, &run, &failure));
    batch_clear(&run);
    tally_destroy(tally);

    profile_t *profile = profile_of((sources_t){.local = store}, "A");
    cr_assert(profile->asset_count == 2 && profile->successor_count == 1);
    cr_expect(profile->played_s == 100 && profile->visit_s == 50);
    const profile_asset_t *shot = &profile->assets[0];
    cr_expect(shot->rate == 0.5F && shot->visit_share == 1 && shot->first_use_s == 6);
    cr_expect(shot->kind == STREAMD_KIND_SOUND && shot->bytes == 900 && shot->byte_rate == 88200);
    cr_expect(shot->latency.level == STREAMD_LATENCY_LOW && shot->latency.ms == 10);
    cr_expect(profile->assets[1].visit_share == 0.5F && !profile->assets[1].bytes);
    cr_expect(!strcmp(profile->successors[0].name, "b") && profile->successors[0].share == 0.5F);
    profile_free(profile);
    cr_expect_eq(local_rate("unknown", "door"), 0);
}

Test(profile, ages_by_play_in_that_context_alone)
{
    add_run(store, 1, "+a old*100 @100");
    add_run(store, 1000000000000, "+b other @1000000");
    cr_expect_float_eq(local_rate("a", "old"), 1, 1e-6);
    add_run(store, 1000000000001, "+a new*100 @14400");
    cr_expect_float_eq(local_rate("a", "old") / local_rate("a", "new"), 0.5, 1e-6);
}

Test(profile, culls_only_after_much_play_and_several_visits)
{
    add_run(store, 1, "+long rare @60 -long +short rare @120 -short +both rare @180");
    add_run(store, 2, "+long x @20000");
    for (uint64_t run = 3; run < 7; run++)
        add_run(store, run, "+both x @1000 -both +short x @1010 -short +short @1020");
    cr_expect_gt(local_rate("both", "rare"), 0);
    add_run(store, 7, "+both x @1000");
    cr_expect_eq(local_rate("both", "rare"), 0);
    cr_expect_gt(local_rate("long", "rare"), 0);
    cr_expect_gt(local_rate("short", "rare"), 0);
    add_run(store, 8, "+both rare @1");
    cr_expect_gt(local_rate("both", "rare"), 0);
}

Test(profile, all_contexts_count_overlapping_time_and_uses_once)
{
    add_run(store, 1, "+world +a x*10 @50 -a +b x*10 y*5:b @100");
    profile_t *profile = profile_of((sources_t){.local = store}, NULL);
    cr_expect_float_eq(profile->played_s, 100, 1e-4);
    cr_expect_float_eq(asset_in(profile, "x")->rate, 0.2, 1e-6);
    cr_expect_float_eq(asset_in(profile, "y")->rate, 0.05, 1e-6);
    cr_expect_float_eq(asset_in(profile, "y")->visit_share, 1.0 / 3, 1e-6);
    profile_free(profile);
}

Test(profile, all_contexts_keep_low_latency_first_when_capped)
{
    tally_t *tally = tally_create(NULL, NULL);
    play(tally, "+a !rare rare");
    for (int i = 0; i < PROFILE_ALL_MAX_ASSETS; i++) {
        char script[32];
        snprintf(script, sizeof script, "common%d*2", i);
        play(tally, script);
    }
    batch_t run = tally_take(tally, 1000000);
    cr_assert(runs_add(store, &run, &failure));
    batch_clear(&run);
    tally_destroy(tally);
    profile_t *profile = profile_of((sources_t){.local = store}, NULL);
    cr_expect_eq(profile->asset_count, PROFILE_ALL_MAX_ASSETS);
    cr_expect(asset_in(profile, "!rare") && !asset_in(profile, "rare"));
    profile_free(profile);
}

static void expect_same_and_free(profile_t *a, profile_t *b)
{
    cr_assert(a->asset_count && a->asset_count == b->asset_count &&
              a->successor_count == b->successor_count);
    cr_expect_float_eq(a->played_s / b->played_s, 1, 1e-5);
    for (size_t i = 0; i < a->asset_count; i++) {
        const profile_asset_t *same = asset_in(b, a->assets[i].name);
        cr_assert(same);
        cr_expect_float_eq(a->assets[i].rate / same->rate, 1, 1e-5);
        cr_expect_float_eq(a->assets[i].visit_share, same->visit_share, 1e-5);
        cr_expect_float_eq(a->assets[i].first_use_s, same->first_use_s, 1e-2);
    }
    for (size_t i = 0; i < a->successor_count; i++)
        cr_expect_float_eq(a->successors[i].share, b->successors[i].share, 1e-5);
    profile_free(a);
    profile_free(b);
}

Test(profile, rolling_up_bounds_the_rows_and_changes_no_profile)
{
    store_t *rolled = open_store("rolled.db");
    uint64_t seed = 3;
    for (uint64_t run = 1; run <= 150; run++) {
        char script[128];
        int pick = (int)random_below(&seed, 40);
        snprintf(script, sizeof script, "+a @%d s%d*%d x @%d -a +%c y @900", pick, pick,
                 1 + pick % 7, 50 + pick, "bcd"[run % 3]);
        add_run(store, run, script);
        add_run(rolled, run, script);
        cr_assert(rollup_old_runs(rolled, 4, &failure));
    }
    cr_expect_str_eq(run_sql(scratch_path("rolled.db"), "SELECT count(*) FROM parts"), "65");
    cr_expect_str_eq(run_sql(scratch_path("rolled.db"), "SELECT count(*) FROM runs"), "150");
    cr_expect_eq(uses_in(rolled, "a"), uses_in(store, "a"));
    const char *contexts[] = {"a", "b", NULL};
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        expect_same_and_free(profile_of((sources_t){.local = store}, contexts[i]),
                             profile_of((sources_t){.local = rolled}, contexts[i]));
    store_close(rolled);
}

Test(profile, local_play_adds_to_a_shipped_profile_and_no_run_counts_twice)
{
    add_run(store, 1, "+a x*50 @100");
    add_run(store, 2, "+a x*10 y @100");
    const char *path = scratch_path("game/profile.db");
    cr_assert(rollup_write_profile(store, NULL, path, &failure), "%s", failure.text);
    store_t *shipped = store_open(&(store_options_t){.path = path}, NULL, &failure);
    expect_same_and_free(profile_of((sources_t){.shipped = shipped}, "a"),
                         profile_of((sources_t){.local = store}, "a"));

    add_run(store, 3, "+a z*7 @300");
    store_t *player = open_store("player.db");
    add_run(player, 3, "+a z*7 @300");
    expect_same_and_free(profile_of((sources_t){.local = store, .shipped = shipped}, "a"),
                         profile_of((sources_t){.local = store}, "a"));
    expect_same_and_free(profile_of((sources_t){.local = player, .shipped = shipped}, NULL),
                         profile_of((sources_t){.local = store}, NULL));
    store_close(player);
    store_close(shipped);
}
