/* Declarations, spare room, and predictors that earn their weight, through streamctl simulate. */
#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

#define HEADER "time_ms,event,context,asset,latency,x,y,z\n"
#define SOUNDS 2000
#define BLOBS 60

static const char *db, *catalog;

static void write_catalog(void)
{
    db = scratch_path("stats.db");
    FILE *file = fopen(catalog = scratch_path("catalog.csv"), "we");
    fputs("asset,bytes,duration_ms\n", file);
    for (int i = 0; i < SOUNDS; i++)
        fprintf(file, "%s/%d/sound.wav,88200,1000\n", i < 300 ? "cave" : "other", i);
    for (int i = 0; i < BLOBS; i++)
        fprintf(file, "blobs/%d.bin,20000,\n", i);
    CHECK(!fclose(file));
}

TestSuite(declared, .init = write_catalog);

/* A player walks along x for a minute, among sounds that fall anywhere nearby. */
static const char *write_walk(uint64_t seed, int first_ms, int sounds)
{
    const char *path = scratch_path("walk-%d.csv", (int)seed);
    FILE *file = fopen(path, "we");
    fputs(HEADER "0,enter,cave,,,,,\n", file);
    for (int ms = first_ms; ms < 60000; ms += 150)
        fprintf(file, "%d,viewer,,,,%d,0,0\n%d,use,,cave/%d/sound.wav,low,%d,0,0\n", ms, ms / 100,
                ms, (int)random_below(&seed, sounds), ms / 100 + (int)random_below(&seed, 10));
    fputs("60000,leave,cave,,,,,\n", file);
    CHECK(!fclose(file));
    return path;
}

static void learn(const char *trace)
{
    CHECK(!process_run(ARGS((STREAMCTL), "import", "--db", db, trace)).status);
}

/* Up to two more arguments may follow the budget. */
static double late(const char *trace, const char *budget, const char *a, const char *b)
{
    json_t *result = process_run_json(ARGS((STREAMCTL), "simulate", trace, "--json", "--db", db,
                                           "--catalog", catalog, "--budget", budget, a, b));
    double count = json_number_at(result, "late");
    json_decref(result);
    return count;
}

static const char *declare(const char *rows)
{
    return scratch_keep(text_format("--declare=%s", scratch_write_text("banks.csv", rows)));
}

Test(declared, nothing_is_late_on_a_first_run_after_a_load_too_short_for_a_seek_each)
{
    const char *walk = write_walk(1, 300, 300);
    const char *banks = declare("context,asset,latency\ncave,CAVE/*,low\n");
    cr_expect_gt(late(walk, "4M", NULL, NULL), 150);
    cr_expect_gt(late(walk, "4M", banks, "--without=batching"), 5);
    cr_expect_eq(late(walk, "4M", banks, NULL), 0);
}

Test(declared, too_long_a_list_does_not_make_a_learned_run_worse)
{
    for (int run = 1; run <= 3; run++)
        learn(write_walk(run, 2000, 60));
    const char *everything = declare("context,asset\ncave,*\n");
    const char *walk = write_walk(4, 2000, 60);
    /* 1M has room for the learned heads and the playing sounds, and for little else. */
    cr_expect_eq(late(walk, "1M", everything, NULL), 0);
    cr_expect_eq(late(walk, "4M", everything, NULL), 0);
}

Test(declared, boxes_that_do_not_predict_lose_their_weight)
{
    for (int run = 1; run <= 3; run++)
        learn(write_walk(run, 2000, 300));
    const char *walk = write_walk(4, 2000, 300);
    double without = late(walk, "3M", "--without=space", NULL);
    double with = late(walk, "3M", NULL, NULL);
    cr_expect_leq(with, 1.1 * without + 2, "%g against %g", with, without);
}

Test(declared, uses_that_all_fall_on_one_point_are_still_loaded_ahead)
{
    static const char rows[] = HEADER "0,enter,cave,,,,,\n"
                                      "0,viewer,,,,5,5,5\n"
                                      "900,use,,cave/1/sound.wav,low,5,5,5\n"
                                      "990,use,,cave/2/sound.wav,low,5,5,5\n";
    learn(scratch_write_text("learned.csv", rows));
    const char *longer = scratch_keep(text_format("%s1000,leave,cave,,,,,\n", rows));
    cr_expect_eq(late(scratch_write_text("point.csv", longer), "100K", NULL, NULL), 0);
}

Test(declared, blobs_at_the_default_latency_are_loaded_into_spare_room)
{
    const char *rows = HEADER "0,enter,cave,,,,,\n";
    for (int i = 0; i < BLOBS; i++)
        rows = scratch_keep(text_format("%s%d,use,,blobs/%d.bin,,,,\n", rows, 3000 + 100 * i, i));
    learn(scratch_write_text("blobs.csv", rows));
    json_t *list = process_run_json(ARGS((STREAMCTL), "list", "cave", "--json", "--db", db,
                                         "--catalog", catalog, "--budget", "4M"));
    cr_expect_eq(json_array_size(list), BLOBS);
    cr_expect_str_eq(json_string_value(json_object_get(json_array_get(list, 0), "form")), "whole");
    json_decref(list);
}

Test(declared, a_bad_row_is_named_by_its_line)
{
    outcome_t outcome =
        process_run(ARGS((STREAMCTL), "simulate", write_walk(1, 0, 1), "--db", db, "--catalog",
                         catalog, declare("context,asset,latency\ncave,a.wav,soon\n")));
    cr_expect(outcome.status == 1 && strstr(outcome.err, "banks.csv:2:") &&
                  strstr(outcome.err, "soon"),
              "%s", outcome.err);
}
