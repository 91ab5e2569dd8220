#include "daemon/assets/decoder.h"

#include "base/memory.h"
#include "daemon/assets/sound/formats.h"
#include "daemon/assets/sound/undecoded.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES 32768
#define MIXED_SAMPLES 4096 /* libsndfile allows 1,024 channels, and the other formats fewer */
#define ID3_HEADER_BYTES 10
#define ID3_FOOTER_FLAG 0x10

typedef enum signature {
    SIGNATURE_OTHER,
    SIGNATURE_WAV,
    SIGNATURE_OGG,
    SIGNATURE_FLAC,
    SIGNATURE_MP3,
    SIGNATURE_RARE_MPEG
} signature_t;

/* Taggers put ID3 tags before files of any format. */
static uint64_t skip_id3_tags(reader_t *reader)
{
    uint64_t start = 0;
    uint8_t tag[ID3_HEADER_BYTES];
    while (reader_read(reader, start, tag, sizeof tag) == sizeof tag && !memcmp(tag, "ID3", 3))
        start += (tag[5] & ID3_FOOTER_FLAG ? 2 : 1) * sizeof tag +
                 (uint64_t)(tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9]);
    return MIN(start, reader_file(reader)->bytes);
}

/* Layers I and II are rare, and a UTF-16 byte-order mark, for one, reads as the start of one. */
static signature_t read_signature(reader_t *reader, uint64_t start)
{
    uint8_t bytes[12] = {0};
    reader_read(reader, start, bytes, sizeof bytes);
    if (bytes[0] == 0xff && bytes[1] >= 0xe0)
        return (bytes[1] & 0x06) == 0x02 ? SIGNATURE_MP3 : SIGNATURE_RARE_MPEG;
    if (!memcmp(bytes, "RIFF", 4) && !memcmp(bytes + 8, "WAVE", 4))
        return SIGNATURE_WAV;
    return !memcmp(bytes, "OggS", 4)   ? SIGNATURE_OGG
           : !memcmp(bytes, "fLaC", 4) ? SIGNATURE_FLAC
                                       : SIGNATURE_OTHER;
}

static memory_mark_t begin_library_call(void)
{
    errno = 0;
    return memory_mark();
}

/* The decoding libraries use malloc, and most report its failure as damage or as the end of the
 * sound. Only errno keeps that from being cached. */
static void note_library_failure(memory_mark_t mark)
{
    if (errno == ENOMEM && !memory_failed_since(mark))
        memory_note_failure();
}

static sound_t *open_by_signature(reader_cursor_t *cursor, sound_request_t *request)
{
    reader_t *reader = cursor->reader;
    span_t span = {cursor, skip_id3_tags(reader), reader_file(reader)->bytes};
    signature_t signature = read_signature(reader, span.start);
    if (signature == SIGNATURE_OGG)
        return ogg_open(span, request);
    if (signature == SIGNATURE_FLAC)
        return flac_open(span);
    if (signature == SIGNATURE_MP3)
        return mp3_open(span, request);
    if (signature == SIGNATURE_WAV) {
        sound_t *wav = wav_open(span);
        return wav ? wav : sndfile_open(span, request);
    }
    if (!request->strict && undecoded_sound_problem(reader))
        return NULL;
    sound_t *sound = signature == SIGNATURE_OTHER ? sndfile_open(span, request) : NULL;
    if (sound || (request->strict && !span.start))
        return sound;
    return mp3_open(span, request);
}

static sound_t *open_by_content(reader_cursor_t *cursor, sound_request_t *request)
{
    memory_mark_t mark = begin_library_call();
    sound_t *sound = open_by_signature(cursor, request);
    if (!sound)
        note_library_failure(mark);
    return sound;
}

static void fit_loop(asset_format_t *format)
{
    if (format->channels)
        format->loop_end = MIN(format->loop_end, format->bytes / 2 / format->channels);
    if (format->loop_start >= format->loop_end)
        format->loop_start = format->loop_end = 0;
}

static payload_info_t describe(const sound_t *sound)
{
    bool known = sound->frames < INT64_MAX / 2 / sound->channels;
    payload_info_t payload = {
        .format = {.kind = STREAMD_KIND_SOUND,
                   .sample_rate = sound->sample_rate,
                   .channels = sound->channels,
                   .bytes = known ? sound->frames * 2 * sound->channels : DECODER_UNKNOWN_BYTES,
                   .loop_start = sound->loop_start,
                   .loop_end = sound->loop_end},
        .verbatim = sound->pcm_start,
        .start = sound->pcm_start};
    fit_loop(&payload.format);
    return payload;
}

static decoder_t *open_sound(reader_t *reader, sound_request_t *request)
{
    decoder_t *decoder = NEW(decoder_t);
    if (!decoder)
        return NULL;
    decoder->cursor.reader = reader;
    decoder->sound = open_by_content(&decoder->cursor, request);
    if (!decoder->sound || !decoder->sound->sample_rate) {
        decoder_close(decoder);
        return NULL;
    }
    decoder->payload = describe(decoder->sound);
    decoder->file_channels = decoder->sound->channels;
    return decoder;
}

