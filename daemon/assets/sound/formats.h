/* How each format is opened. NULL means that the span does not hold that format, or is damaged, or
 * that memory ran out. */
#ifndef STREAMD_ASSETS_SOUND_FORMATS_H
#define STREAMD_ASSETS_SOUND_FORMATS_H

#include "daemon/assets/sound/sound.h"

typedef struct sound_request {
    bool strict;          /* formats without a real signature, and videos, do not count */
    bool length_is_known; /* so a file need not be read through to measure it */
    const char *problem;  /* may be set on failure, to follow the file's name in a message */
} sound_request_t;

/* Vorbis, Opus and FLAC in Ogg, with all links of a chain. */
sound_t *ogg_open(span_t span, sound_request_t *request);

/* The first frame may come after other bytes. */
sound_t *mp3_open(span_t span, sound_request_t *request);

sound_t *flac_open(span_t span);

sound_t *wav_open(span_t span);

/* Other WAVs, AIFF and whatever else libsndfile reads. */
sound_t *sndfile_open(span_t span, sound_request_t *request);

/* One link of an Ogg chain. */
sound_t *vorbis_open(span_t span, int serial, int64_t last_granule);
sound_t *opus_open(span_t span, int serial, int64_t last_granule);
sound_t *flac_open_ogg(span_t span, int serial, int64_t last_granule);

#endif
