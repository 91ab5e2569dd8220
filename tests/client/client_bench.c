/* The client's hot paths against a real daemon: hits, reads, and the intake of telemetry. Each side
 * of a comparison is timed several times in turn, and its best time counts. */
#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/client/churn.h"

#include <math.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MINIAUDIO
#include <miniaudio.h>
#endif

#define ASSETS 256
#define ROUNDS 9
#define USES 2000000
/* A frame at 60 Hz, at two million uses a second. */
#define USES_PER_FRAME 32768
#define READ_BYTES 4096
#define READS 200000

static daemon_t running;
static streamd_client *client;
static streamd_asset assets[ASSETS];

/* What an engine would write: an open-addressed table of reference counts behind one mutex. */
typedef struct counted {
    uint64_t id;
    uint32_t references;
} counted_t;

static struct {
    pthread_mutex_t mutex;
    counted_t cells[4 * ASSETS];
} table = {PTHREAD_MUTEX_INITIALIZER, {{0}}};

static counted_t *table_cell(uint64_t id)
{
    size_t at = id % COUNT_OF(table.cells);
    while (table.cells[at].id && table.cells[at].id != id)
        at = (at + 1) % COUNT_OF(table.cells);
    return &table.cells[at];
}

static __attribute__((noinline)) counted_t *table_acquire(uint64_t id)
{
    pthread_mutex_lock(&table.mutex);
    counted_t *cell = table_cell(id);
    cell->references++;
    pthread_mutex_unlock(&table.mutex);
    return cell;
}

static __attribute__((noinline)) void table_release(counted_t *cell)
{
    pthread_mutex_lock(&table.mutex);
    cell->references--;
    pthread_mutex_unlock(&table.mutex);
}

static void *use_table(void *user)
{
    for (unsigned i = 0; i < USES; i++)
        table_release(table_acquire(assets[i * 37 % ASSETS].id));
    return user;
}

static void *use_streamd(void *user)
{
    streamd_box box = {{0, 0, 0}, {1, 1, 1}};
    streamd_use use = {.latency = STREAMD_LATENCY_LOW, .box = &box};
    for (unsigned i = 0; i < USES; i++) {
        streamd_handle handle;
        use.asset = assets[i * 37 % ASSETS];
        CHECK(streamd_acquire(client, &use, &handle) == STREAMD_OK);
        streamd_release(client, handle);
        if (i % USES_PER_FRAME == 0)
            streamd_flush(client);
    }
    return user;
}

/* Always on threads of their own, since glibc's mutex is cheaper in a process that has only one. */
static double time_uses(void *(*work)(void *), int thread_count)
{
    pthread_t threads[2];
    double start = bench_now_ns();
    for (int i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return (bench_now_ns() - start) / USES;
}

/* With two threads the median counts: the best time is one in which they took turns. */
static void bench_hits(int threads)
{
    double ours[ROUNDS], theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_uses(use_streamd, threads);
        theirs[round] = time_uses(use_table, threads);
    }
    double share = threads == 1 ? 0 : 0.5;
    report_figure(&(figure_t){
        threads == 1 ? "acquire and release, with telemetry" : "the same on two threads", "ns",
        quantile(ours, ROUNDS, share), "mutex and table", quantile(theirs, ROUNDS, share),
        .at_most = threads == 1 ? 1 : 1.0 / 3});
}

#ifdef WITH_MINIAUDIO
static ma_resource_manager manager;
static const char *paths[ASSETS];

static void open_in_miniaudio(unsigned asset, ma_resource_manager_data_buffer *buffer)
{
    CHECK(ma_resource_manager_data_buffer_init(&manager, paths[asset],
                                               MA_RESOURCE_MANAGER_DATA_SOURCE_FLAG_DECODE, NULL,
                                               buffer) == MA_SUCCESS);
}

static void *use_miniaudio(void *user)
{
    for (unsigned i = 0; i < USES; i++) {
        ma_resource_manager_data_buffer buffer;
        open_in_miniaudio(i * 37 % ASSETS, &buffer);
        ma_resource_manager_data_buffer_uninit(&buffer);
    }
    return user;
}

/* Its sounds are decoded and kept beforehand. It hashes the name at each use, so names are short.
 */
static void bench_miniaudio(void)
{
    static ma_resource_manager_data_buffer kept[ASSETS];
    ma_resource_manager_config config = ma_resource_manager_config_init();
    CHECK(ma_resource_manager_init(&config, &manager) == MA_SUCCESS);
    CHECK(chdir(scratch_path(".")) == 0);
    for (unsigned i = 0; i < ASSETS; i++) {
        paths[i] = scratch_keep(text_format("small/%u.wav", i));
        scratch_write_wav(paths[i], i, 500, 1, 44100);
        open_in_miniaudio(i, &kept[i]);
    }
    double ours = INFINITY, theirs = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        ours = fmin(ours, time_uses(use_streamd, 1));
        theirs = fmin(theirs, time_uses(use_miniaudio, 1));
    }
    report_figure(&(figure_t){"acquire and release, beside miniaudio", "ns", ours,
                              "its resource manager", theirs, 0, 0});
    for (unsigned i = 0; i < ASSETS; i++)
        ma_resource_manager_data_buffer_uninit(&kept[i]);
    ma_resource_manager_uninit(&manager);
}
#endif

