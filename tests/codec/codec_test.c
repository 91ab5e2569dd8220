#include "tests/codec/reference.h"
#include "tests/codec/whole.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <string.h>

enum {
    PACKET = COMPACT_PACKET_FRAMES,
    FRAMES = 20 * PACKET + 123,
    MAX_CHANNELS = 10
};

static int16_t source[FRAMES * MAX_CHANNELS], decoded[FRAMES * MAX_CHANNELS];
static uint64_t seed = 1;

static int noise(int peak)
{
    return (int)random_below(&seed, 2 * peak + 1) - peak;
}

/* Two tones and a little noise, different in each channel. */
static void fill_tones(codec_sound_t sound)
{
    for (size_t i = 0; i < sound.frames; i++)
        for (size_t c = 0; c < sound.channels; c++)
            source[i * sound.channels + c] =
                (int16_t)(9000 * cos(0.05 * (double)(i * (c + 1))) +
                          3000 * sin(0.31 * (double)i + (double)c) + noise(100));
}

/* The result has exactly its size, so that a sanitizer sees any access beyond it. */
static uint8_t *round_trip(codec_sound_t sound)
{
    uint8_t *stored = scratch_keep(malloc(compact_stored_bytes(sound.frames, sound.channels)));
    codec_encode(source, sound.frames, sound.channels, stored);
    decode_whole(sound, stored, PACKET, decoded, NULL);
    return stored;
}

static double channel_quality(codec_sound_t sound, unsigned channel)
{
    return signal_to_noise(source + channel, decoded + channel, sound.frames, sound.channels);
}

static void expect_as_reference(codec_sound_t sound, const uint8_t *stored, const int16_t *pcm)
{
    int16_t expected[PACKET * MAX_CHANNELS];
    for (uint64_t at = 0; at < sound.frames; at += PACKET) {
        unsigned frames = sound.frames - at < PACKET ? sound.frames - at : PACKET;
        reference_decode(packet_of(sound, stored, at), frames, sound.channels, expected);
        cr_assert_arr_eq(pcm + at * sound.channels, expected, frames * sound.channels * 2);
    }
}

Test(codec, takes_a_fifth)
{
    cr_assert_eq(compact_stored_bytes(0, 2), 0);
    cr_assert_eq(compact_stored_bytes(64000, 6), 64000 * 6 * 2 / 5);
    for (uint64_t frames = 1; frames < 5000; frames++) {
        cr_assert_geq(compact_stored_bytes(frames, 1), compact_stored_bytes(frames - 1, 1));
        cr_assert(frames < 850 || compact_stored_bytes(frames, 1) * 1000 <= frames * 2 * 207);
    }
}

Test(codec, every_channel_of_any_count_keeps_its_own_sound)
{
    for (unsigned channels = 1; channels <= MAX_CHANNELS; channels++) {
        codec_sound_t sound = {FRAMES, channels};
        fill_tones(sound);
        expect_as_reference(sound, round_trip(sound), decoded);
        for (unsigned channel = 0; channel < channels; channel++)
            cr_assert_gt(channel_quality(sound, channel), 45);
    }
}

Test(codec, a_last_packet_of_any_length_sounds_as_good)
{
    for (unsigned channels = 1; channels <= 2; channels++)
        for (uint64_t frames = 1; frames <= PACKET; frames++) {
            codec_sound_t sound = {frames, channels};
            fill_tones(sound);
            expect_as_reference(sound, round_trip(sound), decoded);
            cr_assert_gt(signal_to_noise(source, decoded, frames * channels, 1), 40, "%u x %u",
                         (unsigned)frames, channels);
        }
}

Test(codec, a_range_encodes_to_the_same_bytes_as_the_whole)
{
    for (unsigned channels = 1; channels <= 3; channels++) {
        codec_sound_t sound = {FRAMES, channels};
        fill_tones(sound);
        const uint8_t *whole = round_trip(sound);
        for (size_t from = 0; from < FRAMES; from += 3 * PACKET) {
            size_t frames = FRAMES - from < 3 * PACKET ? FRAMES - from : 3 * PACKET;
            uint8_t part[3 * 3 * COMPACT_PACKET_BYTES];
            memset(part, 0xa5, sizeof part);
            codec_encode(source + from * channels, frames, channels, part);
            cr_assert_arr_eq(part, packet_of(sound, whole, from),
                             compact_stored_bytes(frames, channels));
        }
    }
}

