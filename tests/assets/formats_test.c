/* Sounds as encoders, editors and taggers really leave them. The files are in ordinary/. */
#include "daemon/assets/decoder.h"
#include "daemon/assets/sound/sound.h"
#include "daemon/assets/sound/undecoded.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <malloc.h>
#include <math.h>
#include <unistd.h>

#define OPUS (SF_FORMAT_OGG | SF_FORMAT_OPUS)

typedef struct decoded {
    asset_format_t format;
    size_t frames;
    const int16_t *pcm;
} decoded_t;

static const char *ordinary(const char *name)
{
    return scratch_keep(text_format(STREAMD_SOURCE_DIR "/tests/assets/ordinary/%s", name));
}

static reader_t *open_reader(const char *path)
{
    struct stat info;
    int fd = open(path, O_RDONLY);
    CHECK(fd >= 0 && !fstat(fd, &info));
    return reader_create(
        &(open_file_t){.fd = fd, .bytes = info.st_size, .state = disk_state_of(&info)});
}

static const char *join(const char *first, const char *second)
{
    static int count;
    size_t sizes[2];
    char *parts[] = {file_read(first, &sizes[0]), file_read(second, &sizes[1])};
    char *both = scratch_keep(NEW_ARRAY(char, sizes[0] + sizes[1]));
    memcpy(mempcpy(both, parts[0], sizes[0]), parts[1], sizes[1]);
    free(parts[0]);
    free(parts[1]);
    return scratch_write(scratch_keep(text_format("root/joined%d", count++)), both,
                         sizes[0] + sizes[1]);
}

/* Also checks that the length is known from the start, and that seeks give the same frames. */
static decoded_t decode(const char *path)
{
    reader_t *reader = open_reader(path);
    decoder_t *decoder = decoder_open_sound(reader, false);
    cr_assert(decoder, "%s %s", path, decoder_problem(reader));
    asset_format_t format = decoder->payload.format;
    size_t frame_bytes = 2 * format.channels;
    char *pcm = scratch_keep(NEW_ARRAY(char, format.bytes));
    while (decoder->block_end < format.bytes) {
        decoder_advance(decoder, true);
        memcpy(pcm + decoder->block_start, decoder->block,
               decoder->block_end - decoder->block_start);
    }
    cr_expect_not(decoder->ran_short, "%s", path);
    decoder_close(decoder);

    for (size_t eighth = 1; eighth <= 8; eighth++) {
        size_t offset = (format.bytes / frame_bytes - 1) * eighth / 8 * frame_bytes;
        decoder = decoder_reopen(reader, &format);
        decoder_start_near(decoder, offset);
        /* An MP3 lands on every 16th of its frames, of 1,152 samples. */
        cr_assert_leq(offset - decoder->block_end, 17 * 1152 * frame_bytes, "%s", path);
        while (decoder->block_end <= offset)
            decoder_advance(decoder, true);
        int worst = 0;
        for (size_t at = offset; at < decoder->block_end; at += 2)
            worst = MAX(worst, abs(*(int16_t *)(pcm + at) -
                                   *(int16_t *)(decoder->block + at - decoder->block_start)));
        cr_expect_leq(worst, 1, "%s is off by %d after a seek to %zu/8", path, worst, eighth);
        decoder_close(decoder);
    }
    reader_destroy(reader);
    return (decoded_t){format, format.bytes / frame_bytes, (int16_t *)pcm};
}

/* The root mean square of the difference from the README's sweep, from `seconds` into it. */
static double sweep_error(decoded_t sound, double seconds)
{
    double sum = 0;
    for (size_t i = 0; i < sound.frames; i++) {
        double time = seconds + (double)i / sound.format.sample_rate;
        sum += pow(sound.pcm[i * sound.format.channels] / 32768.0 -
                       (sound.format.channels == 1 ? 0.4 : 0.4 * M_SQRT1_2) *
                           sin(2 * M_PI * time * (200 + 100 * time)),
                   2);
    }
    return sqrt(sum / (double)sound.frames);
}