decoder_t *decoder_open_sound(reader_t *reader, bool strict)
{
    return open_sound(reader, &(sound_request_t){.strict = strict});
}

bool decoder_mix_down(decoder_t *decoder)
{
    asset_format_t *format = &decoder->payload.format;
    if (format->channels < 2)
        return false;
    if (format->bytes != DECODER_UNKNOWN_BYTES)
        format->bytes /= format->channels;
    format->channels = 1;
    decoder->payload.verbatim = false;
    return true;
}

decoder_t *decoder_reopen(reader_t *reader, const asset_format_t *format)
{
    decoder_t *decoder = open_sound(reader, &(sound_request_t){.length_is_known = true});
    if (decoder && format->channels == 1)
        decoder_mix_down(decoder);
    if (decoder)
        decoder->payload.format.bytes = format->bytes;
    return decoder;
}

const char *decoder_problem(reader_t *reader)
{
    sound_request_t request = {.problem = undecoded_sound_problem(reader)};
    if (!request.problem)
        decoder_close(open_sound(reader, &request));
    return request.problem
               ? request.problem
               : "is damaged, or is not a sound that streamd can decode; export it again "
                 "as WAV, FLAC, Ogg or MP3";
}

bool decoder_agrees(reader_t *reader, const asset_format_t *cached)
{
    signature_t signature = read_signature(reader, 0);
    if (!skip_id3_tags(reader) && (signature == SIGNATURE_OTHER || signature == SIGNATURE_WAV))
        return true;
    decoder_t *decoder = decoder_open_sound(reader, false);
    if (!decoder)
        return false;
    asset_format_t *format = &decoder->payload.format;
    if (format->bytes == DECODER_UNKNOWN_BYTES)
        format->bytes = cached->bytes;
    fit_loop(format);
    bool agrees = !decoder->sound->rearranged && format->bytes == cached->bytes &&
                  format->sample_rate == cached->sample_rate &&
                  format->channels == cached->channels &&
                  format->loop_start == cached->loop_start && format->loop_end == cached->loop_end;
    decoder_close(decoder);
    return agrees;
}

decoder_t *decoder_open_bytes(reader_t *reader, streamd_kind kind)
{
    decoder_t *decoder = NEW(decoder_t);
    if (!decoder)
        return NULL;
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
        decoder->sound->close(decoder->sound);
    memory_free(decoder->block);
    memory_free(decoder);
}

size_t decoder_bytes(const decoder_t *decoder)
{
    return decoder
               ? sizeof *decoder + BLOCK_BYTES + (decoder->sound ? decoder->sound->heap_bytes : 0)
               : 0;
}

void decoder_start_near(decoder_t *decoder, uint64_t offset)
{
    if (!decoder->payload.verbatim) {
        uint64_t frame_bytes = 2 * decoder->payload.format.channels, frame = offset / frame_bytes;
        frame = frame ? decoder->sound->seek(decoder->sound, frame) : 0;
        if (frame == SOUND_SEEK_FAILED) {
            decoder->sound->close(decoder->sound);
            decoder->sound =
                open_by_content(&decoder->cursor, &(sound_request_t){.length_is_known = true});
            decoder->ran_short =
                !decoder->sound || decoder->sound->channels != decoder->file_channels;
            frame = 0;
        }
        offset = frame * frame_bytes;
    }
    decoder->block_start = decoder->block_end = offset;
}

static size_t read_mixed(sound_t *sound, int16_t *mono, size_t frames)
{
    int16_t pcm[MIXED_SAMPLES];
    size_t channels = sound->channels;
    frames = sound->read(sound, pcm, MIN(frames, MIXED_SAMPLES / channels));
    for (size_t frame = 0; frame < frames; frame++) {
        int32_t sum = 0;
        for (size_t channel = 0; channel < channels; channel++)
            sum += pcm[frame * channels + channel];
        mono[frame] = (int16_t)(sum / (int32_t)channels);
    }
    return frames;
}

static size_t decode(decoder_t *decoder, size_t bytes)
{
    size_t frame_bytes = 2 * decoder->payload.format.channels, done = 0;
    bool mixes = decoder->file_channels != decoder->payload.format.channels;
    while (done + frame_bytes <= bytes && !decoder->ran_short) {
        memory_mark_t mark = begin_library_call();
        size_t got = (mixes ? read_mixed : decoder->sound->read)(
            decoder->sound, (int16_t *)(decoder->block + done), (bytes - done) / frame_bytes);
        done += got * frame_bytes;
        if ((decoder->ran_short = !got))
            note_library_failure(mark);
    }
    return done;
}

bool decoder_reserve(decoder_t *decoder)
{
    return decoder->block || (decoder->block = NEW_ARRAY(uint8_t, BLOCK_BYTES));
}

void decoder_advance(decoder_t *decoder, bool pad)
{
    const payload_info_t *payload = &decoder->payload;
    uint64_t offset = decoder->block_start = decoder->block_end;
    if (!decoder_reserve(decoder))
        return;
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
