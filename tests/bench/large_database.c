#include "tests/bench/large_database.h"

#include "daemon/stats/runs.h"
#include "daemon/stats/tally.h"
#include "schema/names.h"
#include "tests/support/check.h"

#define RUNS 50
#define VISIT_US 60000000

unsigned large_database_asset(unsigned context, unsigned rank)
{
    return (context * (LARGE_ASSETS / LARGE_CONTEXTS) + rank * 1001) % LARGE_ASSETS;
}

static void visit(tally_t *tally, unsigned context, unsigned assets, int64_t start_us)
{
    char name[32];
    snprintf(name, sizeof name, LARGE_CONTEXT_NAME, context);
    uint64_t id = name_id(name);
    tally_enter(tally, id, name, start_us);
    for (unsigned rank = 0; rank < LARGE_ASSETS_EACH; rank++) {
        unsigned asset = large_database_asset(context, rank) % assets;
        snprintf(name, sizeof name, LARGE_ASSET_NAME, asset);
        float x = (float)(100 * context + rank);
        streamd_latency level = asset % 4 ? STREAMD_LATENCY_MED + asset % 2 : STREAMD_LATENCY_LOW;
        tally_use(tally,
                  &(tally_use_t){.asset = name_id(name),
                                 .asset_name = name,
                                 .count = 1 + 200 / (1 + rank),
                                 .latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, level, 0),
                                 .box = &(streamd_box){{x, 0, 0}, {x + 10, 10, 10}},
                                 .time_us = start_us + rank * (VISIT_US / LARGE_ASSETS_EACH)});
        tally_loaded(tally, name_id(name), name,
                     &(asset_format_t){.kind = STREAMD_KIND_SOUND,
                                       .sample_rate = 22050,
                                       .channels = 1,
                                       .bytes = 4096 + 2048 * (asset % 29)});
    }
    tally_leave(tally, id, start_us + VISIT_US);
}

void large_database_write(const char *path)
{
    large_database_write_part(path, 1);
}

void large_database_write_part(const char *path, unsigned divisor)
{
    failure_t failure;
    const store_options_t options = {.path = path, .writable = true, .cache_kib = 131072};
    store_t *store = store_open(&options, NULL, &failure);
    CHECK(store);
    tally_t *tally = tally_create(NULL, NULL);
    store_begin(store);
    for (unsigned context = 0; context < LARGE_CONTEXTS / divisor; context++) {
        visit(tally, context, LARGE_ASSETS / divisor, (int64_t)context * VISIT_US);
        if ((context + 1) % (LARGE_CONTEXTS / divisor / RUNS))
            continue;
        batch_t run = tally_end_run(tally, 0);
        runs_add(store, &run, &failure);
        batch_clear(&run);
    }
    CHECK(store_end(store, &failure));
    tally_destroy(tally);
    store_close(store);
}
