/* The live daemon during an OpenArena match on the hdd device, and at rest afterwards.
 *
 * With $STREAMD_OPENARENA naming a folder of all the game's packs, and $STREAMD_TEST_DATA, this is
 * the whole five-minute match at each budget, side by side. Otherwise it is the demo's cut of it,
 * on the pack that `./run demo` fetched. */
#include "tests/bench/report.h"
#include "tests/server/usage.h"
#include "tests/support/daemon.h"

#include <unistd.h>

#define NAME(...) ((char *)scratch_keep(text_format(__VA_ARGS__)))
#define REST_S 8
#define IDLE_S 3

typedef struct match {
    const char *name;
    const char *budget; /* the whole match's preload is 18,319,354 bytes */
    bool learned;
    double late_percent;
    daemon_t daemon;
    pid_t replay;
    usage_t before;
} match_t;

static const char *traces;
static glob_t packs;

static const char *trace_path(int run)
{
    return NAME("%s/oa_dm4-%d.csv.gz", traces, run);
}

static void learn(const char *db)
{
    glob_t runs;
    CHECK(!glob(NAME("%s/*-[123].csv.gz", traces), 0, NULL, &runs));
    for (size_t i = 0; i < runs.gl_pathc; i++)
        CHECK(!process_run(ARGS((STREAMCTL), "import", "--db", db, runs.gl_pathv[i])).status);
    globfree(&runs);
}

static const char *const *with_packs(const char *const *arguments)
{
    const char **all = scratch_keep(NEW_ARRAY(const char *, 32 + 2 * packs.gl_pathc));
    size_t count = 0;
    while (*arguments)
        all[count++] = *arguments++;
    for (size_t i = 0; i < packs.gl_pathc; i++) {
        all[count++] = "--assets";
        all[count++] = packs.gl_pathv[i];
    }
    return all;
}

static void start_match(match_t *match, size_t number)
{
    const char *db = scratch_path("%zu.db", number);
    if (match->learned) {
        learn(db);
        json_t *simulated =
            process_run_json(with_packs(ARGS((STREAMCTL), "simulate", trace_path(4), "--json",
                                             "--db", db, "--budget", match->budget)));
        printf("%s, simulated: %.0f late, %.1f MB read\n", match->name,
               json_number_at(simulated, "late"), json_number_at(simulated, "bytes_read") / 1e6);
        json_decref(simulated);
    }
    match->daemon =
        daemon_start_at(scratch_path("%zu.sock", number),
                        with_packs(ARGS("--db", db, "--budget", match->budget, "--device", "hdd")));
}

static double finish_match(match_t *match, size_t number, int64_t start_us)
{
    CHECK(!process_wait(match->replay));
    double seconds = (double)(clock_now_us() - start_us) / 1e6;
    double cpu_s = usage_of(match->daemon.process).cpu_s - match->before.cpu_s;
    json_t *result = json_load_file(scratch_path("%zu.json", number), 0, NULL);
    double late = json_number_at(result, "late");
    printf("%s, live: %.0f of %.0f late, %.0f unjudged, %.1f MB read\n", match->name, late,
           json_number_at(result, "uses"), json_number_at(result, "unjudged"),
           json_number_at(result, "bytes_read") / 1e6);
    report_figure(&(figure_t){NAME("%s: late", match->name), "%",
                              100 * late / json_number_at(result, "uses"),
                              .at_most = match->late_percent});
    report_figure(&(figure_t){NAME("%s: the daemon's CPU", match->name), "% of a core",
                              100 * cpu_s / seconds, .at_most = 1});
    report_figure(&(figure_t){NAME("%s: all overhead beside the heap", match->name), "MiB",
                              json_number_at(result, "overhead_bytes") / (1 << 20), .at_most = 3});
    json_decref(result);
    return late;
}

static void bench_rest(const daemon_t *daemon)
{
    sleep(REST_S); /* for saving, trimming and the last compaction */
    double before = usage_of(daemon->process).wake_ups;
    sleep(IDLE_S);
    report_figure(&(figure_t){"wake-ups in 3 s with no client and no work", "",
                              usage_of(daemon->process).wake_ups - before, .at_most = 0.5});
}

int main(void)
{
    const char *folder = getenv("STREAMD_OPENARENA");
    traces = folder ? test_data_path("traces/openarena") : NULL;
    bool whole = traces != NULL;
    traces = whole ? traces : STREAMD_SOURCE_DIR "/examples/openarena";
    if (glob(NAME("%s/*.pk3", whole ? folder : STREAMD_SOURCE_DIR "/build/demo"), 0, NULL,
             &packs)) {
        puts("Skipped: run './run demo' first, or set STREAMD_OPENARENA and STREAMD_TEST_DATA.");
        return 0;
    }
    daemon_t filler = daemon_start(with_packs(ARGS("--budget", "1M")));
    CHECK(!daemon_ctl(&filler, ARGS("cache")).status);
    daemon_stop(&filler);

    /* The cut leaves out sounds, and so would flatter these budgets: it has no targets for
     * lateness. */
    match_t matches[] = {{"25%, empty database", "4579838", .learned = false},
                         {"25%, learned", "4579838", true, .late_percent = whole ? 0.5 : 0},
                         {"20%, learned", "3663870", true, .late_percent = whole ? 0.1 : 0}};
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        start_match(&matches[i], i);
    int64_t start_us = clock_now_us();
    for (size_t i = 0; i < COUNT_OF(matches); i++) {
        matches[i].before = usage_of(matches[i].daemon.process);
        matches[i].replay = process_start(ARGS((STREAMCTL), "replay", trace_path(4), "--json",
                                               "--socket", matches[i].daemon.socket),
                                          scratch_path("%zu.json", i), scratch_path("%zu.log", i));
    }
    double late[COUNT_OF(matches)];
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        late[i] = finish_match(&matches[i], i, start_us);
    report_figure(&(figure_t){"25%, learned: late uses", "", late[1], "empty database", late[0],
                              .at_most = 0.5});
    bench_rest(&matches[0].daemon);
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        daemon_stop(&matches[i].daemon);
    globfree(&packs);
    return 0;
}
