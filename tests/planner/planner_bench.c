/* Late uses of every policy on every device, on the recorded games and on generated worlds. With
 * --plot FILE, draws late uses against budget as SVG instead. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/planner/plot.h"
#include "tests/planner/recorded.h"
#include "tests/planner/worlds.h"
#include "tests/support/scratch.h"

#include <stdio.h>
#include <string.h>

#define NAME(...) ((char *)scratch_keep(text_format(__VA_ARGS__)))

static void print_table(const char *device)
{
    static const char *const policies[] = {"learned", "lru", "gdsf", "pin", "list"};
    printf("\nLate uses on %s, and in brackets MB read for sounds up to 1 MiB\n%-18s%7s", device,
           "", "uses");
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        printf("%14s", policies[i]);
    printf("%14s\n", "empty db");
    for (const recorded_target_t *target = recorded_targets; target->game; target++) {
        for (size_t i = 0; i <= COUNT_OF(policies); i++) {
            recorded_case_t run = {target->game, target->budget_percent,
                                   policies[i % COUNT_OF(policies)], device,
                                   i == COUNT_OF(policies)};
            recorded_score_t score = recorded_simulate(&run);
            if (!i)
                printf("%-12s %3g%% %7.0f", run.game, run.budget_percent, score.uses);
            printf("%14s", NAME("%.0f (%.0f)", score.late, score.short_bytes_read / 1e6));
        }
        putchar('\n');
    }
}

static void report_targets(void)
{
    recorded_score_t all = {0};
    putchar('\n');
    for (const recorded_target_t *target = recorded_targets; target->game; target++) {
        recorded_case_t run = {target->game, target->budget_percent, "learned", "hdd", false};
        recorded_score_t score = recorded_simulate(&run);
        run.policy = "lru";
        const char *name = NAME("%s at %g%%", run.game, run.budget_percent);
        report_figure(&(figure_t){NAME("%s: late", name), "%", 100 * score.late / score.uses,
                                  .at_most = target->late_percent});
        report_figure(&(figure_t){NAME("%s: read", name), "MB", score.short_bytes_read / 1e6, "lru",
                                  recorded_simulate(&run).short_bytes_read / 1e6,
                                  .at_most = target->reads_of_lru});
        report_figure(&(figure_t){NAME("%s: moved by compaction", name), "MB",
                                  score.moved_bytes / 1e6, "loaded", score.bytes_read / 1e6,
                                  .at_most = 2});
        all.trace_s += score.trace_s;
        all.elapsed_s += score.elapsed_s;
    }
    report_figure(&(figure_t){"trace time simulated", "s", all.trace_s, "real time taken",
                              all.elapsed_s, .at_least = 300});
}

int main(int argc, char **argv)
{
    if (argc == 3 && !strcmp(argv[1], "--plot") && test_data_path("traces"))
        return plot_lateness(argv[2]) ? 0 : 1;
    for (world_t world = 0; world < WORLD_COUNT; world++) {
        world_score_t with = world_simulate(world, true);
        report_figure(
            &(figure_t){NAME("generated '%s' world, of %.0f uses", world_name(world), with.uses),
                        "late", with.late, "without", world_simulate(world, false).late, 0, 0});
    }
    if (!test_data_path("traces")) {
        puts("The recorded games are skipped: STREAMD_TEST_DATA is not set.");
        return 0;
    }
    report_targets();
    static const char *const devices[] = {"hdd", "disc", "sdcard", "ssd"};
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        print_table(devices[i]);
    return 0;
}