static int strongest_hertz(decoded_t sound, size_t channel)
{
    int best = 0;
    double best_level = 0;
    for (int hertz = 50; hertz < 2000; hertz += 10) {
        double sine = 0, cosine = 0, step = 2 * M_PI * hertz / sound.format.sample_rate;
        for (size_t i = 0; i < MIN(sound.frames, 4800); i += 4) {
            sine += sound.pcm[i * sound.format.channels + channel] * sin(step * (double)i);
            cosine += sound.pcm[i * sound.format.channels + channel] * cos(step * (double)i);
        }
        if (hypot(sine, cosine) > best_level) {
            best_level = hypot(sine, cosine);
            best = hertz;
        }
    }
    return best;
}

static void expect_problem(const char *path, const char *cause)
{
    const char *root = scratch_path("root/");
    assets_t *assets = start_with((assets_options_t){0});
    source_t *source;
    failure_t failure = {0};
    cr_expect_eq(assets_open(assets, path + strlen(root), STREAMD_KIND_SOUND, VARIANT_EXACT,
                             &source, &(asset_format_t){0}, &failure),
                 STREAMD_ERROR_BAD_FILE);
    cr_expect(strstr(failure.text, cause), "%s", failure.text);
    assets_destroy(assets);
}

Test(formats, an_mp3_without_a_length_is_measured)
{
    decoded_t sound = decode(ordinary("vbr-no-length.mp3"));
    cr_expect_eq(sound.frames, 231 * 1152, "6 s and the codec's padding");
    cr_expect_eq(decode(join(ordinary("vbr-no-length.mp3"), ordinary("vbr-no-length.mp3"))).frames,
                 2 * sound.frames);
    /* The second's header frame and padding count as sound. */
    cr_expect_leq(decode(join(ordinary("32k.mp3"), ordinary("32k.mp3"))).frames - 6 * RATE,
                  3 * 1152);
    expect_problem(join(ordinary("32k.mp3"), ordinary("vbr-no-length.mp3")),
                   "differ in sample rate");
}

Test(formats, other_bytes_may_come_first)
{
    decoded_t sound = decode(ordinary("leading-zeros.mp3"));
    cr_expect(sound.frames == 44100 && sound.format.sample_rate == 44100);
    const char *tag = scratch_write("tag", (char[138]){"ID3\3\0\0\0\0\1"}, 138);
    const char *zeros = scratch_write("zeros", (char[100000]){0}, 100000);
    const char *text = scratch_write_text("text", "HTTP/1.0 200 OK\r\n\r\n");
    const char *starts[] = {tag, zeros, text, join(tag, zeros), join(tag, tag)};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        cr_expect_eq(decode(join(starts[i], ordinary("32k.mp3"))).frames, 3 * RATE, "%zu", i);
    cr_expect_eq(decode(join(tag, ordinary("loop.flac"))).frames, 4000);
    cr_expect_eq(decode(join(tag, ordinary("loop-tags.ogg"))).frames, 44100);
    cr_expect_eq(decode(join(ordinary("loop-tags.ogg"), text)).frames, 44100);
    for (int seed = 0; seed < 20; seed++)
        expect_problem(scratch_write_blob("root/noise", seed, 50000), "is not a sound");
}

Test(formats, seeks_are_exact_at_the_lowest_bit_rates)
{
    cr_expect_lt(sweep_error(decode(ordinary("32k.mp3")), 0), 0.03);
    cr_expect_eq(decode(ordinary("8k.mp3")).frames, 3 * 24000);
}

Test(formats, a_stream_copy_starts_where_it_was_cut)
{
    const char *names[] = {"cut.ogg", "cut.opus"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        decoded_t sound = decode(ordinary(names[i]));
        cr_expect_eq(sound.frames, 108000, "%s: %zu", names[i], sound.frames);
        cr_expect_lt(sweep_error(sound, 0.75), 0.03, "%s", names[i]);
    }
}

Test(formats, a_chain_is_its_links_end_to_end)
{
    cr_expect_eq(decode(ordinary("chained.ogg")).frames, 88200);
    const int pairs[][2] = {{VORBIS, VORBIS}, {OPUS, OPUS}, {OPUS, VORBIS}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const char *first = write_tone("a", (tone_t){pairs[i][0], 30001, .level = 0.5F});
        const char *second = write_tone("b", (tone_t){pairs[i][1], 50002, .level = 0.2F});
        decoded_t chain = decode(join(first, second));
        size_t bytes;
        cr_assert_eq(chain.frames, 80003);
        cr_expect_arr_eq(chain.pcm, reference_decode(first, &bytes), 30001 * 4);
        cr_expect_arr_eq(chain.pcm + 30001 * 2, reference_decode(second, &bytes), 50002 * 4);
    }
    cr_expect_eq(decode(join(ordinary("loop.oga"), ordinary("loop.oga"))).frames, 8000);
    expect_problem(join(ordinary("cut.ogg"), ordinary("chained.ogg")), "differ in sample rate");
    expect_problem(join(ordinary("cut.opus"), ordinary("quad.opus")), "or channels");
}

