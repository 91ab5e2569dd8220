/* The zones walk through streamd and through Vorbis. scripts/rival.sh does the work and prints the
 * table; this states the targets. */
#include "tests/bench/report.h"
#include "tests/rival/result.h"

static void compare(const char *name, const char *key, const char *unit, double per_unit,
                    double at_most)
{
    double idle = rival_result("idle", key);
    report_figure(&(figure_t){.name = name,
                              .unit = unit,
                              .value = (rival_result("compact", key) - idle) / per_unit,
                              .baseline_name = "Vorbis by zone",
                              .baseline = (rival_result("by-zone", key) - idle) / per_unit,
                              .at_most = at_most});
}

int main(void)
{
    puts("This takes about five minutes.");
    fflush(stdout);
    outcome_t outcome = process_run(RIVAL_COMMAND(
        "examples/rival/zones", "by-zone", "on-entry", "compact", "compact-undeclared",
        "compact-new", "exact", "+", "compact-empty", "exact-empty", "from-disk", "ssd-from-disk",
        "ssd-compact", "ssd-compact-new"));
    fputs(outcome.status ? outcome.err : outcome.out, outcome.status ? stderr : stdout);
    if (outcome.status)
        return 1;
    compare("peak PSS, compact and warm", "pss_kib", "MiB", 1024, 0.6);
    compare("CPU time, compact and warm", "cpu_ms", "s", 1000, 0.5);
    double late = rival_result("compact", "late") + rival_result("compact", "gaps");
    report_figure(&(figure_t){.name = "late plays and gaps, compact and warm",
                              .unit = "%",
                              .value = 100 * late / rival_result("compact", "plays"),
                              .at_most = 1});
    return 0;
}
