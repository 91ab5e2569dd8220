/* Late uses of every policy on every device, on the recorded games and on generated worlds. With
 * --plot FILE, draws late uses against budget as SVG instead. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/planner/plot.h"
#include "tests/planner/recorded.h"
#include "tests/planner/worlds.h"
#include "tests/support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define NAME(...) ((char *)scratch_keep(text_format(__VA_ARGS__)))

#define MAX_ROWS 16

/* The rows of every table: exact, then compact. */
static size_t list_rows(recorded_case_t rows[MAX_ROWS], const char *device)
{
    size_t count = 0;
    for (const recorded_target_t *target = recorded_targets; target->game; target++)
        rows[count++] = (recorded_case_t){target->game, target->budget_percent, .device = device};
    rows[count++] = (recorded_case_t){"zones", 8, .device = device};
    for (const compact_target_t *target = compact_targets; !target->run.declared; target++)
        rows[count++] = (recorded_case_t){target->run.game, target->run.budget, .device = device,
                                          .compact = true};
    return count;
}

/* Returns in how many rows a baseline is late less often than the planner. */
static int print_table(const char *device)
{
    static const char *const policies[] = {"learned", "lru", "gdsf", "pin", "list"};
    printf("\nLate uses on %s, and in brackets MB read for sounds up to 1 MiB\n%-24s%7s", device,
           "", "uses");
    for (size_t i = 0; i < COUNT_OF(policies); i++)
        printf("%14s", policies[i]);
    printf("%14s\n", "empty db");
    recorded_case_t rows[MAX_ROWS];
    int lost = 0;
    for (recorded_case_t *run = rows, *end = rows + list_rows(rows, device); run < end; run++) {
        double late[COUNT_OF(policies) + 1];
        for (size_t i = 0; i <= COUNT_OF(policies); i++) {
            run->policy = policies[i % COUNT_OF(policies)];
            run->unlearned = false;
            const char *name = recorded_name(run);
            run->unlearned = i == COUNT_OF(policies);
            recorded_score_t score = recorded_simulate(run);
            late[i] = score.late;
            if (!i)
                printf("%-24s%7.0f", name, score.uses);
            printf("%14s", NAME("%.0f (%.0f)", score.late, score.short_bytes_read / 1e6));
        }
        lost += fmin(fmin(late[1], late[2]), fmin(late[3], late[4])) < late[0];
        putchar('\n');
    }
    return lost;
}

/* Returns how often turning a part off gains more than 2 uses and more than a tenth. */
static int print_parts(void)
{
    static const char *const parts[] = {"heads", "siblings", "space",   "order",
                                        "next",  "hints",    "batching"};
    printf("\nLate uses on hdd with one part of the planner off\n%-24s%10s", "", "all on");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        printf("%10s", parts[i]);
    recorded_case_t rows[MAX_ROWS];
    int gains = 0;
    for (recorded_case_t *run = rows, *end = rows + list_rows(rows, "hdd"); run < end; run++) {
        run->policy = "learned";
        double with = recorded_simulate(run).late;
        printf("\n%-24s%10.0f", recorded_name(run), with);
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            run->without = parts[i];
            double without = recorded_simulate(run).late;
            printf("%10.0f", without);
            gains += with - without > fmax(2, with / 10);
        }
    }
    putchar('\n');
    return gains;
}

static void report_targets(void)
{
    recorded_score_t all = {0};
    putchar('\n');
    for (const recorded_target_t *target = recorded_targets; target->game; target++) {
        recorded_case_t run = {target->game, target->budget_percent, "learned", "hdd",
                               .unlearned = false};
        recorded_score_t score = recorded_simulate(&run);
        run.policy = "lru";
        const char *name = NAME("%s at %g%%", run.game, run.budget);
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
    for (const compact_target_t *target = compact_targets; target->run.game; target++) {
        recorded_score_t score = recorded_simulate(&target->run);
        report_figure(&(figure_t){NAME("%s: %.0f late", recorded_name(&target->run), score.late),
                                  "%", 100 * score.late / score.uses,
                                  .at_most = target->late_percent});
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
    int gains = print_parts(), lost = 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        lost += print_table(devices[i]);
    putchar('\n');
    report_figure(&(figure_t){"a part gains by being off", "times", gains, .at_most = 0.5});
    report_figure(&(figure_t){"a baseline wins", "rows", lost, .at_most = 0.5});
    return 0;
}
