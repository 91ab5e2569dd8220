/* The live daemon during an OpenArena match on the hdd device, and at rest afterwards.
 *
 * With $STREAMD_OPENARENA naming a folder of all the game's packs, and $STREAMD_TEST_DATA, this is
 * the whole five-minute match at each budget, side by side. Otherwise it is a cut of it, on the
 * pack that `./run bench` puts in $STREAMD_GAME_FILES. $STREAMD_MATCH_SECONDS plays only the start
 * of either. */
#include "tests/bench/report.h"
#include "tests/server/usage.h"
#include "tests/support/daemon.h"
#include "tools/trace/trace.h"

#include <streamd/embed.h>

#include <malloc.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME(...) ((char *)scratch_keep(text_format(__VA_ARGS__)))
#define REST_S 8
#define IDLE_S 3
#define MIB 1048576.0
#define MOST_MIB 1.5
#define EMBEDDED_VOICES 16

typedef struct match {
    const char *name;
    const char *budget; /* the whole match's preload is 18,319,354 bytes */
    const char *store;
    bool learned;
    pid_t replay;
    double late_percent;
    daemon_t daemon;
    usage_t before;
    double most_private_bytes;
} match_t;

static const char *traces;
static const char *seconds_to_play;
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

static void copy_learned(const char *db)
{
    CHECK(!process_run(ARGS("cp", scratch_path("learned.db"), db)).status);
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
    if (match->learned)
        copy_learned(db);
    if (match->learned && !getenv("STREAMD_MATCH_SECONDS")) {
        json_t *simulated = process_run_json(
            with_packs(ARGS((STREAMCTL), "simulate", trace_path(4), "--json", "--db", db,
                            "--budget", match->budget, "--store", match->store)));
        printf("%s, simulated: %.0f late, %.1f MB read\n", match->name,
               json_number_at(simulated, "late"), json_number_at(simulated, "bytes_read") / 1e6);
        json_decref(simulated);
    }
    match->daemon = daemon_start_at(scratch_path("%zu.sock", number),
                                    with_packs(ARGS("--db", db, "--budget", match->budget,
                                                    "--store", match->store, "--device", "hdd")));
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
    double overhead = json_number_at(result, "overhead_bytes");
    double at_end = json_number_at(result, "daemon_bytes");
    report_figure(&(figure_t){NAME("%s: all overhead beside the heap", match->name), "MiB",
                              overhead / MIB, .at_most = MOST_MIB});
    report_figure(&(figure_t){NAME("%s: the same at its highest", match->name), "MiB",
                              (overhead + MAX(match->most_private_bytes - at_end, 0)) / MIB,
                              .at_most = MOST_MIB});
    json_decref(result);
    return late;
}

/* Once a second, until the first replay ends. */
static void sample_memory(match_t *matches, size_t count)
{
    for (siginfo_t ended = {0}; !ended.si_pid; sleep(1)) {
        for (size_t i = 0; i < count; i++) {
            double bytes = (double)process_memory(matches[i].daemon.process, "RssAnon");
            matches[i].most_private_bytes = MAX(matches[i].most_private_bytes, bytes);
        }
        CHECK(!waitid(P_PID, (id_t)matches[0].replay, &ended, WEXITED | WNOHANG | WNOWAIT));
    }
}

static void play_event(streamd_client *client, const trace_event_t *event, streamd_handle *voice)
{
    streamd_use use = {.latency = event->latency.level, .box = event->has_box ? &event->box : NULL};
    if (event->context)
        CHECK(!streamd_register_context(client, event->context->text, &use.context));
    if (event->type == TRACE_ENTER)
        streamd_enter(client, use.context);
    if (event->type == TRACE_LEAVE)
        streamd_leave(client, use.context);
    if (event->type == TRACE_USE) {
        use.asset = client_asset(client, event->asset->text, STREAMD_KIND_SOUND);
        streamd_release(client, *voice);
        streamd_open_cursor(client, &use, NULL, 0, voice);
    }
    streamd_flush(client);
}

/* In a process of its own: how much its private memory grows by embedding the daemon, while it
 * starts the match's sounds. The libraries are loaded already, and malloc has its usual settings.
 */
