/* The encoder. It quantises against the decoder's own output, so errors never add up: each sample
 * of a stream is within about half a step of its source. It looks for the smallest step that fits.
 */
#include "codec/analysis.h"
#include "codec/codec.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

enum {
    SLICES = COMPACT_PACKET_FRAMES / SLICE_FRAMES,
    TOO_MANY_BITS = 1 << 20,
    SPARE_LEVELS = 3, /* a step this near the smallest is kept: each level is 0.19 dB */
    REFINEMENTS = 3,  /* the most tries after the first that fits */
    RECIPROCAL_SHIFT = 40,
};

typedef struct coding {
    uint16_t codes[COMPACT_PACKET_FRAMES]; /* the residuals, in zigzag order */
    uint8_t modes[SLICES];
} coding_t;

typedef struct stream {
    filter_t filter;
    int reflections[ORDER];
    int16_t samples[COMPACT_PACKET_FRAMES];
    coding_t codings[2]; /* the best that fits, and the one being tried */
    bool silent;
} stream_t;

static uint32_t whole_groups(uint32_t frames)
{
    return (frames + GROUP_FRAMES - 1) / GROUP_FRAMES * GROUP_FRAMES;
}

static uint32_t golomb_bits(uint32_t code)
{
    return 31 - (uint32_t)__builtin_clz(code + (1 << START_GOLOMB_ORDER));
}

/* Quantising. */

/* Returns all of its codes or'ed together. */
static uint32_t quantise_start(const stream_t *stream, uint32_t frames, int16_t *decoded,
                               uint16_t *codes)
{
    const filter_t *filter = &stream->filter;
    int32_t step = filter->mantissa << filter->exponent;
    uint32_t all = 0;
    for (int n = 0; n < GROUP_FRAMES; n++) {
        int32_t predicted = filter_predict_start(filter, decoded, n);
        int32_t miss = (uint32_t)n < frames ? stream->samples[n] - predicted : 0;
        int32_t residual = (miss + (miss < 0 ? -step : step) / 2) / step;
        decoded[n] = saturate(predicted + residual * step);
        codes[n] = (uint16_t)zigzag(residual);
        all |= zigzag(residual);
    }
    return all;
}

typedef struct quantiser {
    uint64_t reciprocal; /* of impulse[0] */
    uint32_t impulse[4]; /* what one step adds to the filter's sums for this sample and the next */
    int shift;
} quantiser_t;

/* Returns the samples as the decoder will have them, in both halves. */
static inline i16x8 quantise_four(const quantiser_t *quantiser, i16x8 source, u32x4 past,
                                  int32_t *residuals)
{
    i32x4 wide = (i32x4)LANES_SHUFFLE(i16x8, source, source, 0, 0, 1, 1, 2, 2, 3, 3) >> 16;
    u32x4 wanted = (u32x4)wide << quantiser->shift, apart = wanted - past;
    uint32_t misses[4] = {apart[0], apart[1], apart[2], apart[3]};
#pragma GCC unroll 4
    for (int j = 0; j < 4; j++) {
        uint64_t steps = (uint64_t)(int32_t)misses[j] * quantiser->reciprocal;
        steps += UINT64_C(1) << (RECIPROCAL_SHIFT - 1);
        residuals[j] = (int32_t)((int64_t)steps >> RECIPROCAL_SHIFT);
#pragma GCC unroll 4
        for (int later = j; later < 4; later++)
            misses[later] -= (uint32_t)residuals[j] * quantiser->impulse[later - j];
    }
    u32x4 sum = wanted + (1U << (quantiser->shift - 1)) -
                (u32x4){misses[0], misses[1], misses[2], misses[3]};
    i32x4 decoded = (i32x4)sum >> quantiser->shift;
    return lanes_saturate(decoded, decoded);
}

