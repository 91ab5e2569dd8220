/* The structure of an Ogg file. It is a chain of links, as `cat a.ogg b.ogg` makes, and a link has
 * one or more streams, such as a sound and its cover, each with a serial number. */
#ifndef STREAMD_ASSETS_SOUND_OGG_LINKS_H
#define STREAMD_ASSETS_SOUND_OGG_LINKS_H

#include "daemon/assets/sound/sound.h"

#define OGG_MAX_LINKS 1024

typedef enum ogg_codec {
    OGG_NO_SOUND,
    OGG_VORBIS,
    OGG_OPUS,
    OGG_FLAC
} ogg_codec_t;

/* A link, and its first stream of sound. */
typedef struct ogg_link {
    uint64_t start, end;
    ogg_codec_t codec;
    int serial;
    bool behind_picture;  /* a stream that may be a video comes first */
    int64_t last_granule; /* that stream's position at its last page, or zero */
    uint64_t frames;      /* for the caller to fill in */
} ogg_link_t;

/* The caller frees the links. It stops at OGG_MAX_LINKS + 1. A long file with one link is read only
 * at its start, middle and end; a chain is read through. */
ogg_link_t *ogg_find_links(const span_t *span, size_t *count);

#endif
