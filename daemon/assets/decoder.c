#include "daemon/assets/decoder.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES 32768
#define FLOAT_SAMPLES 4096

/* Lossy codecs need earlier frames to settle. */
#define RUN_UP_FRAMES 8192

/* A seek into the last page of a Vorbis file lands in the wrong place. That page has at most 255
 * packets, of 1024 frames from the usual encoders. */
#define VORBIS_LAST_PAGE_FRAMES (256 * 1024)

static sf_count_t io_length(void *cursor)
{
    return (sf_count_t)reader_file(((reader_cursor_t *)cursor)->reader)->bytes;
}

static sf_count_t io_seek(sf_count_t offset, int whence, void *cursor)
{
    return reader_cursor_seek(cursor, offset, whence);
}

static sf_count_t io_read(void *buffer, sf_count_t bytes, void *cursor)
{
    return (sf_count_t)reader_cursor_read(cursor, buffer, (size_t)bytes);
}

static sf_count_t io_tell(void *cursor)
{
    return (sf_count_t)((reader_cursor_t *)cursor)->offset;
}

static bool has_signature(int format)
{
    int container = format & SF_FORMAT_TYPEMASK;
    return container != SF_FORMAT_MAT4 && container != SF_FORMAT_MAT5 &&
           container != SF_FORMAT_HTK && container != SF_FORMAT_MPC2K;
}

/* A UTF-16 byte-order mark, for one, reads as the start of an MPEG layer I frame. */
static bool starts_like_rare_mpeg(reader_t *reader)
{
    uint8_t start[2] = {0};
    reader_read(reader, 0, start, sizeof start);
    return start[0] == 0xff && start[1] >= 0xe0 && (start[1] & 0x06) != 0x02;
}

static bool is_plain_pcm(SNDFILE *sound, int format)
{
    int container = format & SF_FORMAT_TYPEMASK;
    return (container == SF_FORMAT_WAV || container == SF_FORMAT_WAVEX) &&
           (format & SF_FORMAT_SUBMASK) == SF_FORMAT_PCM_16 &&
           !sf_command(sound, SFC_RAW_DATA_NEEDS_ENDSWAP, NULL, 0);
}

static void fit_loop(asset_format_t *format)
{
    if (format->channels)
        format->loop_end = MIN(format->loop_end, format->bytes / 2 / format->channels);
    if (format->loop_start >= format->loop_end)
        format->loop_start = format->loop_end = 0;
}

static void describe(decoder_t *decoder, const SF_INFO *info)
{
    asset_format_t *format = &decoder->payload.format;
    format->kind = STREAMD_KIND_SOUND;
    format->sample_rate = (uint32_t)info->samplerate;
    format->channels = (uint32_t)info->channels;
    bool known = info->frames >= 0 && info->frames < SF_COUNT_MAX / 2 / info->channels;
    format->bytes = known ? (uint64_t)info->frames * 2 * format->channels : DECODER_UNKNOWN_BYTES;

    bool vorbis = (info->format & SF_FORMAT_SUBMASK) == SF_FORMAT_VORBIS;
    decoder->last_exact_frame = known ? info->frames - (vorbis ? VORBIS_LAST_PAGE_FRAMES : 0) : 0;

    SF_INSTRUMENT instrument;
    if (sf_command(decoder->sound, SFC_GET_INSTRUMENT, &instrument, sizeof instrument) &&
        instrument.loop_count > 0 && instrument.loops[0].mode != SF_LOOP_NONE) {
        format->loop_start = instrument.loops[0].start;
        format->loop_end = instrument.loops[0].end;
        fit_loop(format);
    }
    if (is_plain_pcm(decoder->sound, info->format) && sf_seek(decoder->sound, 0, SEEK_SET) == 0) {
        decoder->payload.verbatim = true;
        decoder->payload.start = decoder->cursor.offset;
    }
}

/* Most WAVs are just this header and their samples. Asking libsndfile about one takes half as long
 * as loading a short sound does. */
static bool describe_minimal_wav(decoder_t *decoder)
{
    struct {
        char riff[4];
        uint32_t riff_bytes;
        char wave_pcm[14];
        uint16_t channels;
        uint32_t sample_rate, byte_rate;
        uint16_t frame_bytes, bits;
        char data[4];
        uint32_t data_bytes;
    } wav;
    reader_t *reader = decoder->cursor.reader;
    if (reader_read(reader, 0, &wav, sizeof wav) != sizeof wav ||
        memcmp(wav.riff, "RIFF", 4) != 0 ||
        memcmp(wav.wave_pcm, "WAVEfmt \x10\0\0\0\1\0", sizeof wav.wave_pcm) != 0 ||
        memcmp(wav.data, "data", 4) != 0 || wav.bits != 16 || !wav.channels || wav.channels > 8 ||
        !wav.sample_rate || wav.sample_rate > INT32_MAX || wav.data_bytes % (2U * wav.channels) ||
        sizeof wav + wav.data_bytes != reader_file(reader)->bytes)
        return false;
    decoder->payload = (payload_info_t){.format = {.kind = STREAMD_KIND_SOUND,
                                                   .sample_rate = wav.sample_rate,
                                                   .channels = wav.channels,
                                                   .bytes = wav.data_bytes},
                                        .verbatim = true,
                                        .start = sizeof wav};
    return true;
}