/* Returns false if a residual is too large for the decoder's 16-bit lanes. */
static bool quantise(const stream_t *stream, uint32_t frames, uint16_t *restrict codes)
{
    const filter_t *filter = &stream->filter;
    int16_t start[GROUP_FRAMES];
    if (quantise_start(stream, frames, start, codes) > UINT16_MAX)
        return false;

    quantiser_t quantiser = {.shift = filter->shift};
    for (int j = 0; j < 4; j++)
        quantiser.impulse[j] = (uint32_t)(filter->impulse[0][2 * j] * filter->mantissa)
                               << filter->exponent;
    quantiser.reciprocal = (UINT64_C(1) << RECIPROCAL_SHIFT) / quantiser.impulse[0];
    int32_t residuals[COMPACT_PACKET_FRAMES];
    i16x8 older = lanes_load(start), newer = lanes_upper_half(older);
    for (uint32_t at = GROUP_FRAMES; at < frames; at += GROUP_FRAMES) {
        i16x8 source = lanes_load(stream->samples + at);
        older =
            quantise_four(&quantiser, source, filter_past(filter, older, newer), residuals + at);
        newer = quantise_four(&quantiser, lanes_upper_half(source),
                              filter_past(filter, newer, older), residuals + at + 4);
    }
    uint32_t all = 0;
    for (size_t i = GROUP_FRAMES; i < frames; i++) {
        codes[i] = (uint16_t)zigzag(residuals[i]);
        all |= zigzag(residuals[i]);
    }
    memset(codes + frames, 0, (whole_groups(frames) - frames) * sizeof *codes);
    return (all / 2 + 1) * (uint64_t)filter->mantissa <= INT16_MAX;
}

/* Counting bits. */

static inline uint32_t sum_shifted(const uint16_t *codes, uint32_t count, uint32_t shift)
{
    u32x4 sums = {0};
    for (uint32_t i = 0; i < count; i += GROUP_FRAMES) {
        u32x4 pairs = (u32x4)((u16x8)lanes_load(codes + i) >> shift);
        sums += (pairs & UINT16_MAX) + (pairs >> 16);
    }
    sums += (u32x4)lanes_upper_half((i16x8)sums);
    return sums[0] + sums[1];
}

/* Replaces `mode`, which is the slice's before, with the cheapest. Returns the slice's bits. */
static inline uint32_t choose_mode(const uint16_t *codes, uint32_t count, uint32_t *mode)
{
    int32_t before = (int32_t)*mode;
    uint32_t sum = sum_shifted(codes, count, 0);
    if (sum == 0) {
        *mode = 0;
        return zigzag(-before) + 1;
    }
    /* The best parameter is within one of the logarithm of the codes' mean. */
    uint32_t lower = 31 - (uint32_t)__builtin_clz(sum / count | 1);
    lower = lower + 2 < MAX_MODE ? lower : MAX_MODE - 2;
    uint32_t best = UINT32_MAX;
    for (uint32_t rice = lower; rice <= lower + 1; rice++) {
        uint32_t bits = zigzag((int32_t)rice + 1 - before) + 1 + count * (rice + 1) +
                        sum_shifted(codes, count, rice);
        *mode = bits < best ? rice + 1 : *mode;
        best = bits < best ? bits : best;
    }
    return best;
}

/* Codes the stream at `level`, and returns its size in bits, which is whole bytes. */
static uint32_t try_level(stream_t *stream, uint32_t frames, int level, coding_t *coding)
{
    if (stream->silent)
        return SILENT_STREAM_BYTES * 8;
    filter_set_level(&stream->filter, level);
    if (!quantise(stream, frames, coding->codes))
        return TOO_MANY_BITS;
    uint32_t bits = LEVEL_BITS, mode = FIRST_MODE, end = whole_groups(frames);
    for (int n = 0; n < ORDER; n++)
        bits += reflection_bits[n] + 2 * golomb_bits(coding->codes[n]) + 1 - START_GOLOMB_ORDER;
    for (uint32_t at = GROUP_FRAMES, slice = 0; at < end; slice++) {
        uint32_t next = (slice + 1) * SLICE_FRAMES < end ? (slice + 1) * SLICE_FRAMES : end;
        /* With a constant count, the compiler unrolls the usual case. */
        bits += next - at == SLICE_FRAMES ? choose_mode(coding->codes + at, SLICE_FRAMES, &mode)
                                          : choose_mode(coding->codes + at, next - at, &mode);
        coding->modes[slice] = (uint8_t)mode;
        at = next;
    }
    return (bits + 7) / 8 * 8;
}

/* Writing, into bytes that are zero and have 8 more after them. */

typedef struct writer {
    uint8_t *next;
    uint64_t word;
    uint32_t used; /* under 8 between calls */
} writer_t;

/* Takes up to 56 bits. */
static inline void write_bits(writer_t *writer, uint64_t value, uint32_t count)
{
    writer->word |= value << writer->used;
    writer->used += count;
    memcpy(writer->next, &writer->word, sizeof writer->word);
    writer->next += writer->used / 8;
    writer->word >>= writer->used / 8 * 8;
    writer->used %= 8;
}

