#include "codec/codec.h"
#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sys/param.h>
#include <zip.h>

#define LONG_FRAMES (6 * RATE + 123)

/* A stereo file, decoded by libsndfile and encoded in one call. */
typedef struct expected {
    const int16_t *pcm;
    size_t frames;
    char *stored;
    size_t stored_bytes;
} expected_t;

static expected_t expect_of(const char *path)
{
    size_t bytes;
    expected_t expected = {.pcm = reference_decode(path, &bytes)};
    expected.frames = bytes / 4;
    expected.stored_bytes = compact_stored_bytes(expected.frames, 2);
    expected.stored = scratch_keep(NEW_ARRAY(char, expected.stored_bytes));
    codec_encode(expected.pcm, expected.frames, 2, expected.stored);
    return expected;
}

/* Reads at random, then all of it. */
static void expect_served(assets_t *assets, const char *name, expected_t expected)
{
    opened_t sound = must_open_compact(assets, name);
    cr_assert_eq(sound.format.variant, VARIANT_COMPACT);
    cr_assert_eq(sound.format.bytes, expected.frames * 4, "%s", name);
    uint64_t seed = 3;
    for (int i = 0; i < 8 && expected.stored_bytes; i++) {
        char block[3000];
        size_t size = 1 + random_below(&seed, MIN(sizeof block, expected.stored_bytes));
        size_t last = expected.stored_bytes - size, at = i ? random_below(&seed, last + 1) : last;
        cr_assert_eq(read_range(sound, at, block, size), STREAMD_OK);
        cr_assert_arr_eq(block, expected.stored + at, size, "%s at %zu", name, at);
    }
    cr_assert_arr_eq(read_all(sound), expected.stored, expected.stored_bytes, "%s", name);
    source_close(sound.source);
}

Test(compact, the_bytes_are_the_same_however_they_are_reached)
{
    const tone_t tones[] = {{WAV, .frames = 0},
                            {WAV, 1, .level = 0.5F},
                            {WAV, 640, .level = 0.5F},
                            {WAV, LONG_FRAMES, .level = 0.5F},
                            {FLAC, 641, .level = 0.5F},
                            {FLAC, LONG_FRAMES, .level = 0.5F},
                            {VORBIS, 30000, .level = 0.5F},
                            {VORBIS, LONG_FRAMES, .level = 0.5F}};
    for (size_t i = 0; i < COUNT_OF(tones); i++) {
        const char *name = scratch_keep(text_format("%zu", i));
        const char *path = write_tone(scratch_keep(text_format("root/%s", name)), tones[i]);
        const char *zip = WRITE_ZIP("a.zip", {name, path, ZIP_CM_DEFLATE});
        expected_t expected = expect_of(path);
        const assets_options_t ways[] = {{0},
                                         {.roots = &zip, .root_count = 1},
                                         {.cache_dir = scratch_path("full")},
                                         {.cache_dir = scratch_path("cache")},
                                         {.cache_dir = scratch_path("cache")},
                                         {.shipped_cache_dir = scratch_path("cache")}};
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            faults.disk_is_limited = way == 2;
            faults.disk_room = (int64_t)expected.stored_bytes / 2;
            assets_t *assets = start_with(ways[way]);
            expect_served(assets, name, expected);
            assets_destroy(assets);
        }
    }
    cr_expect_eq(count_files("cache/*.sdcache"), COUNT_OF(tones));
    cr_expect_eq(count_files("full/*"), 0);
}

Test(compact, it_takes_a_fifth_in_the_cache_and_in_reads)
{
    write_tone("root/a.wav", (tone_t){WAV, RATE, 0.5F, 100, 40000, NULL});
    for (int run = 0; run < 2; run++) {
        assets_t *assets = start((assets_options_t){0});
        faults.bytes_read = 0;
        opened_t sound = must_open_compact(assets, "a.wav");
        cr_expect(sound.format.loop_start == 100 && sound.format.loop_end == 40000);
        read_all(sound);
        cr_expect(source_caching(sound.source).cached);
        cr_expect(!run || faults.bytes_read <= RATE * 4 * 21 / 100);
        source_close(sound.source);
        assets_destroy(assets);
    }
    cr_expect_leq(file_size(files_matching("cache/*", NULL)[0]), RATE * 4 * 21 / 100);
}

Test(compact, a_head_does_not_wait_for_the_rest)
{
    const char *path = scratch_write_wav("root/a.wav", 1, 100000, 2, RATE);
    assets_t *assets = start((assets_options_t){0});
    opened_t sound = must_open_compact(assets, "a.wav");
    char head[2048];
    cr_expect_eq(read_range(sound, 0, head, sizeof head), STREAMD_OK);
    cr_expect_lt(faults.bytes_read, file_size(path) / 8);
    source_close(sound.source);
    assets_destroy(assets);
}

Test(compact, only_sounds_are_compact_and_both_variants_share_a_cache)
{
    scratch_write_blob("root/blob", 1, 5000);
    expected_t expected = expect_of(scratch_write_wav("root/a.wav", 2, 5000, 2, RATE));
    for (int run = 0; run < 2; run++) {
        assets_t *assets = start((assets_options_t){.watch = true});
        opened_t blob = must_open_compact(assets, "blob");
        cr_expect(blob.format.variant == VARIANT_EXACT && range_has_pattern(blob, 1, 0, 5000));
        expect_served(assets, "a.wav", expected);
        cr_expect(serves_pattern(assets, "a.wav", 2, 20000));
        source_close(blob.source);
        assets_destroy(assets);
    }
    cr_expect_eq(count_files("cache/*"), 2);
}