static void expect_any_read_agrees(codec_sound_t sound, const uint8_t *stored)
{
    codec_state_t state = {0};
    uint64_t at = 0;
    for (int read = 0; read < 1500; read++) {
        if (at == sound.frames || random_below(&seed, 10) == 0)
            at = random_below(&seed, sound.frames);
        else if (random_below(&seed, 4) == 0)
            at = (at + sound.frames + noise(20)) % sound.frames;
        size_t wanted = 1 + random_below(&seed, read % 2 ? 12 : 700);
        uint8_t unaligned[1 + PACKET * 3 * 2 + 1];
        memset(unaligned, 0x5a, sizeof unaligned);
        size_t got = codec_decode(sound, packet_of(sound, stored, at), at, wanted, unaligned + 1,
                                  read % 7 ? &state : NULL);
        cr_assert(got == wanted || (at + got) % PACKET == 0 || at + got == sound.frames);
        cr_assert_arr_eq(unaligned + 1, decoded + at * sound.channels, got * sound.channels * 2);
        cr_assert_eq(unaligned[1 + got * sound.channels * 2], 0x5a);
        at += got;
    }
    cr_assert_eq(codec_decode(sound, stored, sound.frames, 1, decoded, &state), 0);
}

Test(codec, reads_and_seeks_of_any_size_give_the_same_samples)
{
    for (unsigned channels = 1; channels <= 3; channels++) {
        codec_sound_t sound = {FRAMES, channels};
        fill_tones(sound);
        expect_any_read_agrees(sound, round_trip(sound));
    }
}

Test(codec, any_bytes_decode_as_the_format_says)
{
    for (int round = 0; round < 1500; round++) {
        codec_sound_t sound = {1 + random_below(&seed, 2 * PACKET), 1 + round % 3};
        size_t size = compact_stored_bytes(sound.frames, sound.channels);
        uint8_t *stored = scratch_keep(malloc(size));
        for (size_t i = 0; i < size; i++) {
            uint64_t bits = random_next(&seed);
            const uint8_t kinds[] = {bits, bits & bits >> 8 & bits >> 16 & bits >> 24,
                                     bits | bits >> 8, bits % 16 ? 0xff : 0, i < 9 ? bits : 0};
            stored[i] = kinds[round % 5];
        }
        decode_whole(sound, stored, 1 + round % 300, decoded, &(codec_state_t){0});
        expect_as_reference(sound, stored, decoded);
    }
}

Test(codec, silence_stays_silence)
{
    static const int16_t zeros[2 * PACKET * 3];
    for (unsigned channels = 1; channels <= 3; channels++) {
        codec_sound_t sound = {5 * PACKET, channels};
        fill_tones(sound);
        size_t lead = (PACKET + 301) * channels * 2, tail = 3 * PACKET * channels;
        memset(source, 0, lead);
        memset(source + tail, 0, 2 * PACKET * channels * 2);
        for (size_t i = 0; channels > 1 && i < sound.frames; i++)
            source[i * channels + 1] = 0;
        round_trip(sound);
        cr_assert_arr_eq(decoded, zeros, lead);
        cr_assert_arr_eq(decoded + tail, zeros, 2 * PACKET * channels * 2);
        cr_assert(channels == 1 || isinf(channel_quality(sound, 1)));

        memset(decoded, 1, sizeof zeros);
        decode_whole((codec_sound_t){2 * PACKET, channels}, (const uint8_t *)zeros, 99, decoded,
                     NULL);
        cr_assert_arr_eq(decoded, zeros, 2 * PACKET * channels * 2);
    }
}

Test(codec, a_very_quiet_sound_is_exact)
{
    codec_sound_t sound = {FRAMES, 1};
    for (size_t i = 0; i < FRAMES; i++)
        source[i] = (int16_t)noise(1);
    round_trip(sound);
    cr_assert_arr_eq(decoded, source, FRAMES * 2);
}