/* Every use has another box, and is sent unfolded: a frame never has an asset twice. */
static void bench_intake(void)
{
    streamd_counters before = {0}, after = {0};
    streamd_flush(client);
    daemon_ctl(&running, ARGS("contexts"));
    streamd_get_counters(client, &before);
    double counted = daemon_number(&running, "uses") + 2 * USES;
    double start = bench_now_ns();
    for (unsigned i = 0; i < 2 * USES; i++) {
        streamd_handle handle;
        streamd_box box = {{(float)i, 0, 0}, {(float)i, 1, 1}};
        streamd_acquire(client, &(streamd_use){.asset = assets[i % ASSETS], .box = &box}, &handle);
        streamd_release(client, handle);
        /* As fast as the daemon takes them: the next frame waits until this one is in the socket.
         */
        while (i % ASSETS == ASSETS - 1 && !streamd_flush(client) &&
               !streamd_get_counters(client, &after) &&
               after.reported_uses + after.dropped_uses <=
                   before.reported_uses + before.dropped_uses + i)
            sched_yield();
    }
    WAIT_UNTIL(daemon_number(&running, "uses") + daemon_number(&running, "dropped_uses") >=
               counted);
    double seconds = (bench_now_ns() - start) / 1e9;
    report_figure(&(figure_t){"uses taken in, none folded", "million/s", 2 * USES / seconds / 1e6,
                              .at_least = 2});
    report_figure(&(figure_t){"uses dropped, in all of the above", "",
                              daemon_number(&running, "dropped_uses"), .at_most = 0.5});
}

static void bench_reads(void)
{
    enum {
        BYTES = 4 << 20
    };
    static _Alignas(64) uint8_t out[READ_BYTES];
    streamd_handle handle;
    CHECK(load_named(client, "sound.wav", STREAMD_KIND_SOUND, &handle) == STREAMD_OK);
    uint8_t *plain = scratch_keep(malloc(BYTES));
    CHECK(streamd_read(client, handle, 0, plain, BYTES, NULL) == STREAMD_OK);
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    double ours = INFINITY, theirs = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = bench_now_ns();
        for (size_t i = 0; i < READS; i++)
            streamd_read(client, handle, i * READ_BYTES % BYTES, out, READ_BYTES, NULL);
        double middle = bench_now_ns();
        for (size_t i = 0; i < READS; i++)
            copy(out, plain + i * READ_BYTES % BYTES, READ_BYTES);
        ours = fmin(ours, middle - start);
        theirs = fmin(theirs, bench_now_ns() - middle);
    }
    report_figure(&(figure_t){"4 KiB reads through a 4 MiB sound", "GB/s",
                              READS * READ_BYTES / ours, "memcpy", READS * READ_BYTES / theirs,
                              .at_least = 0.8});
    streamd_release(client, handle);
}

/* The baseline copies from the heap too, with no protocol, so that both meet the same cache misses
 * that the daemon's writing causes. Each sample includes one reading of the clock. */
static void bench_reads_under_compaction(churn_t *churn)
{
    static _Alignas(64) uint8_t out[READ_BYTES];
    static double samples[2][READS];
    churn_start(churn, client);
    WAIT_UNTIL(churn->loads > 4 * CHURN_HELD);
    double moved = daemon_number(&running, "moved_bytes");
    double began = bench_now_ns();
    uint64_t seed = 1;
    for (size_t counts[2] = {0}; counts[0] < READS || counts[1] < READS;) {
        unsigned file;
        streamd_handle handle = churn_pick(churn, random_next(&seed), &file);
        size_t side = counts[1] < counts[0];
        uint64_t offset = random_below(&seed, churn->sizes[file] - READ_BYTES);
        streamd_span span;
        if (streamd_pin(client, handle, offset, &span) != STREAMD_OK && side)
            continue;
        streamd_unpin(client, handle);
        if (side && offset + READ_BYTES > span.offset + span.bytes)
            continue;
        double start = bench_now_ns();
        if (side)
            memcpy(out, (const uint8_t *)span.data + (offset - span.offset), READ_BYTES);
        else if (streamd_read(client, handle, offset, out, READ_BYTES, NULL) != STREAMD_OK)
            continue;
        __asm__ volatile("" : : "r"(out) : "memory");
        samples[side][counts[side]++] = bench_now_ns() - start;
    }
    moved = (daemon_number(&running, "moved_bytes") - moved) / (bench_now_ns() - began) * 1e3;
    churn_stop(churn);
    report_figure(&(figure_t){"a 4 KiB read under compaction, median", "ns",
                              quantile(samples[0], READS, 0.5), "memcpy",
                              quantile(samples[1], READS, 0.5), .at_most = 1.5});
    report_figure(&(figure_t){"the same, 99.9th percentile", "ns",
                              quantile(samples[0], READS, 0.999), "memcpy",
                              quantile(samples[1], READS, 0.999), 0, 0});
    report_figure(&(figure_t){"compaction meanwhile", "MB/s", .value = moved});
}

int main(void)
{
    static churn_t churn;
    churn_prepare(&churn, 8 << 20);
    scratch_write_wav("assets/sound.wav", 1, 2 << 20, 1, 44100);
    for (int i = 0; i < ASSETS; i++)
        scratch_write_blob(scratch_keep(text_format("assets/small/%d.bin", i)), i, 1000);
    running = daemon_start(NULL);
    client = daemon_client(&running, NULL);
    client_enter_loaded(client, "level");
    for (int i = 0; i < ASSETS; i++) {
        const char *name = scratch_keep(text_format("small/%d.bin", i));
        CHECK(load_named(client, name, STREAMD_KIND_BLOB, NULL) == STREAMD_OK);
        assets[i] = streamd_asset_id(name);
        table_cell(assets[i].id)->id = assets[i].id;
    }
    bench_hits(1);
    bench_hits(2);
#ifdef WITH_MINIAUDIO
    bench_miniaudio();
#endif
    bench_intake();
    bench_reads();
    bench_reads_under_compaction(&churn);
    streamd_close(client);
    daemon_stop(&running);
    return 0;
}