Test(formats, a_long_file_joined_to_itself_is_twice_as_long)
{
    const char *path = ordinary("cut.ogg");
    for (int i = 0; i < 4; i++)
        path = join(path, path);
    cr_expect_eq(decode(path).frames, 16 * 108000);

    path = write_tone("a", (tone_t){OPUS, 6 * RATE, .level = 0.5F});
    cr_assert_gt(file_size(path), 32 << 10);
    cr_expect_eq(decode(join(path, path)).frames, 12 * RATE);
}

Test(formats, a_sound_may_follow_other_streams)
{
    cr_expect_eq(decode(ordinary("cover-stream.ogg")).frames, 44100);
    cr_expect_arr_eq(decode(ordinary("skeleton.ogg")).pcm, decode(ordinary("loop-tags.ogg")).pcm,
                     88200);
    size_t bytes;
    const int16_t *expected = reference_decode(ordinary("loop.flac"), &bytes);
    decoded_t in_ogg = decode(ordinary("loop.oga"));
    cr_assert_eq(in_ogg.format.bytes, bytes);
    cr_expect_arr_eq(in_ogg.pcm, expected, bytes);

    reader_t *video = open_reader(ordinary("cover-stream.ogg"));
    cr_expect_null(decoder_open_sound(video, true), "under a name like intro.ogv it is a blob");
    reader_destroy(video);
}

Test(formats, channels_come_in_the_order_of_wav)
{
    const char *names[] = {"surround.ogg", "3.0.ogg",  "quad.ogg",  "5.0.ogg",  "6.1.ogg",
                           "7.1.ogg",      "3.0.opus", "quad.opus", "5.1.opus", "7.1.opus"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        decoded_t sound = decode(ordinary(names[i]));
        for (int channel = 0; channel < (int)sound.format.channels; channel++)
            cr_expect_eq(strongest_hertz(sound, channel),
                         sound.format.channels > 5 && channel == 3 ? 90 : 300 + 200 * channel,
                         "%s, channel %d", names[i], channel);
    }
}

Test(formats, comments_give_the_loop)
{
    const struct {
        const char *name;
        uint64_t rate, start, end;
    } files[] = {{"loop-tags.ogg", 44100, 11025, 33075},
                 {"loop.flac", 8000, 1000, 3000},
                 {"loop.oga", 8000, 1000, 3000},
                 {"speech.opus", 16000, 2000, 6000}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        asset_format_t format = decode(ordinary(files[i].name)).format;
        cr_expect(format.sample_rate == files[i].rate && format.loop_start == files[i].start &&
                      format.loop_end == files[i].end,
                  "%s", files[i].name);
    }
    cr_expect_lt(sweep_error(decode(ordinary("speech.opus")), 0), 0.05);

    const struct {
        const char *first, *second;
        uint64_t start, end;
    } tags[] = {{"LOOPLENGTH=20", "LOOPSTART=10", 10, 30},
                {"loop_start= 10 ", "Loop-End=20\r\n", 10, 20},
                {"LOOPSTART=10", "TITLE=LOOPEND=20", 10, UINT64_MAX},
                {"LOOPEND=20", "", 0, 20},
                {"LOOP_START=1.5", "LOOP_END=1:02.25", 1500, 62250},
                {"LOOPSTART=-1", "LOOPLENGTH=12 bars", 0, 0},
                {"LOOPSTART=99999999999999999999999", "LOOPS=2", 0, 0}};
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        loop_tags_t found = {0};
        sound_t sound = {0};
        loop_tags_add(&found, tags[i].first, 1000);
        loop_tags_add(&found, tags[i].second, 1000);
        loop_tags_apply(&found, &sound);
        cr_expect(sound.loop_start == tags[i].start && sound.loop_end == tags[i].end, "%zu", i);
    }
}

