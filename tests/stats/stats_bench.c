/* The cost of counting a use, of reading a very large database, and of pooling playtests. */
#include "base/memory.h"
#include "schema/names.h"
#include "tests/bench/large_database.h"
#include "tests/bench/report.h"
#include "tests/stats/fixture.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#define USES_EACH_BATCH 800000 /* 2 million a second */
#define PLAYTESTS 1000
#define RUNS_EACH_PLAYTEST 4
#define ASSETS_EACH_RUN 150

static double ms_since(int64_t start_us)
{
    return (double)(clock_now_us() - start_us) / 1000;
}

static tally_use_t *make_uses(unsigned assets)
{
    static const streamd_box box = {{0, 0, 0}, {1, 1, 1}};
    tally_use_t *uses = scratch_keep(NEW_ARRAY(tally_use_t, assets));
    for (unsigned i = 0; i < assets; i++) {
        uses[i] = use_of(scratch_keep(text_format(LARGE_ASSET_NAME, i)), 1, 0);
        uses[i].box = &box;
    }
    return uses;
}

static void measure_counting(void)
{
    const unsigned assets = 1000;
    const tally_use_t *uses = make_uses(assets);
    tally_t *tally = tally_create(NULL, NULL);
    play(tally, "+level");
    double samples[9];
    uint64_t seed = 1;
    for (size_t round = 0; round < COUNT_OF(samples); round++) {
        int64_t start_us = clock_now_us();
        for (int i = 0; i < USES_EACH_BATCH; i++)
            tally_use(tally, &uses[random_below(&seed, assets)]);
        batch_t batch = tally_take(tally, start_us);
        samples[round] = USES_EACH_BATCH / ms_since(start_us) / 1000;
        CHECK(batch.usage_count == assets);
        batch_clear(&batch);
    }
    tally_destroy(tally);
    report_figure(&(figure_t){.name = "uses counted, over 1,000 assets",
                              .unit = "million/s",
                              .value = quantile(samples, COUNT_OF(samples), 0.5),
                              .at_least = 2});
}

/* With opening and closing the file, as the daemon does it. */
static double profile_ms(const char *path, const char *context, size_t expected_assets)
{
    failure_t failure;
    int64_t start_us = clock_now_us();
    store_t *store = store_open(&(store_options_t){.path = path, .cache_kib = 32}, NULL, &failure);
    CHECK(store);
    profile_t *profile = profile_of((sources_t){.local = store}, context);
    store_close(store);
    double elapsed_ms = ms_since(start_us);
    CHECK(profile->asset_count == expected_assets);
    profile_free(profile);
    return elapsed_ms;
}

static void add_playtest_run(store_t *store, const tally_use_t *uses, const char *level,
                             uint64_t *seed)
{
    tally_t *tally = tally_create(NULL, NULL);
    tally_enter(tally, name_id(level), level, 0);
    size_t first = random_below(seed, 10) * 50;
    for (size_t i = 0; i < ASSETS_EACH_RUN; i++)
        tally_use(tally, &uses[first + i]);
    batch_t run = tally_take(tally, 300000000);
    failure_t failure;
    CHECK(runs_add(store, &run, &failure));
    batch_clear(&run);
    tally_destroy(tally);
}

static void measure_large_database(void)
{
    const char *large = scratch_path("large.db");
    large_database_write(large);
    CHECK(!strcmp(
        run_sql(large, "SELECT (SELECT count(*) FROM usages) || ' ' || count(*) FROM assets"),
        "1000000 100000"));
    uint64_t seed = 2;
    store_t *store = open_store("small.db");
    add_playtest_run(store, make_uses(1000), "level", &seed);
    store_close(store);

    double large_ms[101];
    double small_ms[COUNT_OF(large_ms)];
    for (unsigned i = 0; i < COUNT_OF(large_ms); i++) {
        const char *context = scratch_keep(text_format(LARGE_CONTEXT_NAME, i * 97));
        large_ms[i] = profile_ms(large, context, LARGE_ASSETS_EACH);
        small_ms[i] = profile_ms(scratch_path("small.db"), "level", ASSETS_EACH_RUN);
    }
    report_figure(&(figure_t){.name = "open a million rows and read a context's profile",
                              .unit = "ms",
                              .value = quantile(large_ms, COUNT_OF(large_ms), 0.5),
                              .baseline_name = "a database of one run",
                              .baseline = quantile(small_ms, COUNT_OF(small_ms), 0.5)});
    report_figure(&(figure_t){.name = "read the profile of all contexts from a million rows",
                              .unit = "ms",
                              .value = profile_ms(large, NULL, PROFILE_ALL_MAX_ASSETS)});
}

static void measure_merging(void)
{
    const char *pool = scratch_path("pool.db");
    const char *arguments[PLAYTESTS + 6] = {STREAMCTL};
    memcpy(arguments + 1, (const char *[]){"merge", "--json", "--db", pool}, 4 * sizeof *arguments);
    const tally_use_t *uses = make_uses(1000);
    uint64_t seed = 3;
    for (int i = 0; i < PLAYTESTS; i++) {
        const char *name = scratch_keep(text_format("playtests/%d.db", i));
        store_t *store = open_store(name);
        for (int run = 0; run < RUNS_EACH_PLAYTEST; run++)
            add_playtest_run(store, uses, scratch_keep(text_format("level%d", (i + run) % 6)),
                             &seed);
        store_close(store);
        arguments[5 + i] = scratch_path("%s", name);
    }

    int64_t start_us = clock_now_us();
    json_t *counts = process_run_json(arguments);
    double seconds = ms_since(start_us) / 1000;
    CHECK(json_number_at(counts, "added_runs") == PLAYTESTS * RUNS_EACH_PLAYTEST);
    json_decref(counts);
    report_figure(&(figure_t){
        .name = "merge 1,000 playtest databases", .unit = "s", .value = seconds, .at_most = 60});
}

int main(void)
{
    measure_counting();
    measure_large_database();
    measure_merging();
    return 0;
}