static inline void write_unary(writer_t *writer, uint32_t zeros)
{
    for (; zeros >= 32; zeros -= 32)
        write_bits(writer, 0, 32);
    write_bits(writer, UINT64_C(1) << zeros, zeros + 1);
}

static inline void write_group(writer_t *writer, const uint16_t *codes, uint32_t rice)
{
    uint64_t ones = 0;
    uint32_t length = 0;
#pragma GCC unroll 8
    for (int i = 0; i < GROUP_FRAMES; i++) {
        length += (uint32_t)codes[i] >> rice;
        ones |= UINT64_C(1) << length++ % 64;
    }
    if (length <= 56)
        write_bits(writer, ones, length);
    else
        for (int i = 0; i < GROUP_FRAMES; i++)
            write_unary(writer, (uint32_t)codes[i] >> rice);

    uint64_t halves[2];
    memcpy(halves, codes, sizeof halves);
    const uint64_t lowest = 0x0001000100010001U, gather = 0x0001000200040008U;
    while (rice-- > 0) {
        uint64_t both = (halves[0] >> rice & lowest) | (halves[1] >> rice & lowest) << 4;
        write_bits(writer, both * gather >> 48 & 0xff, GROUP_FRAMES);
    }
}

/* Returns where the stream ends. */
static uint8_t *write_stream(const stream_t *stream, uint32_t frames, int level,
                             const coding_t *coding, uint8_t *bytes)
{
    if (stream->silent || level == 0)
        return bytes + SILENT_STREAM_BYTES;
    writer_t writer = {bytes, 0, 0};
    write_bits(&writer, (uint32_t)level, LEVEL_BITS);
    for (int n = 0; n < ORDER; n++)
        write_bits(&writer, zigzag(stream->reflections[n]), reflection_bits[n]);
    for (int n = 0; n < GROUP_FRAMES; n++) {
        uint32_t bits = golomb_bits(coding->codes[n]);
        write_unary(&writer, bits - START_GOLOMB_ORDER);
        write_bits(&writer, coding->codes[n] + (1U << START_GOLOMB_ORDER) - (1U << bits), bits);
    }
    int32_t mode = FIRST_MODE;
    for (uint32_t at = GROUP_FRAMES; at < frames; at += GROUP_FRAMES) {
        if (at % SLICE_FRAMES == 0 || at == GROUP_FRAMES) {
            write_unary(&writer, zigzag(coding->modes[at / SLICE_FRAMES] - mode));
            mode = coding->modes[at / SLICE_FRAMES];
        }
        if (mode > 0)
            write_group(&writer, coding->codes + at, (uint32_t)mode - 1);
    }
    return writer.next + (writer.used > 0);
}

/* Searching. */

typedef struct choice {
    int level; /* 0 if even the largest step does not fit */
    int coding;
} choice_t;

/* Finds one step at which `count` streams fit in `room` bits, starting from the estimate. */
static choice_t search(stream_t *streams, const spectrum_t *spectra, int count, uint32_t frames,
                       uint32_t room, int level)
{
    int coded = 0;
    for (int i = 0; i < count; i++) {
        analyse_reflections(&spectra[i], level, streams[i].reflections);
        filter_set_reflections(&streams[i].filter, streams[i].reflections);
        streams[i].silent = spectra[i].silent;
        coded += !streams[i].silent;
    }
    choice_t best = {0, 0};
    int too_small = 0, refinements = 0;
    for (int round = 1; coded > 0; round++) {
        uint32_t bits = 0;
        for (int i = 0; i < count; i++)
            bits += try_level(&streams[i], frames, level, &streams[i].codings[!best.coding]);
        int excess = ((int)bits - (int)room) * LEVELS_PER_OCTAVE / (coded * (int)frames);
        int32_t step = level_step(level);
        if (bits <= room) {
            best = (choice_t){level, !best.coding};
            if (excess > -SPARE_LEVELS)
                break;
            level += excess + 1;
            level = level > too_small ? level : too_small + 1;
        } else {
            /* Small steps are whole numbers, so several levels give the same one. */
            while (level < MAX_LEVEL && level_step(level + 1) == step)
                level++;
            too_small = level;
            level +=
                (excess < 2 * LEVELS_PER_OCTAVE ? excess * 9 / 8 : 2 * LEVELS_PER_OCTAVE) + round;
            level = level < MAX_LEVEL ? level : MAX_LEVEL;
        }
        if (too_small == MAX_LEVEL || (best.level && (refinements++ == REFINEMENTS ||
                                                      level_step(level) >= level_step(best.level))))
            break;
    }
    return best;
}