Test(codec, stereo_spends_its_room_where_the_sound_is)
{
    codec_sound_t mono = {FRAMES, 1}, stereo = {FRAMES, 2};
    for (size_t i = 0; i < FRAMES; i++)
        source[i] = (int16_t)noise(10000);
    round_trip(mono);
    double alone = channel_quality(mono, 0);

    for (size_t i = 0; i < FRAMES; i++)
        source[2 * i] = source[2 * i + 1] = (int16_t)noise(10000);
    round_trip(stereo);
    cr_assert_gt(channel_quality(stereo, 0), alone + 15);
    cr_assert(isinf(signal_to_noise(decoded, decoded + 1, FRAMES, 2)));

    /* A quiet channel does not get the noise of a loud one. */
    for (size_t i = 0; i < FRAMES; i++)
        source[2 * i + 1] = (int16_t)noise(100);
    round_trip(stereo);
    cr_assert_gt(channel_quality(stereo, 1), alone - 1);
}

static int16_t harsh_sample(int kind, size_t i)
{
    switch (kind) {
    case 0:
        return i % 2 ? INT16_MAX : INT16_MIN;
    case 1:
        return i / 50 % 2 ? INT16_MAX : INT16_MIN;
    case 2:
        return noise(1000) > 0 ? INT16_MAX : INT16_MIN;
    case 3:
        return (int16_t)random_next(&seed);
    case 4:
        return INT16_MIN;
    case 5:
        return i % 211 == 3 ? INT16_MAX : 0;
    case 6:
        return (int16_t)(i * 257);
    case 7:
        return (int16_t)fmax(-32768, fmin(32767, 50000 * sin(0.02 * (double)i)));
    default:
        return (int16_t)(32767 * sin((double)(i * i) * M_PI / (2 * FRAMES)));
    }
}

Test(codec, full_scale_input_stays_close)
{
    for (unsigned channels = 1; channels <= 2; channels++)
        for (int kind = 0; kind <= 8; kind++) {
            codec_sound_t sound = {FRAMES, channels};
            for (size_t i = 0; i < FRAMES * channels; i++)
                source[i] = (int16_t)(harsh_sample(kind, i / channels) ^ -(int)(i % channels));
            expect_as_reference(sound, round_trip(sound), decoded);
            for (size_t i = 0; i < FRAMES * channels; i++)
                cr_assert_lt(abs(source[i] - decoded[i]), 16384, "kind %d, at %zu", kind, i);
            cr_assert_gt(channel_quality(sound, 0), kind == 2 ? 9 : 15, "kind %d", kind);
        }
}

/* The sound's end and its start are packet edges too, so this covers a loop. */
Test(codec, a_packets_edges_are_no_noisier_than_its_middle)
{
    for (unsigned channels = 1; channels <= 2; channels++) {
        codec_sound_t sound = {FRAMES, channels};
        fill_tones(sound);
        round_trip(sound);
        int worst[2] = {0, 0};
        for (size_t i = 0; i < FRAMES; i++) {
            bool edge = (i + 8) % PACKET < 24 || i >= FRAMES - 8;
            int error = abs(source[i * channels] - decoded[i * channels]);
            worst[edge] = error > worst[edge] ? error : worst[edge];
        }
        cr_assert_leq(worst[true], worst[false] * 5 / 4);
    }
}

Test(codec, packets_of_version_1_decode_to_the_same_samples)
{
    for (unsigned channels = 1; channels <= 3; channels++) {
        char path[4096];
        size_t stored_size, size;
        snprintf(path, sizeof path, STREAMD_SOURCE_DIR "/tests/codec/version1/%u.packets",
                 channels);
        const uint8_t *stored = scratch_keep(file_read(path, &stored_size));
        strcpy(strrchr(path, '.'), ".pcm"); /* NOLINT(*.strcpy): it is shorter */
        const char *expected = scratch_keep(file_read(path, &size));
        codec_sound_t sound = {size / 2 / channels, channels};
        cr_assert(sound.frames > PACKET &&
                  compact_stored_bytes(sound.frames, channels) == stored_size);
        decode_whole(sound, stored, 100, decoded, &(codec_state_t){0});
        cr_assert_arr_eq(decoded, expected, size);
    }
}
