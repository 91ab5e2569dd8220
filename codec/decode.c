/* The decoder. It trusts no bit: a stream reads as ones past its end, which ends every unary code,
 * and all arithmetic wraps or saturates. */
#include "codec/codec.h"
#include "codec/filter.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

enum {
    WINDOW_BITS = 56
};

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
    for (uint32_t left = mode - 1; left > 0;) {
        uint32_t planes = left < 2 ? left : 2;
        u16x8 two = (u16x8){0} + (uint16_t)peek(reader);
        u16x8 first = codes + codes - (u16x8)((two & lane_bits) == lane_bits);
        u16x8 second = first + first - (u16x8)((two & lane_bits << 8) == lane_bits << 8);
        codes = planes == 2 ? second : first;
        reader->bit += planes * GROUP_FRAMES;
        left -= planes;
    }
    return (i16x8)(codes >> 1 ^ -(codes & 1));
}

static inline i32x4 filter_four(const filter_t *filter, i16x8 older, i16x8 newer, i16x8 scaled)
{
    u32x4 sum =
        (filter_weigh(filter->impulse, scaled) << filter->exponent) + (1U << (filter->shift - 1));
    return (i32x4)(sum + filter_past(filter, older, newer)) >> filter->shift;
}

/* Turns residuals into samples, in place. The group before `from` is samples already. */
static void filter_groups(const filter_t *restrict filter, int16_t *restrict samples, uint32_t from,
                          uint32_t end)
{
    i16x8 older = lanes_load(samples + from - GROUP_FRAMES), newer = lanes_upper_half(older);
    for (uint32_t at = from; at < end; at += GROUP_FRAMES) {
        i16x8 scaled = (i16x8)((u16x8)lanes_load(samples + at) * (uint16_t)filter->mantissa);
        i32x4 low = filter_four(filter, older, newer, scaled);
        older = lanes_saturate(low, low);
        i32x4 high = filter_four(filter, newer, older, lanes_upper_half(scaled));
        newer = lanes_saturate(high, high);
        lanes_store(samples + at, lanes_saturate(low, high));
    }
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
#pragma GCC unroll 8
    for (int n = 0; n < GROUP_FRAMES; n++) {
        uint32_t bits = read_unary(reader) % 32 + START_GOLOMB_ORDER;
        uint64_t code = (UINT64_C(1) << bits) + read_bits(reader, bits) - (1 << START_GOLOMB_ORDER);
        samples[n] =
            saturate(filter_predict_start(filter, samples, n) + unzigzag((uint32_t)code) * step);
    }
}

/* The part of a packet to decode, in frames from its start. Both are whole groups. */
typedef struct span {
    uint32_t resume; /* where the saved position is, or 0 */
    uint32_t end;
} span_t;

/* Fills `samples`, which is indexed from the packet's start, from the group before `span.resume`.
 */
static void decode_stream(reader_t reader, span_t span, codec_position_t *position,
                          int16_t *restrict samples)
{
    filter_t filter;
    if (!read_header(&reader, &filter)) {
        memset(samples, 0, span.end * sizeof *samples);
        return;
    }
    uint32_t at = span.resume, mode = FIRST_MODE;
    if (at) {
        memcpy(samples + at - GROUP_FRAMES, position->history, sizeof position->history);
        reader.bit = position->bit;
        mode = position->mode;
    } else {
        read_start(&reader, &filter, samples);
        at = GROUP_FRAMES;
    }

    /* Two short loops overlap their rounds far better than one long one. */
    for (uint32_t group = at; group < span.end; group += GROUP_FRAMES) {
        if (group % SLICE_FRAMES == 0 || group == GROUP_FRAMES)
            mode = (mode + (uint32_t)unzigzag(read_unary(&reader))) & MAX_MODE;
        lanes_store(samples + group, read_residuals(&reader, mode));
    }
    filter_groups(&filter, samples, at, span.end);
    memcpy(position->history, samples + span.end - GROUP_FRAMES, sizeof position->history);
    position->bit = (uint16_t)reader.bit;
    position->mode = (uint16_t)mode;
}

static void decode_stereo(const uint8_t *packet, uint32_t size, span_t span, uint32_t first,
                          size_t count, codec_position_t positions[2], uint8_t *pcm)
{
    uint32_t prefix = packet[0] | (uint32_t)packet[1] << 8;
    uint32_t split = (prefix & (STEREO_MID_SIDE - 1)) + SILENT_STREAM_BYTES;
    packet += STEREO_PREFIX_BYTES;
    size -= STEREO_PREFIX_BYTES;
    split = split < size ? split : size;
    int16_t a[COMPACT_PACKET_FRAMES], b[COMPACT_PACKET_FRAMES];
    decode_stream((reader_t){packet, split, 0}, span, &positions[0], a);
    decode_stream((reader_t){packet + split, size - split, 0}, span, &positions[1], b);
    int16_t both[2 * COMPACT_PACKET_FRAMES];
    for (size_t at = first - first % GROUP_FRAMES; at < span.end; at += GROUP_FRAMES) {
        i16x8 left = lanes_load(a + at), right = lanes_load(b + at);
        if (prefix & STEREO_MID_SIDE) {
            i16x8 mid = left;
            left = lanes_add_saturating(mid, right);
            right = lanes_subtract_saturating(mid, right);
        }
        lanes_store(both + 2 * at, LANES_SHUFFLE(i16x8, left, right, 0, 8, 1, 9, 2, 10, 3, 11));
        lanes_store(both + 2 * at + GROUP_FRAMES,
                    LANES_SHUFFLE(i16x8, left, right, 4, 12, 5, 13, 6, 14, 7, 15));
    }
    memcpy(pcm, both + 2 * first, 2 * count * sizeof *both);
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
    if (state->frame > start && state->frame <= frame + GROUP_FRAMES &&
        state->frame <= start + span.end)
        span.resume = (uint32_t)(state->frame - start);
    state->frame = start + span.end;

    uint32_t size = (uint32_t)compact_stored_bytes(frames, 1);
    if (sound.channels == 2)
        decode_stereo(packet, 2 * size, span, first, count, state->channels, pcm);
    else
        decode_separate(packet, size, sound.channels, span, first, count, state->channels, pcm);
    return count;
}
