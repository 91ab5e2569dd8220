/* The report of a very large game: how long it takes to write, and to use. */
#include "tests/bench/large_database.h"
#include "tests/bench/report.h"
#include "tests/report/browser.h"
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <sys/resource.h>
#include <sys/stat.h>

static const char program[] = STREAMCTL;

static double children_cpu_s(void)
{
    struct rusage usage;
    CHECK(!getrusage(RUSAGE_CHILDREN, &usage));
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

static double cpu_s_of(const char *const *arguments)
{
    double before = children_cpu_s();
    CHECK(process_wait(process_start(arguments, scratch_path("out"), scratch_path("err"))) == 0);
    return children_cpu_s() - before;
}

static void time_in_page(browser_t *browser, const char *name, const char *script)
{
    double before = browser_cpu_ms(browser);
    browser_eval(browser, script);
    report_figure(&(figure_t){name, "CPU ms", .value = browser_cpu_ms(browser) - before});
}

int main(void)
{
    const char *db = scratch_path("large.db");
    const char *page = scratch_path("report.html");
    large_database_write(db);
    report_figure(&(figure_t){"report of 100,000 assets in 10,000 contexts", "CPU s",
                              cpu_s_of(ARGS(program, "report", "--db", db, "-o", page)), "export",
                              .baseline = cpu_s_of(ARGS(program, "export", "--db", db))});
    struct stat status;
    CHECK(!stat(page, &status));
    report_figure(&(figure_t){"its size", "MB", .value = (double)status.st_size / 1e6});
    if (!browser_is_installed()) {
        fputs("chromium is not on PATH, so the page is not timed\n", stderr);
        return 0;
    }

    browser_t browser = browser_open(page, NULL);
    report_figure(&(figure_t){"opening it", "CPU ms", .value = browser_cpu_ms(&browser)});
    time_in_page(&browser, "sorting its assets by name", "probe.sort('assets', 'Asset')");
    time_in_page(&browser, "searching them", "probe.search('assets', '0777')");
    browser_close(&browser);
    return 0;
}
