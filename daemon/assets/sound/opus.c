/* One link of Ogg Opus, through libopus. Opus counts time in ticks of 48 kHz, but speech that was
 * recorded at 8 to 24 kHz is decoded at that rate, into a sixth to a half of the memory. */
#include "base/memory.h"
#include "daemon/assets/little_endian.h"
#include "daemon/assets/sound/formats.h"
#include "daemon/assets/sound/ogg_packets.h"

#include <opus_multistream.h>
#include <stdlib.h>

#define OPUS_RATE 48000
#define HEAD_BYTES 19
#define SPEAKER_FAMILY 1 /* of channel mappings: Vorbis's order */
#define LAST_FAMILY_WITHOUT_MATRIX 2
#define HEAP_BYTES (72 << 10)
#define HEAP_BYTES_PER_CHANNEL (28 << 10)
#define MAX_LOOP_TAG_BYTES 64

/* After a seek, the decoder's state takes this long to come within rounding of a straight decode.
 */
#define RUN_UP_TICKS 36000

typedef struct opus {
    sound_t sound;
    packets_t packets;
    OpusMSDecoder *decoder;
    uint32_t step;  /* ticks in a frame */
    float *samples; /* of the last packet */
    size_t capacity;
    int64_t decoded, taken; /* frames of those */
    int64_t position;       /* the tick of the next frame to take */
    int64_t first, end;     /* the ticks that count */
} opus_t;

static int64_t packet_ticks(void *user, ogg_packet *packet)
{
    (void)user;
    return MAX(0, opus_packet_get_nb_samples(packet->packet, (opus_int32)packet->bytes, OPUS_RATE));
}

/* A damaged packet keeps its place, as silence. */
static bool decode_packet(opus_t *opus)
{
    ogg_packet packet;
    if (!packets_next(&opus->packets, &packet))
        return false;
    int64_t frames = packet_ticks(NULL, &packet) / opus->step;
    size_t count = (size_t)frames * opus->sound.channels;
    if (!RESERVE(opus->samples, opus->capacity, count))
        return false;
    opus->decoded = frames;
    opus->taken = 0;
    if (count &&
        opus_multistream_decode_float(opus->decoder, packet.packet, (opus_int32)packet.bytes,
                                      opus->samples, (int)opus->decoded, 0) < 0)
        memset(opus->samples, 0, count * sizeof(float));
    return true;
}

static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    opus_t *opus = (opus_t *)sound;
    size_t done = 0;
    while (done < frames && opus->position < opus->end) {
        if (opus->taken == opus->decoded) {
            if (!decode_packet(opus))
                break;
            continue;
        }
        const float *frame = opus->samples + opus->taken++ * sound->channels;
        opus->position += opus->step;
        if (opus->position <= opus->first)
            continue;
        for (uint32_t channel = 0; channel < sound->channels; channel++)
            *pcm++ = sound_pcm_of(frame[channel]);
        done++;
    }
    return done;
}

static uint64_t seek(sound_t *sound, uint64_t frame)
{
    opus_t *opus = (opus_t *)sound;
    ogg_packet previous;
    opus->first += (int64_t)(frame * opus->step);
    if (!packets_seek(&opus->packets, opus->first - RUN_UP_TICKS, &previous))
        return SOUND_SEEK_FAILED;
    opus->position = previous.granulepos;
    return frame;
}

static void close_opus(sound_t *sound)
{
    opus_t *opus = (opus_t *)sound;
    opus_multistream_decoder_destroy(opus->decoder);
    packets_close(&opus->packets);
    memory_free(opus->samples);
    memory_free(opus);
}

/* For the lowest of Opus's rates that is at least the recording's. */
static uint32_t choose_step(uint32_t recorded_rate)
{
    static const uint32_t steps[] = {6, 4, 3, 2};
    for (size_t i = 0; recorded_rate && i < COUNT_OF(steps); i++)
        if (recorded_rate <= OPUS_RATE / steps[i])
            return steps[i];
    return 1;
}

/* RFC 7845, section 5.1. Leaves the pre-skip in `first`. */
static bool read_head(opus_t *opus)
{
    ogg_packet packet;
    if (!packets_next(&opus->packets, &packet) || packet.bytes < HEAD_BYTES)
        return false;
    const uint8_t *head = packet.packet;
    uint8_t channels = head[9], family = head[18], mapping[UINT8_MAX] = {0, 1};
    if (head[8] > 15 || (family > LAST_FAMILY_WITHOUT_MATRIX && family != UINT8_MAX) ||
        (family ? packet.bytes < HEAD_BYTES + 2 + channels : channels > 2))
        return false;
    for (uint32_t i = 0; family && i < channels; i++)
        mapping[i] = head[21 + (family == SPEAKER_FAMILY ? sound_vorbis_channel(channels, i) : i)];
    opus->first = (int64_t)little_endian(head + 10, 2);
    opus->step = choose_step((uint32_t)little_endian(head + 12, 4));
    sound_t *sound = &opus->sound;
    sound->sample_rate = OPUS_RATE / opus->step;
    sound->channels = channels;
    sound->rearranged = family == SPEAKER_FAMILY && sound_vorbis_channel(channels, 1) != 1;
    opus->decoder = opus_multistream_decoder_create(
        (opus_int32)sound->sample_rate, channels, family ? head[19] : 1,
        family ? head[20] : channels - 1, mapping, NULL);
    int16_t gain = (int16_t)little_endian(head + 16, 2);
    return opus->decoder && opus_multistream_decoder_ctl(opus->decoder, OPUS_SET_GAIN(gain)) == 0;
}

/* The encoder's name, a count and the comments; each text has its length before it. */
static bool read_tags(opus_t *opus)
{
    ogg_packet packet;
    if (!packets_next(&opus->packets, &packet) || packet.bytes < 12)
        return false;
    loop_tags_t tags = {0};
    uint64_t bytes = (uint64_t)packet.bytes, at = 12 + little_endian(packet.packet + 8, 4) + 4;
    for (uint64_t count = at <= bytes ? little_endian(packet.packet + at - 4, 4) : 0;
         count && at + 4 <= bytes; count--) {
        uint64_t length = little_endian(packet.packet + at, 4);
        char comment[MAX_LOOP_TAG_BYTES] = "";
        if (length < sizeof comment && at + 4 + length <= bytes)
            memcpy(comment, packet.packet + at + 4, length);
        loop_tags_add(&tags, comment, OPUS_RATE);
        at += 4 + length;
    }
    loop_tags_apply(&tags, &opus->sound);
    opus->sound.loop_start /= opus->step;
    opus->sound.loop_end /= opus->step;
    return true;
}

sound_t *opus_open(span_t span, int serial, int64_t last_granule)
{
    opus_t *opus = NEW(opus_t);
    if (!opus)
        return NULL;
    sound_t *sound = &opus->sound;
    *sound = (sound_t){.span = span, .read = read_pcm, .seek = seek, .close = close_opus};
    packets_open(&opus->packets, span, serial);
    if (!read_head(opus) || !read_tags(opus)) {
        close_opus(sound);
        return NULL;
    }
    packets_begin_sound(&opus->packets, packet_ticks, NULL);
    opus->position = opus->packets.start;
    opus->first += MAX(0, opus->position);
    opus->end = MAX(opus->first, last_granule);
    sound->frames = (uint64_t)(opus->end - opus->first) / opus->step;
    sound->heap_bytes = HEAP_BYTES + HEAP_BYTES_PER_CHANNEL * sound->channels;
    sound->rearranged |= opus->position < 0;
    return sound;
}