static _Noreturn void bench_embedded(void)
{
    failure_t failure;
    const trace_t *trace = trace_read(trace_path(4), &failure);
    CHECK(trace);
    streamd_embed_options options = {.size = sizeof options,
                                     .assets = (const char *const *)packs.gl_pathv,
                                     .db = scratch_path("embedded.db"),
                                     .cache = scratch_path("cache"),
                                     .settings = ARGS("device=hdd"),
                                     .store = STREAMD_STORE_COMPACT};
    malloc_trim(0);
    size_t before = process_memory(getpid(), "RssAnon");
    streamd_client *client;
    CHECK(!streamd_embed_open(&options, &client));
    streamd_handle voices[EMBEDDED_VOICES] = {0};
    int64_t start_us = clock_now_us(), end_us = strtoll(seconds_to_play, NULL, 10) * 1000000;
    for (size_t i = 0; i < trace->event_count && trace->events[i].time_us < end_us; i++) {
        clock_sleep_until_us(start_us + trace->events[i].time_us);
        play_event(client, &trace->events[i], &voices[i % EMBEDDED_VOICES]);
    }
    report_figure(
        &(figure_t){"embedded, 64M, compact: the game's private memory grows by", "MiB",
                    .value = (double)(process_memory(getpid(), "RssAnon") - before) / MIB});
    streamd_close(client);
    fflush(stdout);
    _exit(0);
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
    const char *fetched = getenv("STREAMD_GAME_FILES");
    if (!whole)
        folder = NAME("%s/openarena", fetched ? fetched : "build/games");
    if (glob(NAME("%s/*.pk3", folder), 0, NULL, &packs)) {
        puts("Skipped: run './run bench game', or set STREAMD_OPENARENA and STREAMD_TEST_DATA.");
        return 0;
    }
    seconds_to_play = getenv("STREAMD_MATCH_SECONDS");
    whole &= !seconds_to_play;
    seconds_to_play = seconds_to_play ? seconds_to_play : "3600";
    for (const char *const *store = ARGS("exact", "compact"); *store; store++) {
        daemon_t filler = daemon_start(with_packs(ARGS("--budget", "1M", "--store", *store)));
        CHECK(!daemon_ctl(&filler, ARGS("cache")).status);
        daemon_stop(&filler);
    }
    learn(scratch_path("learned.db"));

    /* A part leaves out sounds, and so would flatter these budgets: it has no targets for
     * lateness. */
    match_t matches[] = {
        {"25%, empty database", "4579838", "exact", .learned = false},
        {"25%, learned", "4579838", "exact", true, .late_percent = whole ? 0.5 : 0},
        {"20%, learned", "3663870", "exact", true, .late_percent = whole ? 0.1 : 0},
        {"64M, learned", "64M", "exact", true, .late_percent = whole ? 0.02 : 0},
        {"2.5%, compact, learned", "457983", "compact", true, .late_percent = whole ? 0.02 : 0},
        {"64M, compact, learned", "64M", "compact", true, .late_percent = whole ? 0.02 : 0}};
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        start_match(&matches[i], i);
    copy_learned(scratch_path("embedded.db"));
    fflush(stdout);
    pid_t embedded = fork();
    if (!embedded)
        bench_embedded();
    int64_t start_us = clock_now_us();
    for (size_t i = 0; i < COUNT_OF(matches); i++) {
        matches[i].before = usage_of(matches[i].daemon.process);
        matches[i].replay =
            process_start(ARGS((STREAMCTL), "replay", trace_path(4), "--json", "--seconds",
                               seconds_to_play, "--socket", matches[i].daemon.socket),
                          scratch_path("%zu.json", i), scratch_path("%zu.log", i));
    }
    sample_memory(matches, COUNT_OF(matches));
    double late[COUNT_OF(matches)];
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        late[i] = finish_match(&matches[i], i, start_us);
    report_figure(&(figure_t){"25%, learned: late uses", "", late[1], "empty database", late[0],
                              .at_most = 0.5});
    CHECK(!process_wait(embedded));
    bench_rest(&matches[0].daemon);
    for (size_t i = 0; i < COUNT_OF(matches); i++)
        daemon_stop(&matches[i].daemon);
    globfree(&packs);
    return 0;
}