/* libsndfile keeps the reason for a failed open in globals, on which threads race. They are never
 * read here, and a lock around the open would be held across the disk. */
decoder_t *decoder_open_sound(reader_t *reader, bool strict)
{
    if (strict && starts_like_rare_mpeg(reader))
        return NULL;
    decoder_t *decoder = NEW(decoder_t);
    decoder->cursor.reader = reader;
    if (describe_minimal_wav(decoder))
        return decoder;
    SF_VIRTUAL_IO io = {
        .get_filelen = io_length, .seek = io_seek, .read = io_read, .tell = io_tell};
    SF_INFO info = {0};
    decoder->sound = sf_open_virtual(&io, SFM_READ, &info, &decoder->cursor);
    if (!decoder->sound || (strict && !has_signature(info.format))) {
        decoder_close(decoder);
        return NULL;
    }
    describe(decoder, &info);
    return decoder;
}

decoder_t *decoder_open_bytes(reader_t *reader, streamd_kind kind)
{
    decoder_t *decoder = NEW(decoder_t);
    decoder->cursor.reader = reader;
    decoder->payload = (payload_info_t){
        .format = {.kind = kind, .bytes = reader_file(reader)->bytes}, .verbatim = true};
    return decoder;
}

void decoder_close(decoder_t *decoder)
{
    if (!decoder)
        return;
    if (decoder->sound)
        sf_close(decoder->sound);
    free(decoder->block);
    free(decoder);
}

void decoder_start_near(decoder_t *decoder, uint64_t offset)
{
    if (!decoder->payload.verbatim) {
        uint64_t frame_bytes = 2 * decoder->payload.format.channels;
        sf_count_t frame =
            MIN((sf_count_t)(offset / frame_bytes), decoder->last_exact_frame) - RUN_UP_FRAMES;
        bool sought = frame > 0 && sf_seek(decoder->sound, frame, SEEK_SET) == frame;
        if (frame > 0 && !sought)
            sf_seek(decoder->sound, 0, SEEK_SET);
        offset = sought ? (uint64_t)frame * frame_bytes : 0;
    }
    decoder->block_start = decoder->block_end = offset;
}

/* libsndfile's own conversion wraps overshoots around, and makes silence of float WAVs. */
static int16_t to_pcm(float sample)
{
    float scaled = sample * 32768;
    if (scaled >= INT16_MAX)
        return INT16_MAX;
    if (scaled > INT16_MIN)
        return (int16_t)lrintf(scaled);
    return isnan(scaled) ? 0 : INT16_MIN;
}

static size_t decode(decoder_t *decoder, size_t bytes)
{
    int16_t *pcm = (int16_t *)decoder->block;
    size_t most = FLOAT_SAMPLES - FLOAT_SAMPLES % decoder->payload.format.channels, done = 0;
    while (done < bytes / 2 && !decoder->ran_short) {
        float samples[FLOAT_SAMPLES];
        sf_count_t wanted = (sf_count_t)MIN(most, bytes / 2 - done);
        sf_count_t got = sf_read_float(decoder->sound, samples, wanted);
        for (sf_count_t i = 0; i < got; i++)
            pcm[done++] = to_pcm(samples[i]);
        decoder->ran_short = got <= 0;
    }
    return (done - done % decoder->payload.format.channels) * 2;
}

void decoder_advance(decoder_t *decoder, bool pad)
{
    const payload_info_t *payload = &decoder->payload;
    if (!decoder->block)
        decoder->block = NEW_ARRAY(uint8_t, BLOCK_BYTES);
    uint64_t offset = decoder->block_start = decoder->block_end;
    size_t frame_bytes = payload->verbatim ? 1 : 2 * payload->format.channels;
    size_t wanted = MIN(BLOCK_BYTES - BLOCK_BYTES % frame_bytes, payload->format.bytes - offset);
    size_t got;
    if (payload->verbatim) {
        decoder->cursor.offset = payload->start + offset;
        got = reader_cursor_read(&decoder->cursor, decoder->block, wanted);
    } else {
        got = decode(decoder, wanted);
    }
    memset(decoder->block + got, 0, wanted - got);
    decoder->block_end += pad ? wanted : got;
}

void decoder_end_here(decoder_t *decoder)
{
    decoder->ran_short = false;
    decoder->payload.format.bytes = decoder->block_end;
    fit_loop(&decoder->payload.format);
}
