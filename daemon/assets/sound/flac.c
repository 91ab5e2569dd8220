/* FLAC, bare or as one link of Ogg, through libFLAC. */
#include "base/memory.h"
#include "daemon/assets/sound/formats.h"

#include <FLAC/stream_decoder.h>
#include <stdio.h>
#include <stdlib.h>

#define HEAP_BYTES (24 << 10)
#define OGG_HEAP_BYTES (160 << 10)
#define HEAP_BYTES_PER_SAMPLE 11

typedef struct flac {
    sound_t sound;
    FLAC__StreamDecoder *decoder;
    loop_tags_t tags;
    int16_t *pcm; /* the last block that was decoded */
    size_t pcm_capacity, pcm_frames, taken_frames;
    uint64_t block_number; /* of its first frame, as its header has it */
} flac_t;

static FLAC__StreamDecoderReadStatus io_read(const FLAC__StreamDecoder *decoder, FLAC__byte *buffer,
                                             size_t *bytes, void *sound)
{
    (void)decoder;
    *bytes = span_read(&((sound_t *)sound)->span, buffer, *bytes);
    return *bytes ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                  : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderSeekStatus io_seek(const FLAC__StreamDecoder *decoder,
                                             FLAC__uint64 offset, void *sound)
{
    (void)decoder;
    return span_seek(&((sound_t *)sound)->span, (int64_t)offset, SEEK_SET) < 0
               ? FLAC__STREAM_DECODER_SEEK_STATUS_ERROR
               : FLAC__STREAM_DECODER_SEEK_STATUS_OK;
}

static FLAC__StreamDecoderTellStatus io_tell(const FLAC__StreamDecoder *decoder,
                                             FLAC__uint64 *offset, void *sound)
{
    (void)decoder;
    *offset = span_tell(&((sound_t *)sound)->span);
    return FLAC__STREAM_DECODER_TELL_STATUS_OK;
}

static FLAC__StreamDecoderLengthStatus io_length(const FLAC__StreamDecoder *decoder,
                                                 FLAC__uint64 *bytes, void *sound)
{
    (void)decoder;
    const span_t *span = &((sound_t *)sound)->span;
    *bytes = span->end - span->start;
    return FLAC__STREAM_DECODER_LENGTH_STATUS_OK;
}

static FLAC__bool io_ended(const FLAC__StreamDecoder *decoder, void *sound)
{
    (void)decoder;
    const span_t *span = &((sound_t *)sound)->span;
    return span->cursor->offset >= span->end;
}

static FLAC__StreamDecoderWriteStatus take_block(const FLAC__StreamDecoder *decoder,
                                                 const FLAC__Frame *block,
                                                 const FLAC__int32 *const planes[], void *context)
{
    (void)decoder;
    flac_t *flac = context;
    const FLAC__FrameHeader *header = &block->header;
    size_t channels = flac->sound.channels;
    if (header->channels != channels ||
        !RESERVE(flac->pcm, flac->pcm_capacity, header->blocksize * channels))
        return FLAC__STREAM_DECODER_WRITE_STATUS_ABORT;
    float scale = ldexpf(1, 1 - (int)header->bits_per_sample);
    for (size_t channel = 0; channel < channels; channel++)
        for (size_t i = 0; i < header->blocksize; i++)
            flac->pcm[i * channels + channel] = sound_pcm_of((float)planes[channel][i] * scale);
    flac->pcm_frames = header->blocksize;
    flac->taken_frames = 0;
    flac->block_number = header->number.sample_number;
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void take_metadata(const FLAC__StreamDecoder *decoder, const FLAC__StreamMetadata *metadata,
                          void *context)
{
    (void)decoder;
    flac_t *flac = context;
    sound_t *sound = &flac->sound;
    if (metadata->type == FLAC__METADATA_TYPE_STREAMINFO && !sound->channels) {
        const FLAC__StreamMetadata_StreamInfo *info = &metadata->data.stream_info;
        sound->sample_rate = info->sample_rate;
        sound->channels = info->channels;
        sound->frames = info->total_samples ? info->total_samples : SOUND_UNKNOWN_FRAMES;
        sound->heap_bytes += HEAP_BYTES_PER_SAMPLE * info->max_blocksize * info->channels;
    } else if (metadata->type == FLAC__METADATA_TYPE_VORBIS_COMMENT) {
        const FLAC__StreamMetadata_VorbisComment *comments = &metadata->data.vorbis_comment;
        for (uint32_t i = 0; i < comments->num_comments; i++)
            loop_tags_add(&flac->tags, (char *)comments->comments[i].entry, sound->sample_rate);
    }
}

/* libFLAC goes on with the next whole block. */
static void ignore_damage(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status,
                          void *context)
{
    (void)decoder, (void)status, (void)context;
}

static bool fill(flac_t *flac)
{
    for (bool going = true; flac->taken_frames == flac->pcm_frames;) {
        FLAC__StreamDecoderState state = FLAC__stream_decoder_get_state(flac->decoder);
        if (state == FLAC__STREAM_DECODER_MEMORY_ALLOCATION_ERROR)
            memory_note_failure();
        if (!going || state >= FLAC__STREAM_DECODER_END_OF_STREAM)
            return false;
        going = FLAC__stream_decoder_process_single(flac->decoder);
    }
    return true;
}

static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    flac_t *flac = (flac_t *)sound;
    if (!fill(flac))
        return 0;
    frames = MIN(frames, flac->pcm_frames - flac->taken_frames);
    memcpy(pcm, flac->pcm + flac->taken_frames * sound->channels,
           frames * sound->channels * sizeof *pcm);
    flac->taken_frames += frames;
    return frames;
}

/* A file that was cut from a longer one keeps that one's numbers. */
static uint64_t seek(sound_t *sound, uint64_t frame)
{
    flac_t *flac = (flac_t *)sound;
    return fill(flac) &&
                   FLAC__stream_decoder_seek_absolute(flac->decoder, flac->block_number + frame)
               ? frame
               : SOUND_SEEK_FAILED;
}

static void close_flac(sound_t *sound)
{
    flac_t *flac = (flac_t *)sound;
    if (flac->decoder)
        FLAC__stream_decoder_delete(flac->decoder);
    memory_free(flac->pcm);
    memory_free(flac);
}

/* `serial` is NULL unless it is in Ogg. */
static sound_t *open_flac(span_t span, const int *serial)
{
    flac_t *flac = NEW(flac_t);
    if (!flac)
        return NULL;
    flac->sound = (sound_t){.span = span,
                            .heap_bytes = serial ? OGG_HEAP_BYTES : HEAP_BYTES,
                            .read = read_pcm,
                            .seek = seek,
                            .close = close_flac};
    span_seek(&span, 0, SEEK_SET);
    FLAC__StreamDecoder *decoder = flac->decoder = FLAC__stream_decoder_new();
    if (!decoder ||
        !FLAC__stream_decoder_set_metadata_respond(decoder, FLAC__METADATA_TYPE_VORBIS_COMMENT) ||
        (serial && !FLAC__stream_decoder_set_ogg_serial_number(decoder, *serial)) ||
        (serial ? FLAC__stream_decoder_init_ogg_stream : FLAC__stream_decoder_init_stream)(
            decoder, io_read, io_seek, io_tell, io_length, io_ended, take_block, take_metadata,
            ignore_damage, flac) != FLAC__STREAM_DECODER_INIT_STATUS_OK ||
        !FLAC__stream_decoder_process_until_end_of_metadata(decoder) || !flac->sound.channels) {
        close_flac(&flac->sound);
        return NULL;
    }
    loop_tags_apply(&flac->tags, &flac->sound);
    return &flac->sound;
}

/* A file that was cut from a longer one may also have kept that one's length. */
sound_t *flac_open(span_t span)
{
    sound_t *sound = open_flac(span, NULL);
    if (sound && fill((flac_t *)sound) && ((flac_t *)sound)->block_number)
        sound->frames = SOUND_UNKNOWN_FRAMES;
    return sound;
}

/* Encoders that write Ogg in one pass leave the header's length at zero. */
sound_t *flac_open_ogg(span_t span, int serial, int64_t last_granule)
{
    sound_t *sound = open_flac(span, &serial);
    if (sound && last_granule > 0)
        sound->frames = MIN(sound->frames, (uint64_t)last_granule);
    return sound;
}
