/* How `report` and `advise` grow at ten times the size. */
#include "tests/bench/large_database.h"
#include "tests/bench/report.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ASSETS_EACH_ZONE 100

static const char program[] = STREAMCTL;

typedef struct cost {
    double cpu_s;
    double peak_mib;
} cost_t;

static cost_t cost_of(const char *const *arguments)
{
    struct rusage usage;
    int status;
    pid_t process = process_start(arguments, scratch_path("out"), scratch_path("err"));
    CHECK(wait4(process, &status, 0, &usage) == process && !status);
    return (cost_t){(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                        (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6,
                    (double)usage.ru_maxrss / 1024};
}

static const char *write_database(unsigned divisor)
{
    const char *db = scratch_path("report-%u.db", divisor);
    /* A child starts with its parent's peak memory, so this process stays small. */
    pid_t writer = fork();
    if (!writer) {
        large_database_write_part(db, divisor);
        _exit(0);
    }
    CHECK(process_wait(writer) == 0);
    return db;
}

/* By default it plans lists for a fixed time, which would hide how they grow. */
static cost_t cost_of_report(const char *db, const char *lists)
{
    return cost_of(
        ARGS(program, "report", "--lists", lists, "--db", db, "-o", scratch_path("report.html")));
}

/* Each asset is used twice, in a random order within its context, at ten uses a second. */
static const char *write_trace(unsigned assets, unsigned each_context, uint64_t seed)
{
    const char *path = scratch_path("trace-%u.csv", (unsigned)seed);
    FILE *file = fopen(path, "w");
    unsigned *order = calloc(2 * (size_t)each_context, sizeof *order);
    CHECK(file && order);
    fputs("time_ms,event,context,asset,latency\n", file);
    for (unsigned first = 0, ms = 0; first < assets; first += each_context) {
        for (unsigned i = 0; i < 2 * each_context; i++) {
            uint64_t other = random_below(&seed, i + 1);
            order[i] = order[other];
            order[other] = first + i / 2;
        }
        fprintf(file, "%u,enter,zone%u,,\n", ms, first);
        for (unsigned i = 0; i < 2 * each_context; i++)
            fprintf(file, "%u,use,,sound/%06u.wav,%s\n", ms += 100, order[i],
                    order[i] % 4 ? "med" : "low");
        fprintf(file, "%u,leave,zone%u,,\n", ms, first);
    }
    CHECK(!fclose(file));
    free(order);
    return path;
}

static cost_t cost_of_advice(unsigned assets, unsigned each_context)
{
    const char *catalog = scratch_path("catalog.csv");
    const char *db = scratch_path("advise-%u-%u.db", assets, each_context);
    FILE *file = fopen(catalog, "w");
    CHECK(file);
    fputs("asset,bytes,duration_ms\n", file);
    for (unsigned i = 0; i < assets; i++)
        fprintf(file, "sound/%06u.wav,%u,%u\n", i, 4410 * (1 + i % 20), 100 * (1 + i % 20));
    CHECK(!fclose(file));
    cost_of(ARGS(program, "import", "--db", db, write_trace(assets, each_context, 1)));
    return cost_of(ARGS(program, "advise", "--db", db, "--catalog", catalog, "--late", "5",
                        write_trace(assets, each_context, 2)));
}

static void compare(const char *name, const char *small_name, cost_t small, cost_t large)
{
    report_figure(&(figure_t){name, "CPU s", large.cpu_s, small_name, small.cpu_s, .at_most = 12});
    report_figure(&(figure_t){"its peak memory", "MiB", large.peak_mib, small_name, small.peak_mib,
                              .at_most = 12});
}

int main(void)
{
    const char *small = write_database(10), *large = write_database(1);
    compare("report with no lists, on a million rows", "on 100,000", cost_of_report(small, "0"),
            cost_of_report(large, "0"));
    compare("report with 20 lists, on a million rows", "on 100,000", cost_of_report(small, "20"),
            cost_of_report(large, "20"));
    compare("advise, 20,000 assets in contexts of 100", "2,000",
            cost_of_advice(2000, ASSETS_EACH_ZONE), cost_of_advice(20000, ASSETS_EACH_ZONE));
    compare("advise, 20,000 assets in one context", "2,000", cost_of_advice(2000, 2000),
            cost_of_advice(20000, 20000));
    return 0;
}