Test(compact, a_shipped_exact_cache_is_encoded_without_the_source)
{
    const char *path = write_tone("root/a.flac", (tone_t){FLAC, LONG_FRAMES, .level = 0.5F});
    expected_t expected = expect_of(path);
    assets_t *assets = start_with((assets_options_t){.cache_dir = scratch_path("shipped")});
    opened_t exact = must_open(assets, "a.flac", 0);
    prepare_all(exact);
    source_close(exact.source);
    assets_destroy(assets);

    const assets_options_t shipped = {.shipped_cache_dir = scratch_path("shipped")};
    for (int writable = 0; writable < 2; writable++) {
        const char *zip = WRITE_ZIP("a.zip", {"a.flac", path, ZIP_CM_STORE});
        assets_options_t options = shipped;
        options.roots = &zip;
        options.root_count = 1;
        flip_byte(zip, (long)file_size(path) / 2);
        assets = writable ? start(options) : start_with(options);
        expect_served(assets, "a.flac", expected);
        assets_destroy(assets);
    }
    cr_expect_eq(count_files("cache/*.sdcache"), 1);
    cr_expect_eq(logged(""), 0);

    flip_byte(files_matching("shipped/*", NULL)[0], 700000);
    assets = start_with(shipped);
    expect_served(assets, "a.flac", expected);
    cr_expect_eq(logged("is damaged; using the source"), 1);
    assets_destroy(assets);
}

static double snr_of(expected_t expected)
{
    double signal = 0, noise = 0;
    for (size_t frame = 0; frame < expected.frames; frame += COMPACT_PACKET_FRAMES) {
        int16_t heard[COMPACT_PACKET_FRAMES * 2];
        size_t count = codec_decode((codec_sound_t){expected.frames, 2},
                                    expected.stored + compact_stored_bytes(frame, 2), frame,
                                    COMPACT_PACKET_FRAMES, heard, NULL);
        for (size_t i = 0; i < count * 2; i++) {
            signal += pow(expected.pcm[frame * 2 + i], 2);
            noise += pow(expected.pcm[frame * 2 + i] - heard[i], 2);
        }
    }
    return 10 * log10(signal / noise);
}

Test(compact, a_cache_file_records_its_signal_to_noise_ratio)
{
    const char *names[] = {"noise.wav", "tone.flac", "silence.wav"};
    const double ratios[] = {
        snr_of(expect_of(scratch_write_wav("root/noise.wav", 1, 9000, 2, RATE))),
        snr_of(expect_of(write_tone("root/tone.flac", (tone_t){FLAC, LONG_FRAMES, .level = 0.5F}))),
        99};
    write_tone("root/silence.wav", (tone_t){WAV, 1000, .level = 0});
    assets_t *assets = start((assets_options_t){0});
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        float recorded;
        cr_expect_not(assets_cached_snr(assets, names[i], &recorded));
        opened_t sound = must_open_compact(assets, names[i]);
        prepare_all(sound);
        cr_assert(assets_cached_snr(assets, names[i], &recorded));
        cr_expect_float_eq(recorded, ratios[i], 0.001, "%s", names[i]);
        cr_expect_eq(source_caching(sound.source).snr_db, recorded);
        source_close(sound.source);
    }
    assets_destroy(assets);
}

Test(compact, a_damaged_file_is_made_again)
{
    expected_t expected = expect_of(scratch_write_wav("root/a.wav", 1, 9000, 2, RATE));
    const long flips[] = {12, 72, 80, 84, 128, 5000};
    for (size_t i = 0; i <= COUNT_OF(flips); i++) {
        if (i)
            flip_byte(files_matching("cache/*", NULL)[0], flips[i - 1]);
        assets_t *assets = start((assets_options_t){0});
        expect_served(assets, "a.wav", expected);
        cr_expect_eq(logged("is damaged"), (int)i);
        assets_destroy(assets);
    }
}

Test(compact, long_sounds_can_be_left_out_of_the_cache)
{
    expected_t two = expect_of(write_tone("root/2.flac", (tone_t){FLAC, 2 * RATE, .level = 0.5F}));
    expected_t more =
        expect_of(write_tone("root/more.flac", (tone_t){FLAC, 2 * RATE + 1, .level = 0.5F}));
    assets_t *assets = start((assets_options_t){.cache_longest_ms = 2000});
    expect_served(assets, "more.flac", more);
    opened_t exact = must_open(assets, "more.flac", 0);
    cr_expect_arr_eq(read_all(exact), more.pcm, more.frames * 4);
    cr_expect(source_is_prepared(exact.source) && source_caching(exact.source).too_long);
    cr_expect_eq(count_files("cache/*"), 0);
    expect_served(assets, "2.flac", two);
    cr_expect_eq(count_files("cache/*.sdcache"), 1);
    source_close(exact.source);
    assets_destroy(assets);
}
