/* The packets of one Vorbis or Opus stream, and their positions, which are granules.
 *
 * A file that was cut without being encoded again starts below zero, with frames to drop, or far
 * above. libvorbisfile then seeks to the wrong place and libopusfile refuses the file, so positions
 * are counted here, and only the codecs themselves come from libraries. */
#ifndef STREAMD_ASSETS_SOUND_OGG_PACKETS_H
#define STREAMD_ASSETS_SOUND_OGG_PACKETS_H

#include "daemon/assets/sound/ogg_pages.h"

typedef struct packets {
    pages_t pages;
    ogg_stream_state stream;
    int serial;
    uint64_t sound_offset; /* of the first page after the headers */
    int64_t start;         /* the position of the first packet's frames */
} packets_t;

void packets_open(packets_t *packets, span_t span, int serial);
void packets_close(packets_t *packets);

/* The packet lasts until the next call. False at the end. */
bool packets_next(packets_t *packets, ogg_packet *packet);

/* After the headers: sets `start`. `duration` is called for the first packets, in order. */
void packets_begin_sound(packets_t *packets, int64_t (*duration)(void *user, ogg_packet *packet),
                         void *user);

/* Goes to the end of a packet at or before `target`, and gives that packet, whose granulepos is the
 * position. At the start of the sound it has no bytes. */
bool packets_seek(packets_t *packets, int64_t target, ogg_packet *previous);

#endif
