#include "tests/planner/recorded.h"

#include "base/memory.h"
#include "schema/names.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tools/simulator/pins.h"

#include <glob.h>
#include <unistd.h>

const recorded_target_t recorded_targets[] = {
    {"openarena", 20, 0.01, 1.5}, {"openarena", 15, 0.05, 1.5}, {"openarena", 10, 0.5, 2},
    {"megaglest", 10, 0.15, 4},   {"warzone2100", 8, 0.02, 3},  {0}};

static const char *game_file(const char *game, const char *name)
{
    return test_data_path(scratch_keep(text_format("traces/%s/%s", game, name)));
}

#define COMPACT(game, budget, ...)                                                                 \
    {                                                                                              \
        game, budget, "learned", "hdd", .compact = true, __VA_ARGS__                               \
    }

const compact_target_t compact_targets[] = {
    {COMPACT("openarena", 2.5, ), 0.02},
    {COMPACT("megaglest", 2, ), 0.15},
    {COMPACT("warzone2100", 2, ), 0.02},
    {COMPACT("zones", 3, ), 1},
    {COMPACT("zones", 3, .declared = true, .unlearned = true), 0.5},
    {COMPACT("zones", 3, .declared = true), 0.1},
    {COMPACT("openarena", 4, .declared = true, .unlearned = true), 0.05},
    {COMPACT("openarena", 4, .declared = true), 0.01},
    {.late_percent = 0}};

static bool has_preload(const char *game)
{
    return !access(game_file(game, "preload.csv.gz"), F_OK);
}

const char *recorded_name(const recorded_case_t *run)
{
    return scratch_keep(
        text_format("%s %g%s%s%s%s", run->game, run->budget, has_preload(run->game) ? "%" : "M",
                    run->compact ? " compact" : "", run->declared ? " declared" : "",
                    run->unlearned ? " empty" : ""));
}

static const char *database_for(const recorded_case_t *run)
{
    const char *db = scratch_path("%s.db", run->unlearned ? "empty" : run->game);
    if (!access(db, F_OK))
        return db;
    if (run->unlearned)
        return scratch_write_text("empty.db", "");
    glob_t traces;
    CHECK(!glob(game_file(run->game, "*-[123].csv.gz"), 0, NULL, &traces));
    for (size_t i = 0; i < traces.gl_pathc; i++)
        CHECK(!process_run(ARGS((STREAMCTL), "import", "--db", db, traces.gl_pathv[i])).status);
    globfree(&traces);
    return db;
}

typedef struct test_run {
    uint64_t id;
    double preload_bytes;
    double seconds;
    char *declarations;
} test_run_t;

static const char *write_declarations(uint64_t run, const trace_t *trace, const preload_t *preload)
{
    const trace_event_t *entry = trace->events;
    while (entry->type != TRACE_ENTER)
        entry++;
    const char *path = scratch_path("declared-%llx.csv", (unsigned long long)run);
    FILE *file = fopen(path, "we");
    fputs("context,asset\n", file);
    for (size_t i = 0; i < preload->count; i++)
        fprintf(file, "%s,\"%s\"\n", entry->context->text, preload->names[i]);
    CHECK(!fclose(file));
    return path;
}

static const test_run_t *describe_run(const char *game, const char *path)
{
    static id_map_t known;
    test_run_t *run = id_map_find(&known, name_id(path));
    if (run)
        return run;
    failure_t failure;
    preload_t preload = {0};
    catalog_t *catalog = catalog_read(game_file(game, "catalog.csv"), &failure);
    trace_t *trace = trace_read(path, &failure);
    CHECK(catalog && trace &&
          (!has_preload(game) ||
           preload_read(&preload, game_file(game, "preload.csv.gz"), path, &failure)));
    run = NEW(test_run_t);
    *run = (test_run_t){name_id(path), 0,
                        (double)trace->events[trace->event_count - 1].time_us / 1e6, NULL};
    for (size_t i = 0; i < preload.count; i++)
        run->preload_bytes += (double)catalog_find(catalog, name_id(preload.names[i]))->bytes;
    run->declarations = text_copy(has_preload(game) ? write_declarations(run->id, trace, &preload)
                                                    : game_file(game, "banks.csv"));
    id_map_add(&known, run);
    preload_clear(&preload);
    catalog_free(catalog);
    trace_free(trace);
    return run;
}

recorded_score_t recorded_simulate(const recorded_case_t *run)
{
    const char *db = database_for(run);
    recorded_score_t total = {0};
    glob_t traces;
    CHECK(!glob(game_file(run->game, "*-4.csv.gz"), 0, NULL, &traces));
    for (size_t i = 0; i < traces.gl_pathc; i++) {
        const test_run_t *facts = describe_run(run->game, traces.gl_pathv[i]);
        char budget[32];
        snprintf(budget, sizeof budget, "%lld",
                 (long long)(run->budget *
                             (facts->preload_bytes ? facts->preload_bytes / 100 : 1 << 20)));
        const char *more[4] = {0}, **next = more;
        if (run->declared) {
            *next++ = "--declare";
            *next++ = facts->declarations;
        }
        if (run->without) {
            *next++ = "--without";
            *next = run->without;
        }
        int64_t start = clock_now_us();
        json_t *result = process_run_json(
            ARGS((STREAMCTL), "simulate", traces.gl_pathv[i], "--json", "--db", db, "--catalog",
                 game_file(run->game, "catalog.csv"), "--budget", budget, "--device", run->device,
                 "--policy", run->policy, "--store", run->compact ? "compact" : "exact", more[0],
                 more[1], more[2], more[3]));
        total.elapsed_s += (double)(clock_now_us() - start) / 1e6;
        total.trace_s += facts->seconds;
        total.uses += json_number_at(result, "uses");
        total.late += json_number_at(result, "late");
        total.bytes_read += json_number_at(result, "bytes_read");
        total.short_bytes_read +=
            json_number_at(result, "bytes_read") - json_number_at(result, "long_bytes_read");
        total.moved_bytes += json_number_at(result, "moved_bytes");
        json_decref(result);
    }
    globfree(&traces);
    return total;
}
