/* The input is decoded as packets, in short reads that must agree with the reference
 * decoder. It is then encoded as samples, which must come back close. */
#include "tests/codec/reference.h"
#include "tests/codec/whole.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_SAMPLES = 3 * COMPACT_PACKET_FRAMES
};

static void decode(const uint8_t *data, size_t size, uint32_t channels)
{
    codec_sound_t sound = {COMPACT_PACKET_FRAMES, channels};
    while (sound.frames > 0 && compact_stored_bytes(sound.frames, channels) > size)
        sound.frames--;
    if (sound.frames == 0)
        return;
    /* Taken from the input's end, where the sanitizer guards it. */
    const uint8_t *packet = data + size - compact_stored_bytes(sound.frames, channels);
    int16_t expected[MAX_SAMPLES], pcm[MAX_SAMPLES];
    reference_decode(packet, sound.frames, channels, expected);
    decode_whole(sound, packet, 1 + data[0], pcm, &(codec_state_t){0});
    CHECK(!memcmp(pcm, expected, sound.frames * channels * sizeof *pcm));
}

static void encode(const uint8_t *data, size_t size, uint32_t channels)
{
    int16_t source[MAX_SAMPLES], pcm[MAX_SAMPLES];
    uint8_t stored[sizeof source];
    codec_sound_t sound = {(size < sizeof source ? size : sizeof source) / 2 / channels, channels};
    memcpy(source, data, sound.frames * channels * sizeof *source);
    codec_encode(source, sound.frames, channels, stored);
    decode_whole(sound, stored, COMPACT_PACKET_FRAMES, pcm, NULL);
    CHECK(signal_to_noise(source, pcm, sound.frames * channels, 1) > 3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (uint32_t channels = 1; channels <= 3; channels++) {
        decode(data, size, channels);
        encode(data, size, channels);
    }
    return 0;
}
