#include "tests/codec/reference.h"

#include <stdlib.h>
#include <sys/param.h>

typedef struct bits {
    const uint8_t *bytes;
    unsigned size, at;
} bits_t;

static uint64_t field(bits_t *bits, unsigned count)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < count; i++, bits->at++)
        if (bits->at / 8 >= bits->size || bits->bytes[bits->at / 8] >> bits->at % 8 & 1)
            value |= UINT64_C(1) << i;
    return value;
}

static unsigned unary(bits_t *bits)
{
    unsigned zeros = 0;
    while (!field(bits, 1))
        zeros++;
    return zeros;
}

static int64_t with_sign(uint64_t code)
{
    return code % 2 ? -(int64_t)(code / 2) - 1 : (int64_t)(code / 2);
}

static int16_t clamp(int64_t value)
{
    return (int16_t)MAX(-32768, MIN(32767, value));
}

static void read_taps(bits_t *bits, int64_t taps[9][9])
{
    static const int widths[] = {8, 7, 5, 5, 4, 4, 4, 4};
    for (int n = 1; n <= 8; n++) {
        int64_t code = with_sign(field(bits, widths[n - 1])), full = 1 << (widths[n - 1] - 1);
        int64_t k = 65536 - (full - llabs(code)) * (full - llabs(code)) * 65536 / (full * full);
        taps[n][n] = code < 0 ? -k : k;
        for (int i = 1; i < n; i++)
            taps[n][i] = taps[n - 1][i] - (taps[n][n] * taps[n - 1][n - i] >> 16);
    }
}

/* Returns the weights' fraction bits. */
static int make_weights(const int64_t taps[9], int64_t weights[4][10])
{
    int drop = 2;
    for (int j = 0; j < 4; j++)
        for (int i = 1; i <= 8; i++) {
            weights[j][i] =
                j ? weights[j - 1][i + 1] + (weights[j - 1][1] * taps[i] >> 16) : taps[i];
            while (clamp(weights[j][i] >> drop) != weights[j][i] >> drop)
                drop++;
        }
    for (int j = 0; j < 4; j++)
        for (int i = 1; i <= 8; i++)
            weights[j][i] = clamp((weights[j][i] + (1 << (drop - 1))) >> drop);
    return 16 - drop;
}

static void decode_stream(bits_t bits, unsigned frames, int16_t x[640])
{
    int level = (int)field(&bits, 9);
    if (level == 0)
        return;
    int64_t step = ((32 + level % 32) << level / 32) / 32, taps[9][9], weights[4][10] = {{0}};
    int exponent = MAX(level / 32 - 5, 0);
    read_taps(&bits, taps);
    int shift = make_weights(taps[8], weights);

    for (int n = 0; n < 8; n++) {
        unsigned width = unary(&bits) % 32 + 2;
        int64_t sum = 32768;
        for (int i = 1; i <= n; i++)
            sum += taps[n][i] * x[n - i];
        uint32_t code = (uint32_t)((UINT64_C(1) << width) + field(&bits, width) - 4);
        x[n] = clamp((sum >> 16) + with_sign(code) * step);
    }

    int64_t mode = 2;
    for (unsigned at = 8; at < frames; at += 8) {
        if (at == 8 || at % 32 == 0)
            mode = (mode + with_sign(unary(&bits))) & 15;
        uint16_t codes[8] = {0};
        for (int plane = 0; plane < mode; plane++)
            for (int i = 0; i < 8; i++)
                codes[i] = plane ? codes[i] * 2 + field(&bits, 1) : unary(&bits);
        for (unsigned n = at; n < at + 8; n++) {
            unsigned j = n % 4;
            int64_t sum = 1 << (shift - 1);
            for (unsigned i = 1; i <= 8; i++)
                sum += weights[j][i] * x[n - j - i];
            for (unsigned i = 0; i <= j; i++)
                sum += (i ? weights[i - 1][1] : 1 << shift) * (1 << exponent) *
                       (int16_t)(with_sign(codes[n - at - i]) * (step >> exponent));
            x[n] = clamp((int32_t)sum >> shift);
        }
    }
}

void reference_decode(const uint8_t *packet, unsigned frames, unsigned channels, int16_t *pcm)
{
    unsigned size = 16 + (3 * frames + 7) / 8;
    for (unsigned channel = 0; channel < channels; channel++) {
        bits_t bits = {packet + channel * size, size, 0};
        if (channels == 2) {
            unsigned split = MIN(2 + packet[0] + (packet[1] & 127) * 256U, 2 * size - 2);
            bits = channel ? (bits_t){packet + 2 + split, 2 * size - 2 - split, 0}
                           : (bits_t){packet + 2, split, 0};
        }
        int16_t x[640] = {0};
        decode_stream(bits, frames, x);
        for (unsigned i = 0; i < frames; i++)
            pcm[i * channels + channel] = x[i];
    }
    for (unsigned i = 0; channels == 2 && packet[1] & 128 && i < frames; i++) {
        int mid = pcm[2 * i], side = pcm[2 * i + 1];
        pcm[2 * i] = clamp(mid + side);
        pcm[2 * i + 1] = clamp(mid - side);
    }
}
