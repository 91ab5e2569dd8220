#include "tests/planner/worlds.h"

#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#define GROUPS 64
#define SOUNDS 64
#define TEST_RUN 4

typedef struct writer {
    FILE *file;
    world_t world;
    int run;
    bool with_feature;
    uint64_t seed;
} writer_t;

const char *world_name(world_t world)
{
    static const char *const names[] = {"heads", "siblings", "space", "order",
                                        "next",  "hints",    "short", "batching"};
    return names[world];
}

static int below(writer_t *it, int limit)
{
    return (int)random_below(&it->seed, (uint64_t)limit);
}

/* Only the siblings' world has names that end in a number. */
static void print_name(FILE *file, world_t world, int group, int sound)
{
    fprintf(file, world == WORLD_SIBLINGS ? "set%d/take%d.wav" : "set%d/%d/sound.wav", group,
            sound);
}

static void use(writer_t *it, int ms, int group, int sound, int x)
{
    fprintf(it->file, "%d,use,,", ms);
    print_name(it->file, it->world, group, sound);
    fprintf(it->file, ",low,%d,0,0,\n", x);
}

static void visit(writer_t *it, const char *kind, int number, int from_ms, int to_ms)
{
    fprintf(it->file, "%d,enter,%s%d,,,,,,\n%d,leave,%s%d,,,,,,\n", from_ms, kind, number, to_ms,
            kind, number);
}

static void write_one_zone(writer_t *it)
{
    visit(it, "zone", 0, 0, 240000);
    for (int ms = 4000; ms < 240000; ms += 100 + below(it, 200)) {
        if (it->world == WORLD_HEADS)
            use(it, ms, 0, below(it, SOUNDS), 0);
        else
            use(it, ms, below(it, 16), 1 + below(it, it->run == TEST_RUN ? 4 : 2), 0);
    }
}

static void write_road(writer_t *it)
{
    visit(it, "road", 0, 0, 300000);
    int start = below(it, 6400), direction = below(it, 2) ? 1 : -1;
    for (int ms = 0; ms < 300000; ms += 100) {
        int along = abs(start + direction * ms / 20) % 12800;
        int x = along < 6400 ? along : 12799 - along;
        fprintf(it->file, "%d,viewer,,,,%d,0,0,\n", ms, x);
        if (ms >= 4000 && below(it, 2))
            use(it, ms, x / 100, below(it, 8), x);
    }
}

static void write_zones(writer_t *it)
{
    for (int step = 0, zone = 0, ms = 0; step < 48; step++, ms += 15000) {
        zone = (zone + 1 + (it->world == WORLD_NEXT ? 0 : below(it, 15))) % 16;
        if (it->world == WORLD_HINTS && step)
            fprintf(it->file, "%d,expect,zone%d,,,,,,2000\n", ms - 2000, zone);
        visit(it, "zone", zone, ms, ms + 15000);
        int start = it->world == WORLD_ORDER ? 2000 : 0;
        for (int opener = 0; start && opener < 6; opener++)
            use(it, ms + 150 + 50 * opener, zone, 40 + opener, 0);
        for (int at = start + below(it, 100); at < 15000; at += 20 + below(it, 160))
            use(it, ms + at, zone, below(it, 40), 0);
    }
}

static void write_grenades(writer_t *it)
{
    visit(it, "level", 0, 0, 600000);
    visit(it, "faction", 0, 0, 600000);
    for (int ms = 4000; ms < 600000; ms += 100 + below(it, 200))
        use(it, ms, below(it, 2), below(it, 20), 0);
    for (int ms = 5000; ms < 598000; ms += 1500 + below(it, 1000)) {
        int grenade = 2 + below(it, GROUPS - 2);
        if (it->with_feature)
            visit(it, "grenade", grenade, ms, ms + 1000);
        for (int sound = 0; sound < 4; sound++)
            use(it, ms + 400 + 100 * sound, grenade, sound, 0);
    }
}

static const char *write_run(world_t world, int run, bool with_feature)
{
    const char *path = scratch_path("%s-%d/run-%d.csv", world_name(world), with_feature, run);
    writer_t it = {fopen(path, "w"), world, run, with_feature, (uint64_t)run};
    fputs("time_ms,event,context,asset,latency,x,y,z,duration_ms\n", it.file);
    if (world == WORLD_HEADS || world == WORLD_SIBLINGS)
        write_one_zone(&it);
    else if (world == WORLD_SPACE)
        write_road(&it);
    else if (world == WORLD_SHORT)
        write_grenades(&it);
    else
        write_zones(&it);
    CHECK(!fclose(it.file));
    return path;
}

static const char *write_catalog(world_t world)
{
    const char *path = scratch_path("%s.csv", world_name(world));
    FILE *file = fopen(path, "w");
    fputs("asset,bytes,duration_ms\n", file);
    for (int group = 0; group < GROUPS; group++)
        for (int sound = world == WORLD_SIBLINGS; sound < (world == WORLD_SIBLINGS ? 5 : SOUNDS);
             sound++) {
            print_name(file, world, group, sound);
            fputs(",44100,500\n", file);
        }
    CHECK(!fclose(file));
    return path;
}

world_score_t world_simulate(world_t world, bool with_feature)
{
    const char *db = scratch_path("%s-%d/stats.db", world_name(world), with_feature);
    for (int run = 1; run < TEST_RUN; run++)
        CHECK(!process_run(
                   ARGS((STREAMCTL), "import", "--db", db, write_run(world, run, with_feature)))
                   .status);
    const char *without = with_feature || world == WORLD_SHORT ? NULL : "--without";
    /* Batching would hide most of what the other parts do for a change of zone. */
    const char *unbatched = world == WORLD_BATCHING ? "--json" : "--without=batching";
    json_t *result =
        process_run_json(ARGS((STREAMCTL), "simulate", write_run(world, TEST_RUN, with_feature),
                              "--db", db, "--catalog", write_catalog(world), "--json", "--budget",
                              "1280K", "--device", "hdd", unbatched, without, world_name(world)));
    world_score_t score = {json_number_at(result, "uses"), json_number_at(result, "late")};
    json_decref(result);
    return score;
}
