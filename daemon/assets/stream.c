#include "daemon/assets/stream.h"

#include "base/memory.h"
#include "codec/codec.h"

#include <stdlib.h>
#include <string.h>

/* Of all channels together. Few, since a head waits for the whole of its last block. */
#define PACKETS_IN_BLOCK 8

stream_t *stream_create(stream_input_t *input, decoder_t *decoder)
{
    stream_t *stream = NEW(stream_t);
    if (!stream) {
        decoder_close(decoder);
        return NULL;
    }
    stream->input = input;
    stream->decoder = decoder;
    return stream;
}

stream_t *stream_open(stream_input_t *input, const source_t *source)
{
    if (!input->reader)
        return stream_create(input, NULL);
    decoder_t *decoder = source_is_sound(source)
                             ? decoder_reopen(input->reader, &source->format)
                             : decoder_open_bytes(input->reader, source->format.kind);
    return decoder ? stream_create(input, decoder) : NULL;
}

void stream_close(stream_t *stream)
{
    if (!stream)
        return;
    decoder_close(stream->decoder);
    memory_free(stream->pcm);
    memory_free(stream);
}

size_t stream_bytes(const stream_t *stream)
{
    return stream ? stream->buffer_bytes + decoder_bytes(stream->decoder) : 0;
}

static void empty_at(stream_t *stream, uint64_t offset, uint64_t payload_offset)
{
    stream->block_start = stream->block_end = offset;
    stream->payload_start = stream->payload_end = payload_offset;
}

void stream_skip(stream_t *stream, const source_t *source, uint64_t offset)
{
    layout_t layout = source_layout(source);
    uint64_t packet = offset / layout.stored_packet_bytes;
    if (source_is_compact(source) && packet * layout.stored_packet_bytes > stream->block_end)
        empty_at(stream, packet * layout.stored_packet_bytes, packet * layout.packet_bytes);
}

void stream_start_near(stream_t *stream, const source_t *source, uint64_t offset)
{
    stream_skip(stream, source, offset);
    if (!source_is_compact(source)) {
        decoder_start_near(stream->decoder, offset);
        empty_at(stream, stream->decoder->block_end, stream->decoder->block_end);
    } else if (stream->decoder) {
        decoder_start_near(stream->decoder, stream->payload_end);
    }
}

static size_t read_decoded(decoder_t *decoder, uint64_t offset, uint8_t *pcm, size_t bytes,
                           bool pad)
{
    size_t done = 0;
    while (done < bytes) {
        uint64_t at = offset + done;
        if (at < decoder->block_end) {
            size_t step = MIN(bytes - done, decoder->block_end - at);
            memcpy(pcm + done, decoder->block + (at - decoder->block_start), step);
            done += step;
            continue;
        }
        decoder_advance(decoder, pad);
        if (decoder->block_start == decoder->block_end)
            break;
    }
    return done;
}

static size_t read_exact(stream_input_t *input, const source_t *source, uint64_t offset, void *pcm,
                         size_t bytes)
{
    input->exact_failed =
        input->exact_failed || !cache_reader_read(&input->exact, &source->assets->cache, offset,
                                                  &(struct iovec){pcm, bytes}, 1, source->name);
    input->exact_fetched += bytes;
    return bytes;
}

static size_t frames_in_block(const source_t *source)
{
    uint32_t channels = source->format.channels;
    return MIN(MAX(1, PACKETS_IN_BLOCK / channels) * (size_t)COMPACT_PACKET_FRAMES,
               source->format.bytes / 2 / channels);
}

bool stream_reserve(stream_t *stream, const source_t *source)
{
    if (stream->decoder && !decoder_reserve(stream->decoder))
        return false;
    if (stream->pcm || !source_is_compact(source))
        return true;
    size_t frames = frames_in_block(source), pcm_bytes = frames * 2 * source->format.channels;
    stream->buffer_bytes = pcm_bytes + compact_stored_bytes(frames, source->format.channels);
    if ((stream->pcm = memory_zeroed(stream->buffer_bytes, 1)))
        stream->block = (uint8_t *)stream->pcm + pcm_bytes;
    return stream->pcm;
}

static void encode_block(stream_t *stream, const source_t *source, bool pad)
{
    uint32_t channels = source->format.channels;
    size_t frame_bytes = 2 * (size_t)channels;
    uint64_t offset = stream->payload_end;
    size_t bytes = MIN(frames_in_block(source) * frame_bytes, source->format.bytes - offset);
    bytes = stream->decoder
                ? read_decoded(stream->decoder, offset, (uint8_t *)stream->pcm, bytes, pad)
                : read_exact(stream->input, source, offset, stream->pcm, bytes);
    codec_encode(stream->pcm, bytes / frame_bytes, channels, stream->block);
    stream->payload_end += bytes;
    stream->block_end += compact_stored_bytes(bytes / frame_bytes, channels);
}

bool stream_advance(stream_t *stream, const source_t *source, bool pad)
{
    empty_at(stream, stream->block_end, stream->payload_end);
    if (source_is_compact(source)) {
        encode_block(stream, source, pad);
    } else {
        decoder_advance(stream->decoder, pad);
        stream->block = stream->decoder->block;
        stream->block_end = stream->payload_end = stream->decoder->block_end;
    }
    return stream->block_end > stream->block_start;
}

void stream_measure(const stream_t *stream, const source_t *source, uint64_t from, energy_t *energy)
{
    layout_t layout = source_layout(source);
    codec_sound_t block = {(stream->payload_end - stream->payload_start) / layout.frame_bytes,
                           source->format.channels};
    int16_t *heard = memory_zeroed(MIN(COMPACT_PACKET_FRAMES, block.frames), layout.frame_bytes);
    if (!heard)
        return;
    for (uint64_t packet = (from - stream->block_start) / layout.stored_packet_bytes;
         packet * COMPACT_PACKET_FRAMES < block.frames; packet++) {
        uint64_t frame = packet * COMPACT_PACKET_FRAMES;
        const int16_t *pcm = stream->pcm + frame * block.channels;
        size_t frames = codec_decode(block, stream->block + packet * layout.stored_packet_bytes,
                                     frame, COMPACT_PACKET_FRAMES, heard, NULL);
        int64_t signal = 0, noise = 0;
        for (size_t i = 0; i < frames * block.channels; i++) {
            int64_t error = pcm[i] - heard[i];
            signal += (int64_t)pcm[i] * pcm[i];
            noise += error * error;
        }
        energy->signal += (double)signal;
        energy->noise += (double)noise;
    }
    memory_free(heard);
}
