/* The daemon with 100,000 assets, 10,000 contexts and a million rows of statistics, after the rows
 * of growth.c. An argument, such as "contexts", runs only that one of them. */
#include "tests/bench/large_database.h"
#include "tests/bench/report.h"
#include "tests/server/growth.h"
#include "tests/server/usage.h"
#include "tests/support/daemon.h"

#include <sched.h>
#include <unistd.h>

#define ENTRIES 500
#define FRAME_USES 250
#define USES 1000000
#define PASSES 5

static void bench_entering(const daemon_t *daemon, streamd_client *client)
{
    double waits[ENTRIES];
    for (unsigned i = 0; i < ENTRIES; i++) {
        char name[32];
        snprintf(name, sizeof name, LARGE_CONTEXT_NAME, i * 19 % LARGE_CONTEXTS);
        int64_t start = clock_now_us();
        streamd_leave(client, client_enter_loaded(client, name));
        waits[i] = (double)(clock_now_us() - start) / 1000;
    }
    report_figure(&(figure_t){"the loop's longest turn over 500 entries", "ms of CPU",
                              daemon_number(daemon, "longest_turn_us") / 1000, .at_most = 2});
    report_figure(&(figure_t){"from an entry until its list is loaded, median", "ms",
                              .value = quantile(waits, ENTRIES, 0.5)});
}

static double thread_cpu_s(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static double time_pass(const daemon_t *daemon, streamd_client *client, const streamd_asset *played)
{
    double counted = daemon_number(daemon, "uses") + USES;
    double cpu_s = -usage_of(daemon->process).cpu_s;
    for (unsigned frame = 0; frame < USES / FRAME_USES; frame++) {
        double start = thread_cpu_s();
        for (unsigned i = frame * FRAME_USES; i < (frame + 1) * FRAME_USES; i++) {
            streamd_handle handle;
            CHECK(!streamd_acquire(client, &(streamd_use){.asset = played[i * 7 % 1000]}, &handle));
            streamd_release(client, handle);
        }
        streamd_flush(client);
        cpu_s += thread_cpu_s() - start;
        clock_sleep_until_us(clock_now_us() + 200);
    }
    WAIT_UNTIL(!streamd_flush(client) && daemon_number(daemon, "uses") >= counted);
    return (cpu_s + usage_of(daemon->process).cpu_s) / USES * 1e9;
}

/* The CPU time of the game and the daemon together, SQLite included, for hits on 1,000 assets among
 * all that both know and that are resident. */
static double time_uses(const daemon_t *daemon, streamd_client *client, unsigned known)
{
    streamd_asset played[1000];
    for (unsigned first = 0; first < known; first += 1000) {
        streamd_handle handles[1000];
        for (unsigned i = 0; i < 1000; i++) {
            streamd_use use = {
                .asset = client_asset(client, generated_name(first + i), STREAMD_KIND_SOUND)};
            CHECK(streamd_acquire(client, &use, &handles[i]) >= 0);
            played[(first + i) * 1000ULL / known] = use.asset;
        }
        for (unsigned i = 0; i < 1000; i++)
            CHECK(!client_await(client, handles[i]) && !streamd_release(client, handles[i]));
    }
    streamd_flush(client);
    CHECK(!daemon_ctl(daemon, ARGS("runs")).status);

    double passes[PASSES];
    for (size_t pass = 0; pass < PASSES; pass++)
        passes[pass] = time_pass(daemon, client, played);
    return quantile(passes, PASSES, 0.5);
}

int main(int argc, char **argv)
{
    bench_growth(argv[1]);
    if (argc > 1)
        return 0;
    const char *const *settings = ARGS("--budget", "128M", "--watch", "off");
    daemon_t daemon = daemon_start(settings);
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    double small = time_uses(&daemon, client, 1000);
    streamd_close(client);
    daemon_stop(&daemon);

    unlink(daemon.db);
    large_database_write(daemon.db);
    int64_t start = clock_now_us();
    daemon = daemon_start(settings);
    client = daemon_client(&daemon, NULL);
    streamd_leave(client, client_enter_loaded(client, "zone/00001"));
    report_figure(&(figure_t){"from starting until a first context is loaded", "s",
                              (double)(clock_now_us() - start) / 1e6, .at_most = 1});
    bench_entering(&daemon, client);
    client_enter_loaded(client, "level");
    report_figure(&(figure_t){"a use, among 100,000 assets", "ns of CPU",
                              time_uses(&daemon, client, LARGE_ASSETS), "among 1,000", small,
                              .at_most = 2});
    streamd_close(client);
    daemon_stop(&daemon);
    return 0;
}
