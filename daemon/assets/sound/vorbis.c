/* One link of Ogg Vorbis, through libvorbis. */
#include "base/memory.h"
#include "daemon/assets/sound/formats.h"
#include "daemon/assets/sound/ogg_packets.h"

#include <stdlib.h>
#include <vorbis/codec.h>

#define HEADER_PACKETS 3
#define HEAP_BYTES (136 << 10)
#define HEAP_BYTES_PER_CHANNEL (48 << 10)

typedef struct vorbis {
    sound_t sound;
    packets_t packets;
    vorbis_info info;
    vorbis_dsp_state decoder;
    vorbis_block block;
    long last_block_size;
    int64_t position;   /* of the next frame that the decoder yields */
    int64_t first, end; /* of the frames that count */
} vorbis_t;

static void decode_packet(vorbis_t *vorbis, ogg_packet packet)
{
    packet.granulepos = -1;
    if (vorbis_synthesis(&vorbis->block, &packet) == 0)
        vorbis_synthesis_blockin(&vorbis->decoder, &vorbis->block);
}

static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    vorbis_t *vorbis = (vorbis_t *)sound;
    while (vorbis->position < vorbis->end) {
        float **planes;
        int64_t ready = vorbis_synthesis_pcmout(&vorbis->decoder, &planes);
        if (!ready) {
            ogg_packet packet;
            if (!packets_next(&vorbis->packets, &packet))
                break;
            decode_packet(vorbis, packet);
            continue;
        }
        ready = MIN(ready, vorbis->end - vorbis->position);
        int64_t dropped = MIN(ready, MAX(0, vorbis->first - vorbis->position));
        int64_t got = MIN(ready - dropped, (int64_t)frames);
        for (uint32_t channel = 0; channel < sound->channels; channel++) {
            const float *plane = planes[sound_vorbis_channel(sound->channels, channel)] + dropped;
            for (int64_t i = 0; i < got; i++)
                pcm[i * sound->channels + channel] = sound_pcm_of(plane[i]);
        }
        vorbis_synthesis_read(&vorbis->decoder, (int)(dropped + got));
        vorbis->position += dropped + got;
        if (got)
            return (size_t)got;
    }
    return 0;
}

/* A packet overlaps the next, and yields nothing if it is the first. */
static uint64_t seek(sound_t *sound, uint64_t frame)
{
    vorbis_t *vorbis = (vorbis_t *)sound;
    ogg_packet previous;
    if (!packets_seek(&vorbis->packets, vorbis->first += (int64_t)frame, &previous))
        return SOUND_SEEK_FAILED;
    if (previous.bytes)
        decode_packet(vorbis, previous);
    vorbis->position = previous.granulepos;
    return frame;
}

static void close_vorbis(sound_t *sound)
{
    vorbis_t *vorbis = (vorbis_t *)sound;
    vorbis_block_clear(&vorbis->block);
    vorbis_dsp_clear(&vorbis->decoder);
    vorbis_info_clear(&vorbis->info);
    packets_close(&vorbis->packets);
    memory_free(vorbis);
}

static bool read_headers(vorbis_t *vorbis)
{
    vorbis_comment comments;
    vorbis_comment_init(&comments);
    ogg_packet packet;
    int count = 0;
    while (count < HEADER_PACKETS && packets_next(&vorbis->packets, &packet) &&
           vorbis_synthesis_headerin(&vorbis->info, &comments, &packet) == 0)
        count++;
    loop_tags_t tags = {0};
    for (int i = 0; i < comments.comments; i++)
        loop_tags_add(&tags, comments.user_comments[i], (uint32_t)vorbis->info.rate);
    loop_tags_apply(&tags, &vorbis->sound);
    vorbis_comment_clear(&comments);
    return count == HEADER_PACKETS;
}

static int64_t packet_frames(void *user, ogg_packet *packet)
{
    vorbis_t *vorbis = user;
    long size = vorbis_packet_blocksize(&vorbis->info, packet), last = vorbis->last_block_size;
    if (size <= 0)
        return 0;
    vorbis->last_block_size = size;
    return last ? (last + size) / 4 : 0;
}

sound_t *vorbis_open(span_t span, int serial, int64_t last_granule)
{
    vorbis_t *vorbis = NEW(vorbis_t);
    if (!vorbis)
        return NULL;
    sound_t *sound = &vorbis->sound;
    *sound = (sound_t){.span = span, .read = read_pcm, .seek = seek, .close = close_vorbis};
    packets_open(&vorbis->packets, span, serial);
    vorbis_info_init(&vorbis->info);
    if (!read_headers(vorbis) || vorbis_synthesis_init(&vorbis->decoder, &vorbis->info) != 0 ||
        vorbis_block_init(&vorbis->decoder, &vorbis->block) != 0) {
        close_vorbis(sound);
        return NULL;
    }
    packets_begin_sound(&vorbis->packets, packet_frames, vorbis);
    vorbis->position = vorbis->packets.start;
    vorbis->first = MAX(0, vorbis->position);
    vorbis->end = MAX(vorbis->first, last_granule);
    sound->sample_rate = (uint32_t)vorbis->info.rate;
    sound->channels = (uint32_t)vorbis->info.channels;
    sound->frames = (uint64_t)(vorbis->end - vorbis->first);
    sound->heap_bytes = HEAP_BYTES + HEAP_BYTES_PER_CHANNEL * sound->channels;
    sound->rearranged = sound_vorbis_channel(sound->channels, 1) != 1 || vorbis->position < 0;
    return sound;
}
