/* A sound being decoded, whatever its format, and what the formats' modules share. Each format's
 * struct begins with a sound_t. For one thread at a time. */
#ifndef STREAMD_ASSETS_SOUND_SOUND_H
#define STREAMD_ASSETS_SOUND_SOUND_H

#include "daemon/assets/reader.h"

#include <math.h>
#include <string.h>

#define SOUND_UNKNOWN_FRAMES UINT64_MAX
#define SOUND_SEEK_FAILED UINT64_MAX

/* The part of a file that holds a sound, which a library takes for the whole file. */
typedef struct span {
    reader_cursor_t *cursor;
    uint64_t start, end;
} span_t;

size_t span_read(const span_t *span, void *buffer, size_t bytes);
int64_t span_seek(const span_t *span, int64_t offset, int whence); /* as lseek */

static inline uint64_t span_tell(const span_t *span)
{
    return span->cursor->offset - span->start;
}

typedef struct sound sound_t;
struct sound {
    span_t span;
    uint32_t sample_rate, channels;
    uint64_t frames;
    uint64_t loop_start, loop_end; /* the end may lie past the last frame */
    size_t heap_bytes;             /* about what it takes while it decodes */
    uint64_t pcm_start;            /* unless zero, the file has 16-bit PCM from here on */
    bool rearranged;               /* channels were moved, or frames dropped at the start */

    /* Up to `frames` of interleaved PCM, with channels in WAV's order. Zero at the end. */
    size_t (*read)(sound_t *sound, int16_t *pcm, size_t frames);
    /* Before the first read. Goes to `frame` or shortly before, and returns where. What is read
     * from `frame` on matches a decode from the start. After a failure it can only be closed. */
    uint64_t (*seek)(sound_t *sound, uint64_t frame);
    void (*close)(sound_t *sound);
};

/* Lossy codecs overshoot full scale. */
static inline int16_t sound_pcm_of(float sample)
{
    float scaled = sample * 32768;
    if (scaled >= INT16_MAX)
        return INT16_MAX;
    if (scaled > INT16_MIN)
        return (int16_t)lrintf(scaled);
    return isnan(scaled) ? 0 : INT16_MIN;
}

/* Which channel of a Vorbis or Opus stream is WAV's `channel`. */
uint32_t sound_vorbis_channel(uint32_t channels, uint32_t channel);

/* The loop that Vorbis comments give. Zeroed is none. */
typedef struct loop_tags {
    uint64_t start, length, end;
    bool found;
} loop_tags_t;

/* Takes note of a comment, NAME=VALUE, if it is about the loop. Values count frames at `rate`. */
void loop_tags_add(loop_tags_t *tags, const char *comment, uint32_t rate);
void loop_tags_apply(const loop_tags_t *tags, sound_t *sound);

#endif
