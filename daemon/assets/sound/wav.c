/* Well-formed WAVs of integers or floats, which nearly all are. Reading them here keeps libsndfile
 * and its encoders, 144 KiB of private memory, out of most processes. Others are left to it. */
#include "base/memory.h"
#include "daemon/assets/little_endian.h"
#include "daemon/assets/sound/formats.h"

#include <stdlib.h>

#define TAG_PCM 1
#define TAG_FLOAT 3
#define TAG_EXTENSIBLE 0xfffe
#define RIFF_HEADER_BYTES 12
#define CHUNK_HEADER_BYTES 8
#define FIRST_LOOP_END 52 /* the bytes of a smpl chunk up to the end of its first loop */
#define LAST_LOOP_TYPE 2  /* backward */
#define MAX_CHANNELS 64
#define MAX_CHUNKS 256

typedef struct wav {
    sound_t sound;
    uint32_t sample_bytes;
    bool floats;
} wav_t;

static int16_t convert(const wav_t *wav, const uint8_t *sample)
{
    if (wav->sample_bytes == 1)
        return (int16_t)((*sample - 128) * 256);
    uint32_t bits = (uint32_t)little_endian(sample, wav->sample_bytes)
                    << (32 - 8 * wav->sample_bytes);
    float value = (float)(int32_t)bits * 0x1p-31F;
    if (wav->floats)
        memcpy(&value, &bits, sizeof value);
    return sound_pcm_of(value);
}

static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    const wav_t *wav = (wav_t *)sound;
    uint8_t samples[8192];
    size_t frame_bytes = (size_t)wav->sample_bytes * sound->channels;
    frames = MIN(frames, sizeof samples / frame_bytes);
    frames = span_read(&sound->span, samples, frames * frame_bytes) / frame_bytes;
    for (size_t i = 0; i < frames * sound->channels; i++)
        pcm[i] = convert(wav, samples + i * wav->sample_bytes);
    return frames;
}

static uint64_t seek(sound_t *sound, uint64_t frame)
{
    span_seek(&sound->span, (int64_t)(frame * ((wav_t *)sound)->sample_bytes * sound->channels),
              SEEK_SET);
    return frame;
}

static void close_wav(sound_t *sound)
{
    memory_free(sound);
}

static bool read_format(wav_t *wav, const uint8_t *chunk)
{
    uint64_t tag = little_endian(chunk, 2), bits = little_endian(chunk + 14, 2);
    if (tag == TAG_EXTENSIBLE)
        tag = little_endian(chunk + 24, 2);
    sound_t *sound = &wav->sound;
    sound->channels = (uint32_t)little_endian(chunk + 2, 2);
    sound->sample_rate = (uint32_t)little_endian(chunk + 4, 4);
    wav->sample_bytes = (uint32_t)bits / 8;
    wav->floats = tag == TAG_FLOAT;
    return (wav->floats ? bits == 32 : tag == TAG_PCM && bits && bits <= 32 && bits % 8 == 0) &&
           sound->channels && sound->channels <= MAX_CHANNELS && sound->sample_rate <= INT32_MAX &&
           little_endian(chunk + 12, 2) == (uint64_t)wav->sample_bytes * sound->channels;
}

/* The chunk gives the loop's last frame. */
static void read_loop(sound_t *sound, const uint8_t *chunk)
{
    if (little_endian(chunk + 28, 4) && little_endian(chunk + 40, 4) <= LAST_LOOP_TYPE) {
        sound->loop_start = little_endian(chunk + 44, 4);
        sound->loop_end = little_endian(chunk + 48, 4) + 1;
    }
}

/* Narrows the sound's span to its samples, which a file that is cut short may end in. */
static bool read_chunks(wav_t *wav, span_t file)
{
    sound_t *sound = &wav->sound;
    reader_t *reader = file.cursor->reader;
    uint64_t at = file.start + RIFF_HEADER_BYTES;
    for (int count = 0; at + CHUNK_HEADER_BYTES <= file.end; count++) {
        uint8_t header[CHUNK_HEADER_BYTES] = {0}, chunk[FIRST_LOOP_END] = {0};
        reader_read(reader, at, header, sizeof header);
        at += sizeof header;
        uint64_t bytes = little_endian(header + 4, 4);
        bool is_data = !memcmp(header, "data", 4);
        if (count == MAX_CHUNKS || header[0] < ' ' || (!is_data && bytes > file.end - at))
            return false;
        if (is_data) {
            /* Programs that write to a pipe leave the size at zero. */
            if (!sound->channels || sound->span.end || (!bytes && at < file.end))
                return false;
            sound->span = (span_t){file.cursor, at, MIN(at + bytes, file.end)};
        } else if (!memcmp(header, "fmt ", 4)) {
            reader_read(reader, at, chunk, MIN(bytes, sizeof chunk));
            if (sound->channels || !read_format(wav, chunk))
                return false;
        } else if (!memcmp(header, "smpl", 4) && bytes >= sizeof chunk) {
            reader_read(reader, at, chunk, sizeof chunk);
            read_loop(sound, chunk);
        }
        at += bytes + bytes % 2;
    }
    return sound->span.end;
}

sound_t *wav_open(span_t span)
{
    wav_t wav = {
        .sound = {.heap_bytes = sizeof wav, .read = read_pcm, .seek = seek, .close = close_wav}};
    sound_t *sound = &wav.sound;
    if (!read_chunks(&wav, span))
        return NULL;
    sound->frames = (sound->span.end - sound->span.start) / wav.sample_bytes / sound->channels;
    sound->pcm_start = wav.sample_bytes == 2 ? sound->span.start : 0;
    seek(sound, 0);
    wav_t *copy = NEW(wav_t);
    return copy ? memcpy(copy, &wav, sizeof wav) : NULL;
}
