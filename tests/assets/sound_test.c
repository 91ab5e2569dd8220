#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <math.h>
#include <unistd.h>

#define LONG_FRAMES (10 * RATE)

/* The root mean square of the difference from the tone, as a share of full scale. */
static double error_against(const tone_t *tone, const int16_t *pcm)
{
    double sum = 0;
    for (size_t i = 0; i < tone->frames * 2; i++)
        sum += pow(pcm[i] / 32768.0 - fmax(-1, fmin(1, tone_sample(tone, i))), 2);
    return sqrt(sum / (double)(tone->frames * 2));
}

Test(sounds, every_encoding_has_the_right_length_and_level_whatever_its_extension)
{
    const struct {
        const char *name;
        int format;
        double error;
    } cases[] = {{"u8.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 0.01},
                 {"16.WAV", WAV, 0.0001},
                 {"big-endian.wav", WAV | SF_ENDIAN_BIG, 0.0001},
                 {"24.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_24, 0.0001},
                 {"float.wav", SF_FORMAT_WAV | SF_FORMAT_FLOAT, 0.0001},
                 {"extensible.wav", SF_FORMAT_WAVEX | SF_FORMAT_PCM_16, 0.0001},
                 {"ima.wav", SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM, 0.01},
                 {"ms.wav", SF_FORMAT_WAV | SF_FORMAT_MS_ADPCM, 0.01},
                 {"a.aiff", SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 0.0001},
                 {"a.flac", FLAC, 0.0001},
                 {"vorbis.dat", VORBIS, 0.02},
                 {"a.opus", SF_FORMAT_OGG | SF_FORMAT_OPUS, 0.02},
                 {"mp3.ogg", MP3, 0.02},
                 {"mp3", MP3, 0.02}};
    assets_t *ways[] = {start((assets_options_t){.watch = true}),
                        start_with((assets_options_t){0})};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tone_t tone = {.format = cases[i].format, .frames = 20000, .level = 0.5F, .title = "odd"};
        write_tone(scratch_keep(text_format("root/%s", cases[i].name)), tone);
        size_t block_slack = strstr("ima.wav ms.wav", cases[i].name) ? 2048 * 4 : 0;
        for (size_t pass = 0; pass < 4; pass++) {
            opened_t sound = must_open(ways[pass % 2], cases[i].name, STREAMD_KIND_AUTO);
            cr_assert_eq(sound.format.kind, STREAMD_KIND_SOUND, "%s", cases[i].name);
            cr_assert(sound.format.channels == 2 && sound.format.sample_rate == RATE);
            cr_assert_leq(sound.format.bytes - tone.frames * 4, block_slack, "%s", cases[i].name);
            cr_expect_lt(error_against(&tone, read_all(sound)), cases[i].error, "%s",
                         cases[i].name);
            source_close(sound.source);
        }
    }
    cr_expect_eq(count_files("cache/*.sdcache"), COUNT_OF(cases));
    assets_destroy(ways[0]);
    assets_destroy(ways[1]);
}

Test(sounds, unknown_chunks_around_the_samples_are_skipped)
{
    size_t size;
    char *wav = scratch_keep(file_read(scratch_write_wav("plain.wav", 1, 1000, 1, RATE), &size));
    char *padded = scratch_keep(NEW_ARRAY(char, size + 24));
    const char chunk[12] = "xtra\3\0\0\0odd";
    memcpy(padded, wav, 36);
    memcpy(padded + 36, chunk, sizeof chunk);
    memcpy(padded + 48, wav + 36, size - 36);
    memcpy(padded + size + 12, chunk, sizeof chunk);
    memcpy(padded + 4, &(uint32_t){size + 16}, 4);
    scratch_write("root/a.wav", padded, size + 24);
    assets_t *assets = start((assets_options_t){0});
    cr_expect(serves_pattern(assets, "a.wav", 1, 2000));
    cr_expect_eq(count_files("cache/*"), 0, "without watching, it is read in place");
    assets_destroy(assets);
}

Test(sounds, a_cut_file_plays_what_is_there)
{
    assets_t *assets = start((assets_options_t){0});
    CHECK(!truncate(scratch_write_wav("root/a.wav", 1, 10000, 2, RATE), 44 + 4002));
    cr_expect(serves_pattern(assets, "a.wav", 1, 4000));

    const int formats[] = {FLAC, VORBIS, MP3, FLAC};
    const size_t frames[] = {100000, LONG_FRAMES, 100000, LONG_FRAMES};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        tone_t tone = {.format = formats[i], .frames = frames[i], .level = 0.5F};
        const char *path = write_tone("root/cut", tone);
        CHECK(!truncate(path, file_size(path) * 3 / 4));
        opened_t sound = must_open(assets, "cut", STREAMD_KIND_SOUND);
        tone.frames /= 2;
        cr_assert_geq(sound.format.bytes, tone.frames * 4);
        const int16_t *pcm = read_all(sound);
        cr_expect_lt(error_against(&tone, pcm), 0.02);
        if (i < 3)
            cr_expect_lt(sound.format.bytes, frames[i] * 4);
        else
            cr_expect_eq(pcm[LONG_FRAMES * 2 - 1], 0, "a long one keeps its length");
        source_close(sound.source);
    }
    cr_expect_eq(logged("cut ends before its header says"), 1);
    assets_destroy(assets);
}

