/* The decoder. It trusts no bit: a stream reads as ones past its end, which ends every unary code,
 * and all arithmetic wraps or saturates. */
#include "codec/codec.h"
#include "codec/filter.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

enum { WINDOW_BITS = 56 };

/* Bits are read from the lowest of each byte up. */
typedef struct reader {
    const uint8_t *bytes;
    uint32_t size;
    uint32_t bit;
} reader_t;

static __attribute__((noinline)) uint64_t load_end(const uint8_t *bytes, uint32_t size, uint32_t at)
{
    uint64_t word = UINT64_MAX;
    for (uint32_t i = size; i > at; i--)
        word = word << 8 | bytes[i - 1];
    return word;
}

/* At least the next WINDOW_BITS bits. Any bits above those are right or zero. */
static inline uint64_t peek(const reader_t *reader)
{
    uint32_t at = reader->bit / 8;
    uint64_t word;
    if (__builtin_expect(at + sizeof word <= reader->size, 1))
        memcpy(&word, reader->bytes + at, sizeof word);
    else
        word = load_end(reader->bytes, reader->size, at);
    return word >> reader->bit % 8;
}

static inline uint32_t read_bits(reader_t *reader, uint32_t count)
{
    uint64_t window = peek(reader);
    reader->bit += count;
    return (uint32_t)(window & ((UINT64_C(1) << count) - 1));
}

/* Counts the zeros before a one. */
static inline uint32_t read_unary(reader_t *reader)
{
    uint32_t start = reader->bit;
    uint64_t window;
    while (!(window = peek(reader)))
        reader->bit += WINDOW_BITS;
    reader->bit += (uint32_t)__builtin_ctzll(window) + 1;
    return reader->bit - start - 1;
}

/* Eight unary codes nearly always lie in one window, where each is the gap between two ones. */
static inline u16x8 read_unary_group(reader_t *reader)
{
    uint64_t ones[GROUP_FRAMES] = {peek(reader)};
#pragma GCC unroll 8
    for (int i = 1; i < GROUP_FRAMES; i++)
        ones[i] = ones[i - 1] & (ones[i - 1] - 1);
    if (__builtin_expect(!ones[GROUP_FRAMES - 1], 0)) {
        uint16_t codes[GROUP_FRAMES];
        for (int i = 0; i < GROUP_FRAMES; i++)
            codes[i] = (uint16_t)read_unary(reader);
        u16x8 lanes;
        memcpy(&lanes, codes, sizeof lanes);
        return lanes;
    }
    uint64_t low = 0, high = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        low |= (uint64_t)(uint32_t)__builtin_ctzll(ones[i]) << 16 * i;
        high |= (uint64_t)(uint32_t)__builtin_ctzll(ones[i + 4]) << 16 * i;
    }
    reader->bit += (uint32_t)__builtin_ctzll(ones[GROUP_FRAMES - 1]) + 1;
    u16x8 places = (u16x8)(u64x2){low, high};
    return places - lanes_move_up(places + 1);
}

/* A group's Rice codes: the eight unary parts, and then a byte for each lower bit of all eight. */
static inline i16x8 read_residuals(reader_t *reader, uint32_t mode)
{
    if (mode == 0)
        return (i16x8){0};
    u16x8 codes = read_unary_group(reader);
    const u16x8 lane_bits = {1, 2, 4, 8, 16, 32, 64, 128};
    for (uint32_t plane = 1; plane < mode; plane++) {
        u16x8 set = (u16x8)(((uint16_t)peek(reader) & lane_bits) == lane_bits);
        codes = codes + codes - set;
        reader->bit += GROUP_FRAMES;
    }
    return (i16x8)(codes >> 1 ^ -(codes & 1));
}

static inline u32x4 filter_residuals(const filter_t *filter, i16x8 scaled, int pair)
{
    u32x4 sum = lanes_multiply_pairs(filter->impulse[0], lanes_repeat_pair(scaled, pair)) +
                lanes_multiply_pairs(filter->impulse[1], lanes_repeat_pair(scaled, pair + 1));
    return (sum << filter->exponent) + (1U << (filter->shift - 1));
}

static inline i16x8 filter_group(const filter_t *filter, i16x8 history, i16x8 residuals)
{
    i16x8 scaled = (i16x8)((u16x8)residuals * (uint16_t)filter->mantissa);
    u32x4 sum = filter_residuals(filter, scaled, 0) + filter_past(filter, history, 0, history, 2);
    i32x4 low = (i32x4)sum >> filter->shift;
    sum = filter_residuals(filter, scaled, 2) +
          filter_past(filter, history, 2, lanes_saturate(low, low), 0);
    return lanes_saturate(low, (i32x4)sum >> filter->shift);
}

/* Returns false for a silent stream. */
static inline bool read_header(reader_t *reader, filter_t *filter)
{
    int level = (int)read_bits(reader, LEVEL_BITS);
    if (level == 0)
        return false;
    int reflections[ORDER];
#pragma GCC unroll 8
    for (int n = 0; n < ORDER; n++)
        reflections[n] = unzigzag(read_bits(reader, reflection_bits[n]));
    filter_set_reflections(filter, reflections);
    filter_set_level(filter, level);
    return true;
}