Test(formats, every_container_with_a_signature_reads_as_libsndfile_reads_it)
{
    const int formats[] = {SF_FORMAT_WAV | SF_FORMAT_PCM_U8,
                           SF_FORMAT_WAV | SF_FORMAT_PCM_24,
                           SF_FORMAT_WAVEX | SF_FORMAT_PCM_32,
                           SF_FORMAT_WAVEX | SF_FORMAT_FLOAT,
                           SF_FORMAT_WAV | SF_FORMAT_DOUBLE,
                           SF_FORMAT_WAV | SF_FORMAT_ULAW,
                           SF_FORMAT_AIFF,
                           SF_FORMAT_AU,
                           SF_FORMAT_AU | SF_ENDIAN_LITTLE,
                           SF_FORMAT_CAF,
                           SF_FORMAT_W64,
                           SF_FORMAT_RF64,
                           SF_FORMAT_VOC,
                           SF_FORMAT_NIST,
                           SF_FORMAT_PAF,
                           SF_FORMAT_IRCAM,
                           SF_FORMAT_PVF,
                           SF_FORMAT_AVR};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        int format = formats[i] | (formats[i] & SF_FORMAT_SUBMASK ? 0 : SF_FORMAT_PCM_16);
        const char *path = write_tone("a", (tone_t){format, 20001, .level = 0.9F});
        reader_t *reader = open_reader(path);
        decoder_t *decoder = decoder_open_sound(reader, true);
        cr_expect(decoder, "format %x", format);
        decoder_close(decoder);
        reader_destroy(reader);
        size_t bytes;
        const int16_t *expected = reference_decode(path, &bytes);
        decoded_t sound = decode(path);
        cr_assert_eq(sound.format.bytes, bytes, "format %x", format);
        cr_expect_arr_eq(sound.pcm, expected, bytes, "format %x", format);
    }
}

Test(formats, what_is_not_decoded_is_named)
{
    expect_problem(scratch_write_text("root/a.xm", "Extended Module: Song"), "tracker music");
    expect_problem(scratch_write("root/a.mod", (char[2000]){[1080] = 'M', '.', 'K', '.'}, 2000),
                   "tracker music");
    expect_problem(scratch_write_text("root/a.ogg", "MThd"), "MIDI");
    expect_problem(scratch_write("root/a.mp3", "\0\0\0 ftypM4A ", 12), "AAC");
    cr_expect_str_eq(undecoded_sound_kind("music/Theme.IT"), "tracker music");
    cr_expect_null(undecoded_sound_kind("music.it/theme"));
}

/* libsndfile's reading of a file is what version 1.0 cached. */
Test(formats, wrong_results_of_version_1_are_told_from_right_ones)
{
    const struct {
        const char *name;
        bool right;
    } files[] = {{"vbr-no-length.mp3", false}, {"chained.ogg", false},
                 {"surround.ogg", false},      {"5.1.opus", false},
                 {"loop-tags.ogg", false},     {"loop.flac", false},
                 {"cut.ogg", false},           {"quad.ogg", true},
                 {"quad.opus", true},          {"32k.mp3", true}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        SF_INFO info = {0};
        sf_close(sf_open(ordinary(files[i].name), SFM_READ, &info));
        asset_format_t cached = {.sample_rate = info.samplerate,
                                 .channels = info.channels,
                                 .bytes = info.frames * info.channels * 2};
        reader_t *reader = open_reader(ordinary(files[i].name));
        cr_expect_eq(decoder_agrees(reader, &cached), files[i].right, "%s", files[i].name);
        reader_destroy(reader);
    }
}

static size_t heap_in_use(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

Test(formats, a_decoder_takes_no_more_than_it_says)
{
    const char *names[] = {"cut.ogg",  "surround.ogg", "chained.ogg", "cut.opus",
                           "7.1.opus", "32k.mp3",      "loop.flac",   "loop.oga"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        reader_t *reader = open_reader(ordinary(names[i]));
        size_t before = heap_in_use();
        decoder_t *decoder = decoder_open_sound(reader, false);
        decoder_advance(decoder, true);
        size_t taken = heap_in_use() - before;
        cr_expect_leq(taken, decoder_bytes(decoder), "%s takes %zu", names[i], taken);
        decoder_close(decoder);
        reader_destroy(reader);
    }
}