Test(sounds, overshoots_are_clamped)
{
    assets_t *assets = start((assets_options_t){0});
    const int formats[] = {VORBIS, SF_FORMAT_WAV | SF_FORMAT_FLOAT};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        tone_t tone = {.format = formats[i], .frames = 20000, .level = 1.3F};
        write_tone("root/loud", tone);
        opened_t sound = must_open(assets, "loud", STREAMD_KIND_SOUND);
        cr_expect_lt(error_against(&tone, read_all(sound)), 0.03);
        source_close(sound.source);
    }
    assets_destroy(assets);
}

Test(sounds, loop_points_are_exact_and_within_the_sound)
{
    const struct {
        size_t frames;
        unsigned start, end, expected_start, expected_end;
    } cases[] = {{5000, 1000, 2000, 1000, 2000},
                 {5000, 7, 8, 7, 8},
                 {5000, 100, 9000, 100, 5000},
                 {5000, 300, 300, 0, 0},
                 {5000, 9, 5, 0, 0},
                 {1, 0, 1, 0, 1},
                 {0, 0, 1, 0, 0},
                 {200000, 5, 199999, 5, 199999}};
    assets_t *assets = start((assets_options_t){.watch = true});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_tone("root/a.wav",
                   (tone_t){WAV, cases[i].frames, 0.5F, cases[i].start, cases[i].end, NULL});
        for (int pass = 0; pass < 2; pass++) {
            opened_t sound = must_open(assets, "a.wav", STREAMD_KIND_SOUND);
            cr_expect_eq(sound.format.bytes, cases[i].frames * 4);
            cr_expect_eq(sound.format.loop_start, cases[i].expected_start, "case %zu", i);
            cr_expect_eq(sound.format.loop_end, cases[i].expected_end, "case %zu", i);
            read_all(sound);
            source_close(sound.source);
        }
    }
    assets_destroy(assets);
}

