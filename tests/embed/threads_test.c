/* Sets every thread of the daemon going at once, for ThreadSanitizer: two embedded daemons that
 * share a cache and a database, each with several game threads on its one client, while files are
 * decoded, watched and replaced, and the runs are recorded. */
#include "base/memory.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

#include <streamd/embed.h>

#include <glob.h>
#include <pthread.h>
#include <sndfile.h>

#define DAEMONS 2
#define THREADS_EACH 3
#define FLAC_FRAMES 200000

static void *play(void *workload)
{
    workload_run(workload, 120);
    workload_end(workload);
    return NULL;
}

static short flac_sample(size_t frame, int version)
{
    return (short)(frame % 2000 + 100 * (size_t)version);
}

static void write_flac(int version)
{
    static short samples[FLAC_FRAMES];
    for (size_t i = 0; i < FLAC_FRAMES; i++)
        samples[i] = flac_sample(i, version);
    SF_INFO info = {
        .samplerate = 44100, .channels = 1, .format = SF_FORMAT_FLAC | SF_FORMAT_PCM_16};
    SNDFILE *file = sf_open(scratch_path("new.flac"), SFM_WRITE, &info);
    CHECK(file && sf_writef_short(file, samples, FLAC_FRAMES) == FLAC_FRAMES && !sf_close(file));
    CHECK(!rename(scratch_path("new.flac"), scratch_path("assets/music.flac")));
}

static bool serves_flac(streamd_client *client, int version)
{
    streamd_use use = {.asset = client_asset(client, "music.flac", STREAMD_KIND_SOUND)};
    streamd_handle handle;
    CHECK(streamd_acquire(client, &use, &handle) >= 0);
    short last = -1;
    if (client_await(client, handle) == STREAMD_OK)
        streamd_read(client, handle, (FLAC_FRAMES - 1) * sizeof last, &last, sizeof last, NULL);
    streamd_release(client, handle);
    return last == flac_sample(FLAC_FRAMES - 1, version);
}

int main(void)
{
    const char *record = scratch_keep(text_format("record=%s", scratch_path("traces")));
    const streamd_embed_options options = {.assets = ARGS(workload_write_assets()),
                                           .budget_bytes = 2 << 20,
                                           .watch = true,
                                           .db = scratch_path("stats.db"),
                                           .cache = scratch_path("cache"),
                                           .settings = ARGS("rule=data/a?.bin=low", record)};
    write_flac(0);
    streamd_client *clients[DAEMONS];
    workload_t workloads[DAEMONS * THREADS_EACH];
    pthread_t threads[DAEMONS * THREADS_EACH];
    for (size_t i = 0; i < DAEMONS; i++)
        CHECK(streamd_embed_open(&options, &clients[i]) >= 0);
    for (size_t i = 0; i < DAEMONS * THREADS_EACH; i++) {
        workloads[i] = (workload_t){clients[i % DAEMONS], .random = i};
        CHECK(!pthread_create(&threads[i], NULL, play, &workloads[i]));
    }
    for (int version = 0; version < 2; version++) {
        if (version)
            write_flac(version);
        for (size_t i = 0; i < DAEMONS; i++)
            WAIT_UNTIL(serves_flac(clients[i], version));
    }
    for (size_t i = 0; i < DAEMONS * THREADS_EACH; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < DAEMONS; i++)
        streamd_close(clients[i]);
    glob_t traces;
    CHECK(!glob(scratch_path("traces/*.csv"), 0, NULL, &traces) && traces.gl_pathc == DAEMONS);
    globfree(&traces);
    return 0;
}
