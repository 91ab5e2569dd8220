/* bench_games [GAME...]: Debian's games, unmodified, with and without `streamd --drop-in`.
 * STREAMD_GAME_SECONDS sets how long each run plays after loading. */
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MB 1e6
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct game {
    const char *name;
    double saved_mb; /* the target; a negative one is the most that it may cost */
} games[] = {
    {"openclonk", 55}, {"colobot", 60}, {"openarena", 10}, {"warzone2100", -3}, {"megaglest", -3},
};

typedef struct run {
    double peak_bytes, mean_bytes, load_ms, load_cpu_ms, cpu_percent, own_peak_bytes;
    double loaded_bytes, plays, late_plays;
} run_t;

/* Without a device it runs on the real OpenAL alone. */
static run_t play(const char *game, const char *device, const char *store)
{
    const char *seconds = getenv("STREAMD_GAME_SECONDS");
    const char *script = STREAMD_SOURCE_DIR "/scripts/play_game.sh", *daemon = STREAMD;
    outcome_t outcome = process_run(ARGS("bash", script, game, scratch_path("%s", game),
                                         seconds ? seconds : "30", device ? daemon : NULL,
                                         "--drop-in", "--device", device, "--store", store));
    fputs(outcome.err, stderr);
    CHECK(outcome.status == 0);
    run_t run = {0};
    char *text = (char *)outcome.out;
    double *figures[] = {&run.peak_bytes,  &run.mean_bytes,  &run.load_ms,
                         &run.load_cpu_ms, &run.cpu_percent, &run.own_peak_bytes};
    for (size_t i = 0; i < COUNT(figures); i++)
        *figures[i] = strtod(text, &text);
    if (!device)
        return run;
    const char *path = scratch_path("%s/.cache/streamd/%s/sounds/last-run.json", game, game);
    json_t *summary = json_load_file(path, 0, NULL);
    run.loaded_bytes = json_number_at(summary, "loaded_bytes");
    run.plays = json_number_at(summary, "plays");
    run.late_plays = json_number_at(summary, "late_plays");
    json_decref(summary);
    return run;
}

static void report(const struct game *game, const char *what, figure_t figure)
{
    char name[128];
    snprintf(name, sizeof name, "%s: %s", game->name, what);
    figure.name = name;
    report_figure(&figure);
}

static void report_saving(const struct game *game, const char *what, const run_t *without,
                          const run_t *with, bool bounded)
{
    figure_t peak = {.unit = "MB", .value = (without->peak_bytes - with->peak_bytes) / MB};
    char name[64];
    bool cost = game->saved_mb < 0 && peak.value < 0;
    snprintf(name, sizeof name, "peak PSS %s, %s", cost ? "added" : "saved", what);
    peak.value = cost ? -peak.value : peak.value;
    peak.at_least = bounded && game->saved_mb > 0 ? game->saved_mb : 0;
    peak.at_most = bounded && cost ? -game->saved_mb : 0;
    report(game, name, peak);
    snprintf(name, sizeof name, "peak saved without mapped files, %s", what);
    report(
        game, name,
        (figure_t){.unit = "MB", .value = (without->own_peak_bytes - with->own_peak_bytes) / MB});
    snprintf(name, sizeof name, "mean PSS saved in play, %s", what);
    report(game, name,
           (figure_t){.unit = "MB", .value = (without->mean_bytes - with->mean_bytes) / MB});
}

static void report_late(const struct game *game, const char *what, const run_t *run, double share)
{
    report(game, what,
           (figure_t){.unit = "plays",
                      .value = run->late_plays,
                      .baseline_name = "of",
                      .baseline = run->plays ? run->plays : 1,
                      .at_most = share});
}

static void measure(const struct game *game)
{
    /* The first run also warms the game's own caches, for both sides. */
    run_t first = play(game->name, "ssd", "exact");
    run_t without = play(game->name, NULL, NULL);
    run_t exact = play(game->name, "ssd", "exact");
    run_t hdd = play(game->name, "hdd", "exact");
    run_t compact = play(game->name, "ssd", "compact");

    report(game, "static sounds", (figure_t){.unit = "MB", .value = exact.loaded_bytes / MB});
    report(game, "peak PSS without streamd",
           (figure_t){.unit = "MB", .value = without.peak_bytes / MB});
    report_saving(game, "exact", &without, &exact, true);
    report_saving(game, "exact on hdd", &without, &hdd, false);
    report_saving(game, "compact", &without, &compact, false);
    report_late(game, "late on ssd, first run", &first, 0);
    report_late(game, "late on ssd", &exact, 1e-9);
    report_late(game, "late on hdd", &hdd, 0.001);
    report_late(game, "late on ssd, compact", &compact, 0);
    report(game, "loading",
           (figure_t){NULL, "ms", exact.load_ms, "without", without.load_ms, .at_most = 1.1});
    report(game, "CPU time of loading",
           (figure_t){NULL, "ms", exact.load_cpu_ms, "without", without.load_cpu_ms, 0, 0});
    report(game, "the daemon and the drop-in's threads",
           (figure_t){.unit = "% of a core", .value = exact.cpu_percent, .at_most = 2});
}

int main(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT(games); i++) {
        char program[64];
        bool chosen = argc == 1;
        for (int j = 1; j < argc; j++)
            chosen |= !strcmp(argv[j], games[i].name);
        snprintf(program, sizeof program, "/usr/games/%s", games[i].name);
        if (chosen && access(program, X_OK))
            printf("%s: skipped, since it is not installed: run './run bench games'\n",
                   games[i].name);
        else if (chosen)
            measure(&games[i]);
    }
    return 0;
}