Test(sounds, other_files_are_blobs_unless_they_claim_to_be_sounds)
{
    uint16_t *text = scratch_keep(NEW_ARRAY(uint16_t, 8000));
    for (size_t i = 0; i < 8000; i++)
        text[i] = i ? "Subtitles in UTF-16.\n"[i % 21] : 0xfeff;
    scratch_write("root/subtitles.txt", text, 16000);
    scratch_write_text("root/fake.OGG", "<html>Not found</html>");
    scratch_write_text("root/empty.wav", "");
    scratch_write_blob("root/level.bin", 1, 5000);
    scratch_write_wav("root/real.wav", 2, 100, 1, RATE);
    assets_t *assets = start((assets_options_t){0});
    cr_expect_eq(refusal(assets, "fake.OGG", STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(refusal(assets, "empty.wav", STREAMD_KIND_AUTO), STREAMD_ERROR_BAD_FILE);
    cr_expect_eq(refusal(assets, "level.bin", STREAMD_KIND_SOUND), STREAMD_ERROR_BAD_FILE);
    cr_expect(serves_pattern(assets, "level.bin", 1, 5000));
    cr_expect(serves_pattern(assets, "real.wav", 2, 200));

    opened_t subtitles = must_open(assets, "subtitles.txt", STREAMD_KIND_AUTO);
    opened_t raw = must_open(assets, "real.wav", STREAMD_KIND_TERRAIN);
    cr_expect(subtitles.format.kind == STREAMD_KIND_BLOB && subtitles.format.bytes == 16000);
    cr_expect(raw.format.kind == STREAMD_KIND_TERRAIN && raw.format.bytes == 244);
    cr_expect_arr_eq(read_all(raw), "RIFF", 4);
    source_close(subtitles.source);
    source_close(raw.source);
    assets_destroy(assets);
}

Test(sounds, a_long_one_starts_and_seeks_without_being_decoded_whole)
{
    size_t bytes;
    const char *path = write_tone("root/a.flac", (tone_t){FLAC, 6 * LONG_FRAMES, .level = 0.5F});
    const char *expected = (char *)reference_decode(path, &bytes);
    assets_t *assets = start((assets_options_t){0});
    opened_t sound = must_open(assets, "a.flac", STREAMD_KIND_SOUND);
    const uint64_t offsets[] = {0, bytes - 8192, 4096, 0};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        char block[8192];
        cr_assert_eq(read_range(sound, offsets[i], block, sizeof block), STREAMD_OK);
        cr_expect_arr_eq(block, expected + offsets[i], sizeof block);
    }
    cr_expect_lt(faults.bytes_read, file_size(path) / 8);
    cr_expect_not(source_is_prepared(sound.source));

    cr_expect_gt(prepare_all(sound), 8);
    cr_expect_lt(faults.bytes_read, file_size(path) * 5 / 4, "it is decoded once");
    cr_expect_arr_eq(read_all(sound), expected, bytes);
    source_close(sound.source);
    assets_destroy(assets);
}

static void check_random_reads(assets_t *assets, const char *expected, size_t bytes, int format)
{
    opened_t sound = must_open(assets, "long", STREAMD_KIND_SOUND);
    cr_assert_eq(sound.format.bytes, bytes);
    uint64_t seed = 7;
    for (int i = 0; i < 40; i++) {
        char block[20000];
        size_t size = 1 + random_below(&seed, sizeof block);
        uint64_t offset = i % 8 == 1 ? bytes - size : random_below(&seed, bytes - size);
        cr_assert_eq(read_range(sound, offset, block, size), STREAMD_OK);
        size_t wrong = 0;
        for (size_t k = 0; k < size; k++)
            wrong += block[k] != expected[offset + k];
        /* After a seek, Opus and MP3 may round a few samples the other way. */
        cr_assert_leq(wrong, format == VORBIS || format == FLAC ? 0 : size / 100,
                      "format %x, offset %zu: %zu", format, (size_t)offset, wrong);
    }
    source_close(sound.source);
    assets_destroy(assets);
}

Test(sounds, reads_in_any_order_match_one_straight_decode)
{
    const int formats[] = {VORBIS, FLAC, MP3, SF_FORMAT_OGG | SF_FORMAT_OPUS};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t bytes;
        const char *path =
            write_tone("root/long", (tone_t){formats[i], LONG_FRAMES, .level = 0.9F});
        const char *expected = (char *)reference_decode(path, &bytes);
        check_random_reads(start_with((assets_options_t){0}), expected, bytes, formats[i]);
        check_random_reads(start((assets_options_t){0}), expected, bytes, formats[i]);
    }
}