static inline void read_start(reader_t *reader, const filter_t *filter, int16_t *samples)
{
    int64_t step = filter->mantissa << filter->exponent;
    for (int n = 0; n < GROUP_FRAMES; n++) {
        uint32_t bits = read_unary(reader) % 32 + START_GOLOMB_ORDER;
        uint64_t code = (UINT64_C(1) << bits) + read_bits(reader, bits) - (1 << START_GOLOMB_ORDER);
        samples[n] =
            saturate(filter_predict_start(filter, samples, n) + unzigzag((uint32_t)code) * step);
    }
}

/* The part of a packet to decode, in frames from its start. The first two are whole groups. */
typedef struct span {
    uint32_t resume; /* where the saved position is, or 0 */
    uint32_t end;
} span_t;

/* Fills `samples`, which is indexed from the packet's start, from the group before `span.resume`. */
static void decode_stream(reader_t reader, span_t span, codec_position_t *position,
                          int16_t *restrict samples)
{
    filter_t shared;
    if (!read_header(&reader, &shared)) {
        memset(samples, 0, span.end * sizeof *samples);
        return;
    }
    uint32_t at = span.resume, mode = FIRST_MODE;
    if (at) {
        memcpy(samples + at - GROUP_FRAMES, position->history, sizeof position->history);
        reader.bit = position->bit;
        mode = position->mode;
    } else {
        read_start(&reader, &shared, samples);
        at = GROUP_FRAMES;
    }

    const filter_t *filter = &shared;
    i16x8 history;
    memcpy(&history, samples + at - GROUP_FRAMES, sizeof history);
    for (; at < span.end; at += GROUP_FRAMES) {
        if (at % SLICE_FRAMES == 0 || at == GROUP_FRAMES)
            mode = (mode + (uint32_t)unzigzag(read_unary(&reader))) & MAX_MODE;
        history = filter_group(filter, history, read_residuals(&reader, mode));
        memcpy(samples + at, &history, sizeof history);
    }
    memcpy(position->history, &history, sizeof history);
    position->bit = (uint16_t)reader.bit;
    position->mode = (uint16_t)mode;
}

static void decode_stereo(const uint8_t *packet, uint32_t size, span_t span, uint32_t first,
                          size_t count, codec_position_t positions[2], uint8_t *pcm)
{
    uint32_t prefix = packet[0] | (uint32_t)packet[1] << 8;
    uint32_t split = prefix & (STEREO_MID_SIDE - 1);
    packet += STEREO_PREFIX_BYTES;
    size -= STEREO_PREFIX_BYTES;
    split = split < size ? split : size;
    int16_t a[COMPACT_PACKET_FRAMES], b[COMPACT_PACKET_FRAMES];
    decode_stream((reader_t){packet, split, 0}, span, &positions[0], a);
    decode_stream((reader_t){packet + split, size - split, 0}, span, &positions[1], b);
    for (size_t i = first; i < first + count; i++) {
        int16_t pair[2] = {a[i], b[i]};
        if (prefix & STEREO_MID_SIDE) {
            pair[0] = saturate(a[i] + b[i]);
            pair[1] = saturate(a[i] - b[i]);
        }
        memcpy(pcm + (i - first) * sizeof pair, pair, sizeof pair);
    }
}

static void decode_separate(const uint8_t *packet, uint32_t stream_size, uint32_t channels,
                            span_t span, uint32_t first, size_t count, codec_position_t *position,
                            uint8_t *pcm)
{
    int16_t samples[COMPACT_PACKET_FRAMES];
    for (size_t channel = 0; channel < channels; channel++) {
        decode_stream((reader_t){packet + channel * stream_size, stream_size, 0}, span, position,
                      samples);
        if (channels == 1)
            memcpy(pcm, samples + first, count * sizeof *samples);
        else
            for (size_t i = 0; i < count; i++)
                memcpy(pcm + (i * channels + channel) * sizeof *samples, samples + first + i,
                       sizeof *samples);
    }
}

size_t codec_decode(codec_sound_t sound, const void *packet, uint64_t frame, size_t count,
                    void *pcm, codec_state_t *state)
{
    assert(sound.channels > 0);
    if (frame >= sound.frames || count == 0)
        return 0;
    uint32_t first = (uint32_t)(frame % COMPACT_PACKET_FRAMES);
    uint64_t start = frame - first, left = sound.frames - start;
    uint32_t frames = left < COMPACT_PACKET_FRAMES ? (uint32_t)left : COMPACT_PACKET_FRAMES;
    count = count < frames - first ? count : frames - first;

    codec_state_t unsaved = {0};
    if (!state || sound.channels > 2)
        state = &unsaved;
    span_t span = {0, (first + (uint32_t)count + GROUP_FRAMES - 1) / GROUP_FRAMES * GROUP_FRAMES};
    /* The history holds the last group, so a reader may go on from inside it. */
    if (state->frame > start && state->frame <= frame + GROUP_FRAMES && state->frame <= start + span.end)
        span.resume = (uint32_t)(state->frame - start);
    state->frame = start + span.end;

    uint32_t size = (uint32_t)compact_stored_bytes(frames, 1);
    if (sound.channels == 2)
        decode_stereo(packet, 2 * size, span, first, count, state->channels, pcm);
    else
        decode_separate(packet, size, sound.channels, span, first, count, state->channels, pcm);
    return count;
}