static spectrum_t prepare(stream_t *stream, uint32_t frames)
{
    for (uint32_t i = frames; i < whole_groups(frames); i++)
        stream->samples[i] = stream->samples[frames - 1];
    return analyse_spectrum(stream->samples, frames);
}

static void take_channel(stream_t *stream, const int16_t *pcm, uint32_t frames, uint32_t channels)
{
    if (channels == 1)
        memcpy(stream->samples, pcm, frames * sizeof *pcm);
    else
        for (size_t i = 0; i < frames; i++)
            stream->samples[i] = pcm[i * channels];
}

static uint8_t *encode_alone(stream_t *stream, const spectrum_t *spectrum, uint32_t frames,
                             uint32_t size, int estimate, uint8_t *bytes)
{
    choice_t choice = search(stream, spectrum, 1, frames, size * 8, estimate);
    return write_stream(stream, frames, choice.level, &stream->codings[choice.coding], bytes);
}

/* Mid and side share their room and their step, so a narrow sound spends nearly all on mid. Left
 * and right each keep their own half, so a quiet one does not get a loud one's noise. */
static void encode_stereo(stream_t streams[2], const int16_t *pcm, uint32_t frames, uint32_t size,
                          uint8_t *bytes)
{
    uint32_t half = (size - STEREO_PREFIX_BYTES) / 2;
    spectrum_t apart[2], joint[2];
    int levels[2];
    for (int i = 0; i < 2; i++) {
        take_channel(&streams[i], pcm + i, frames, 2);
        apart[i] = prepare(&streams[i], frames);
        levels[i] = analyse_level(&apart[i], 1, frames, half * 8);
    }
    for (size_t i = 0; i < frames; i++) {
        streams[0].samples[i] = (int16_t)((pcm[2 * i] + pcm[2 * i + 1]) >> 1);
        streams[1].samples[i] = (int16_t)((pcm[2 * i] - pcm[2 * i + 1]) >> 1);
    }
    bool one_silent = apart[0].silent || apart[1].silent;
    for (int i = 0; i < 2; i++)
        joint[i] = prepare(&streams[i], frames);
    int level = analyse_level(joint, 2, frames, half * 16);

    uint8_t *first = bytes + STEREO_PREFIX_BYTES, *ends[2];
    /* Left and right each get the noise of both mid and side, which is half an octave more. */
    bool mid_side = !one_silent && 2 * level + LEVELS_PER_OCTAVE < levels[0] + levels[1];
    choice_t choice = {0, 0};
    if (mid_side)
        choice = search(streams, joint, 2, frames, half * 16, level);
    for (int i = 0; i < 2; i++) {
        uint8_t *start = i ? ends[0] : first;
        if (mid_side) {
            ends[i] = write_stream(&streams[i], frames, choice.level,
                                   &streams[i].codings[choice.coding], start);
        } else {
            take_channel(&streams[i], pcm + i, frames, 2);
            prepare(&streams[i], frames);
            ends[i] = encode_alone(&streams[i], &apart[i], frames, half, levels[i], start);
        }
    }
    uint32_t prefix =
        (uint32_t)(ends[0] - first - SILENT_STREAM_BYTES) | (mid_side ? STEREO_MID_SIDE : 0);
    bytes[0] = (uint8_t)prefix;
    bytes[1] = (uint8_t)(prefix >> 8);
}

void codec_encode(const int16_t *pcm, size_t frames, uint32_t channels, void *stored)
{
    assert(channels > 0);
    stream_t streams[2];
    uint8_t *next = stored;
    for (size_t at = 0; at < frames; at += COMPACT_PACKET_FRAMES) {
        uint32_t count =
            (uint32_t)(frames - at < COMPACT_PACKET_FRAMES ? frames - at : COMPACT_PACKET_FRAMES);
        uint32_t together = channels == 2 ? 2 : 1;
        uint32_t size = (uint32_t)compact_stored_bytes(count, together);
        for (uint32_t channel = 0; channel < channels; channel += together) {
            uint8_t bytes[2 * COMPACT_PACKET_BYTES + sizeof(uint64_t)] = {0};
            const int16_t *source = pcm + at * channels + channel;
            if (together == 2) {
                encode_stereo(streams, source, count, size, bytes);
            } else {
                take_channel(streams, source, count, channels);
                spectrum_t spectrum = prepare(streams, count);
                encode_alone(streams, &spectrum, count, size,
                             analyse_level(&spectrum, 1, count, size * 8), bytes);
            }
            memcpy(next, bytes, size);
            next += size;
        }
    }
}
