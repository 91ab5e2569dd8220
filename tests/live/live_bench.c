/* How soon a changed file is served, and what a look from streamctl top costs the daemon. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/support/daemon.h"
#include "tools/streamctl/control.h"

#include <unistd.h>

#define RELOADS 9
#define LOOKS 1000
#define BLOCKS 60000

static uint64_t content_now(streamd_client *client, streamd_asset asset)
{
    streamd_handle handle;
    streamd_info info = {0};
    streamd_acquire(client, &(streamd_use){.asset = asset}, &handle);
    CHECK(client_await(client, handle) == STREAMD_OK);
    streamd_get_info(client, handle, &info);
    streamd_release(client, handle);
    return info.content;
}

static void bench_reloading(streamd_client *client)
{
    double waits[RELOADS];
    streamd_asset asset = client_asset(client, "a/b/boom.wav", STREAMD_KIND_SOUND);
    for (unsigned i = 0; i < RELOADS; i++) {
        uint64_t before = content_now(client, asset);
        scratch_write_wav("assets/a/b/boom.wav", i + 1, 48000, 1, 48000);
        int64_t start = clock_now_us();
        WAIT_UNTIL(content_now(client, asset) != before);
        waits[i] = (double)(clock_now_us() - start) / 1000;
    }
    report_figure(&(figure_t){"from saving a file until its new bytes are served, at worst", "ms",
                              quantile(waits, RELOADS, 1), .at_most = 1000});
}

static double cpu_us(pid_t process)
{
    clockid_t clock;
    struct timespec used;
    CHECK(!clock_getcpuclockid(process, &clock) && !clock_gettime(clock, &used));
    return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1000;
}

static double time_looks(const daemon_t *daemon)
{
    double before = cpu_us(daemon->process);
    for (unsigned i = 0; i < LOOKS; i++)
        json_decref(control_command(&(invocation_t){.socket = daemon->socket}, "snapshot",
                                    &(failure_t){""}));
    return (cpu_us(daemon->process) - before) / LOOKS;
}

static void fill_heap(const daemon_t *daemon)
{
    const char *original = scratch_write_blob("block", 1, 100);
    for (unsigned i = 0; i < BLOCKS; i++) {
        char name[32];
        snprintf(name, sizeof name, "blocks/%u", i);
        CHECK(!link(original, scratch_path("assets/%s", name)));
    }
    CHECK(!daemon_ctl(daemon, ARGS("set", "blocks/*", "--resident", "always")).status);
    WAIT_UNTIL(daemon_number(daemon, "resident_assets") >= BLOCKS);
}

int main(void)
{
    scratch_write_wav("assets/a/b/boom.wav", 0, 48000, 1, 48000);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    bench_reloading(client);
    streamd_close(client);
    daemon_stop(&daemon);

    daemon = daemon_start(ARGS("--budget", "128M", "--watch", "off"));
    double empty = time_looks(&daemon);
    fill_heap(&daemon);
    report_figure(&(figure_t){"a look from top at a heap of 60,000 blocks", "us of CPU",
                              time_looks(&daemon), "an empty heap", empty, .at_most = 2});
    daemon_stop(&daemon);
    return 0;
}
