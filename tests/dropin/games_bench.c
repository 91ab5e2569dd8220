/* bench_games [GAME...]: Debian's games, unmodified, with and without `streamd --drop-in`.
 * STREAMD_GAME_SECONDS sets how long each run plays after loading. A game differs from itself
 * from run to run, so the two sides take turns, and the targets are for their medians. */
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MB 1e6
#define ROUNDS 3
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct game {
    const char *name;
    double saved_mb; /* the target; a negative one is the most that it may cost */
} games[] = {
    {"openclonk", 55}, {"colobot", 60}, {"openarena", 10}, {"warzone2100", -3}, {"megaglest", -3},
};

/* What play_game.sh prints, in its order. */
enum {
    PEAK,
    MEAN,
    LOAD_MS,
    LOAD_CPU_MS,
    CPU_PERCENT,
    OWN_PEAK,
    PLAY_PEAK,
    FIGURES
};

typedef struct run {
    double figures[FIGURES];
    double loaded_bytes, taken_bytes, plays, late_plays;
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
    for (size_t i = 0; i < FIGURES; i++)
        run.figures[i] = strtod(text, &text);
    if (!device)
        return run;
    const char *path = scratch_path("%s/.cache/streamd/%s/sounds/last-run.json", game, game);
    json_t *summary = json_load_file(path, 0, NULL);
    run.loaded_bytes = json_number_at(summary, "loaded_bytes");
    run.taken_bytes =
        json_number_at(summary, "game_bytes") + json_number_at(summary, "daemon_bytes");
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

static figure_t saved(const run_t *without, const run_t *with, int figure)
{
    return (figure_t){.unit = "MB",
                      .value = (without->figures[figure] - with->figures[figure]) / MB};
}

static void report_target(const struct game *game, figure_t peak)
{
    bool cost = game->saved_mb < 0 && peak.value < 0;
    peak.value = cost ? -peak.value : peak.value;
    peak.at_least = game->saved_mb > 0 ? game->saved_mb : 0;
    peak.at_most = cost ? -game->saved_mb : 0;
    report(game, cost ? "peak PSS added" : "peak PSS saved", peak);
}

/* Each figure's median, or with a `share` of 0 or 1 its least or greatest. Plays are added up. */
static run_t combine(const run_t runs[ROUNDS], double share)
{
    run_t all = runs[ROUNDS - 1];
    for (size_t figure = 0; figure < FIGURES; figure++) {
        double samples[ROUNDS];
        for (size_t i = 0; i < ROUNDS; i++)
            samples[i] = runs[i].figures[figure];
        all.figures[figure] = quantile(samples, ROUNDS, share);
    }
    for (size_t i = 0; i < ROUNDS - 1; i++) {
        all.plays += runs[i].plays;
        all.late_plays += runs[i].late_plays;
    }
    return all;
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

static void report_memory(const struct game *game, const run_t alone[ROUNDS], const run_t *with)
{
    run_t without = combine(alone, 0.5), least = combine(alone, 0), most = combine(alone, 1);
    report(game, "static sounds", (figure_t){.unit = "MB", .value = with->loaded_bytes / MB});
    report(game, "taken in their place, by the summary",
           (figure_t){.unit = "MB", .value = with->taken_bytes / MB});
    report(game, "peak PSS without streamd",
           (figure_t){.unit = "MB", .value = without.figures[PEAK] / MB});
    report(game, "its range between runs", saved(&most, &least, PEAK));
    report_target(game, saved(&without, with, PEAK));
    report(game, "peak saved without mapped files", saved(&without, with, OWN_PEAK));
    report(game, "peak PSS saved in play", saved(&without, with, PLAY_PEAK));
    report(game, "mean PSS saved in play", saved(&without, with, MEAN));
}

static void measure(const struct game *game)
{
    /* The first run also warms the game's own caches, for both sides. */
    run_t first = play(game->name, "ssd", "exact"), alone[ROUNDS], through[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        alone[i] = play(game->name, NULL, NULL);
        through[i] = play(game->name, "ssd", "exact");
    }
    run_t hdd = play(game->name, "hdd", "exact");
    run_t compact = play(game->name, "ssd", "compact");
    run_t without = combine(alone, 0.5), exact = combine(through, 0.5);

    report_memory(game, alone, &exact);
    report(game, "peak PSS saved on hdd", saved(&without, &hdd, PEAK));
    report(game, "peak PSS saved, compact", saved(&without, &compact, PEAK));
    report(game, "the same without mapped files", saved(&without, &compact, OWN_PEAK));
    report_late(game, "late on ssd, first run", &first, 0);
    report_late(game, "late on ssd", &exact, 1e-9);
    report_late(game, "late on hdd", &hdd, 0.001);
    report_late(game, "late on ssd, compact", &compact, 0);
    report(game, "loading",
           (figure_t){NULL, "ms", exact.figures[LOAD_MS], "without", without.figures[LOAD_MS],
                      .at_most = 1.1});
    report(game, "CPU time of loading",
           (figure_t){NULL, "ms", exact.figures[LOAD_CPU_MS], "without",
                      without.figures[LOAD_CPU_MS], 0, 0});
    report(game, "the daemon and the drop-in's threads",
           (figure_t){.unit = "% of a core", .value = exact.figures[CPU_PERCENT], .at_most = 2});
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
