#include "client/decode.h"

#define SAMPLE_BYTES 2U
/* The codec takes one or two channels together. With more, a packet is a mono packet for each. */
#define JOINT_CHANNELS 2U

typedef struct range {
    uint64_t start;
    uint64_t end;
} range_t;

/* Puts `count` pieces of `bytes` each at every `stride` bytes from the logical offset `at`, as far
 * as they fall within the range that `out` holds. */
static void scatter(const uint8_t *pieces, size_t count, size_t bytes, uint64_t at, size_t stride,
                    range_t range, uint8_t *out)
{
    for (; count--; pieces += bytes, at += stride) {
        if (bytes == SAMPLE_BYTES && at >= range.start && at + SAMPLE_BYTES <= range.end) {
            memcpy(out + (at - range.start), pieces, SAMPLE_BYTES);
            continue;
        }
        for (size_t i = 0; i < bytes; i++)
            if (at + i >= range.start && at + i < range.end)
                out[at + i - range.start] = pieces[i];
    }
}

/* For part of a frame, or some of its channels. Not inlined, to keep its buffer off the stack of an
 * ordinary read. */
static NEVER_INLINE void decode_and_scatter(codec_sound_t sound, const uint8_t *packet,
                                            uint32_t channel, size_t frame_bytes, range_t range,
                                            uint8_t *out)
{
    uint8_t pcm[COMPACT_PACKET_FRAMES * JOINT_CHANNELS * SAMPLE_BYTES];
    uint64_t first = range.start / frame_bytes;
    size_t count = (size_t)((range.end - 1) / frame_bytes + 1 - first);
    codec_decode(sound, packet, first, count, pcm, NULL);
    scatter(pcm, count, sound.channels * SAMPLE_BYTES, first * frame_bytes + channel * SAMPLE_BYTES,
            frame_bytes, range, out);
}

/* The range lies in one packet. False if the block was evicted. */
static bool decode_packet(const compact_block_t *block, uint64_t block_stored_at, range_t range,
                          uint8_t *out, codec_state_t *state)
{
    const layout_t *layout = block->layout;
    size_t frame_bytes = layout->frame_bytes;
    uint32_t channels = layout->frame_bytes / SAMPLE_BYTES;
    codec_sound_t sound = {layout_frames(layout), channels <= JOINT_CHANNELS ? channels : 1};
    uint64_t stored_at = layout_stored_offset(layout, range.start);
    uint64_t left = layout->stored_bytes - stored_at;
    uint32_t stored =
        left < layout->stored_packet_bytes ? (uint32_t)left : layout->stored_packet_bytes;
    uint32_t part = sound.channels == channels ? stored : stored / channels;
    bool direct =
        sound.channels == channels && !(range.start % frame_bytes) && !(range.end % frame_bytes);

    uint8_t packet[COMPACT_PACKET_BYTES * JOINT_CHANNELS];
    uint32_t at = (uint32_t)(stored_at - block_stored_at);
    for (uint32_t channel = 0; channel < channels; channel += sound.channels, at += part) {
        if (!block_copy(block->mapping, block->slot, block->owner, at, at + part, packet))
            return false;
        if (direct)
            codec_decode(sound, packet, range.start / frame_bytes,
                         (size_t)(range.end - range.start) / frame_bytes, out, state);
        else
            decode_and_scatter(sound, packet, channel, frame_bytes, range, out);
    }
    return true;
}

size_t decode_block(const compact_block_t *block, uint64_t start, uint64_t end, uint8_t *out,
                    codec_state_t *state)
{
    const layout_t *layout = block->layout;
    uint64_t block_stored_at = block_stored_start(layout, (uint32_t)block->owner);
    uint64_t packet_end = (layout_packets(layout, start) + 1) * layout->packet_bytes;
    uint64_t at = start;
    for (; at < end; packet_end += layout->packet_bytes) {
        range_t range = {at, packet_end < end ? packet_end : end};
        if (!decode_packet(block, block_stored_at, range, out + (at - start), state))
            break;
        at = range.end;
    }
    return (size_t)(at - start);
}
