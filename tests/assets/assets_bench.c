/* The asset library alone, on one thread: loading WAVs beside a plain open and pread of the same
 * files, decoded Vorbis beside decoding it, and start-up with 100,000 files. */
#include "tests/assets/fixture.h"
#include "tests/bench/report.h"

#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <unistd.h>
#include <zip.h>

#define ROUNDS 15
#define COLD_ROUNDS 5
#define HEAP_BYTES (64 << 20)
#define MANY_FILES 100000

typedef struct batch {
    const char *label;
    size_t count;
    size_t bytes; /* of each payload */
    const char **names;
    const char **paths;
    char *heap;
    assets_t *assets;
} batch_t;

static batch_t batch_create(const char *label, size_t count, size_t bytes, char *heap)
{
    batch_t batch = {.label = label, .count = count, .bytes = bytes, .heap = heap};
    batch.names = scratch_keep(NEW_ARRAY(const char *, count));
    batch.paths = scratch_keep(NEW_ARRAY(const char *, count));
    for (size_t i = 0; i < count; i++) {
        batch.names[i] = scratch_keep(text_format("sound/%zu/%zu", bytes, i));
        batch.paths[i] = scratch_path("root/%s", batch.names[i]);
    }
    return batch;
}

static void load_plainly(const batch_t *batch, size_t index)
{
    int fd = open(batch->paths[index], O_RDONLY);
    CHECK(pread(fd, batch->heap + index * batch->bytes, batch->bytes, 44) == (ssize_t)batch->bytes);
    close(fd);
}

static void load_by_decoding(const batch_t *batch, size_t index)
{
    SNDFILE *sound = sf_open(batch->paths[index], SFM_READ, &(SF_INFO){0});
    sf_count_t samples = (sf_count_t)batch->bytes / 2;
    CHECK(sf_read_short(sound, (short *)batch->heap + index * samples, samples) == samples);
    sf_close(sound);
}

static void load_asset(const batch_t *batch, size_t index)
{
    failure_t failure;
    source_t *source;
    asset_format_t format;
    struct iovec part = {batch->heap + index * batch->bytes, batch->bytes};
    CHECK(assets_open(batch->assets, batch->names[index], STREAMD_KIND_SOUND, VARIANT_EXACT,
                      &source, &format, &failure) == STREAMD_OK);
    CHECK(assets_read(batch->assets, source, 0, &part, 1, &failure) == STREAMD_OK);
    source_close(source);
}

static void evict(const char *pattern)
{
    for (const char **path = files_matching(pattern, NULL); *path; path++) {
        int fd = open(*path, O_RDONLY);
        CHECK(!fdatasync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
        close(fd);
    }
}

/* In MB/s. */
static double time_batch(const batch_t *batch, void (*load)(const batch_t *, size_t), bool cold)
{
    if (cold) {
        evict("cache/*");
        evict("root/sound/*/*");
    }
    int64_t began = clock_now_us();
    for (size_t i = 0; i < batch->count; i++)
        load(batch, i);
    assets_trim(batch->assets);
    return (double)(batch->count * batch->bytes) / (double)(clock_now_us() - began);
}

/* Both sides take turns, and each is given its best round. */
static void compare(const batch_t *batch, void (*baseline)(const batch_t *, size_t), bool cold,
                    figure_t figure)
{
    time_batch(batch, load_asset, false);
    scratch_warm_cache();
    for (int round = 0; round < (cold ? COLD_ROUNDS : ROUNDS); round++) {
        figure.baseline = fmax(figure.baseline, time_batch(batch, baseline, cold));
        figure.value = fmax(figure.value, time_batch(batch, load_asset, cold));
    }
    figure.unit = "MB/s";
    report_figure(&figure);
}

static void bench_wavs(batch_t batch)
{
    for (size_t i = 0; i < batch.count; i++)
        scratch_write_wav(scratch_keep(text_format("root/%s", batch.names[i])), i, batch.bytes / 4,
                          2, RATE);
    for (int watch = 0; watch < 2; watch++) {
        batch.assets = start((assets_options_t){.watch = watch});
        for (int cold = 0; cold < 2; cold++) {
            char *name = text_format("assets: %s WAVs %s, %s", batch.label,
                                     watch ? "from the cache" : "in place", cold ? "cold" : "warm");
            compare(&batch, load_plainly, cold,
                    (figure_t){.name = scratch_keep(name), .baseline_name = "open and pread"});
        }
        assets_destroy(batch.assets);
    }
    batch.assets = start_with((assets_options_t){.shipped_cache_dir = scratch_path("cache")});
    char *name = text_format("assets: %s WAVs from a shipped cache, warm", batch.label);
    compare(&batch, load_plainly, false,
            (figure_t){.name = scratch_keep(name), .baseline_name = "open and pread"});
    assets_destroy(batch.assets);
}

static void bench_vorbis(batch_t batch)
{
    tone_t tone = {VORBIS, batch.bytes / 4, .level = 0.5F};
    const char *path = write_tone("tone.ogg", tone);
    for (size_t i = 0; i < batch.count; i++)
        CHECK(!link(path, batch.paths[i]));
    batch.assets = start((assets_options_t){0});
    compare(&batch, load_by_decoding, false,
            (figure_t){.name = "assets: Vorbis from the cache", .baseline_name = "decoding"});
    assets_destroy(batch.assets);
}

static double allocated_kib(void)
{
    struct mallinfo2 info = mallinfo2();
    return (double)(info.uordblks + info.hblkhd) / 1024;
}

static void bench_start(void)
{
    zip_member_t *members = scratch_keep(NEW_ARRAY(zip_member_t, MANY_FILES));
    for (size_t i = 0; i < MANY_FILES; i++)
        members[i] = (zip_member_t){scratch_keep(text_format("sound/%zu/step%zu.bin", i / 50, i)),
                                    NULL, ZIP_CM_STORE};
    const char *root = write_zip("many.zip", members, MANY_FILES);
    figure_t time = {"assets: start with an archive of 100,000 files", "ms", .value = INFINITY,
                     .at_most = 1000};
    figure_t memory = {"assets: index of that archive", "KiB", .value = 0};
    for (int round = 0; round < 3; round++) {
        double before = allocated_kib();
        int64_t began = clock_now_us();
        assets_t *assets = start((assets_options_t){.roots = &root, .root_count = 1});
        time.value = fmin(time.value, (double)(clock_now_us() - began) / 1000);
        memory.value = allocated_kib() - before;
        CHECK(serves_pattern(assets, "sound/1999/step99999.bin", 0, 0));
        assets_destroy(assets);
    }
    report_figure(&time);
    report_figure(&memory);
}

int main(void)
{
    char *heap = memset(scratch_keep(NEW_ARRAY(char, HEAP_BYTES)), 1, HEAP_BYTES);
    bench_wavs(batch_create("64 KiB", 1024, 64 << 10, heap));
    bench_wavs(batch_create("4 MiB", 16, 4 << 20, heap));
    bench_vorbis(batch_create("Vorbis", 300, 96000, heap));
    bench_start();
    return 0;
}
