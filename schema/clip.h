/* The baked clip file, version 1. Little-endian, with no padding:
 *
 *     clip_header_t
 *     clip_root_t   [frames]
 *     clip_event_t  [events]               in order of time
 *     half float    [frames][bones][3][4]  the rows of each skin matrix, one RGBA texel a row
 *
 * Frames are evenly spaced. The first is at time 0 and the last at `duration`, so a loop needs no
 * frame but its own. */
#ifndef STREAMD_SCHEMA_CLIP_H
#define STREAMD_SCHEMA_CLIP_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CLIP_MAGIC "strmdCLP"
#define CLIP_VERSION 1

#define CLIP_MAX_FRAMES 65536
#define CLIP_MAX_EVENTS 65536
#define CLIP_MIN_DURATION 0.001F /* of a clip with several frames; a single frame lasts 0 */
#define CLIP_TEXELS_PER_BONE 3
#define CLIP_HALVES_PER_BONE 12
#define CLIP_BYTES_PER_BONE 24

typedef struct clip_header {
    char magic[8];
    uint32_t version;
    uint32_t bones;
    uint64_t stamp; /* a hash of the rest of the file */
    uint32_t frames;
    uint32_t events;
    float duration; /* seconds */
    float min[3];   /* of all frames, without root motion, from the character's center */
    float max[3];
    uint32_t reserved;
} clip_header_t;

/* What was taken out of a frame: turn about +Y by `yaw` radians, then move. Zero in frame 0. */
typedef struct clip_root {
    float x;
    float z;
    float yaw;
} clip_root_t;

typedef struct clip_event {
    float time;
    uint32_t event; /* a row of the character's CHARACTER_EVENTS */
} clip_event_t;

_Static_assert(sizeof(clip_header_t) == 64, "the layout of version 1 is fixed");

static inline uint64_t clip_frame_offset(const clip_header_t *header, uint32_t frame)
{
    return sizeof *header + (uint64_t)header->frames * sizeof(clip_root_t) +
           (uint64_t)header->events * sizeof(clip_event_t) +
           (uint64_t)frame * header->bones * CLIP_BYTES_PER_BONE;
}

static inline bool half_is_finite(uint16_t half)
{
    return (half & 0x7c00) != 0x7c00;
}

/* For finite halves. Unlike a scaled denormal, this also works when the game flushes to zero. */
static inline float half_to_float(uint16_t half)
{
    uint32_t bits = ((half & 0x7fffU) << 13) + (112U << 23);
    float size;
    memcpy(&size, &bits, sizeof size);
    if (!(half & 0x7c00))
        size = (float)(half & 0x3ff) * 0x1p-24F;
    return half & 0x8000 ? -size : size;
}

/* The nearest half; infinity for what is too large or not a number. */
static inline uint16_t half_from_float(float value)
{
    float size = fabsf(value);
    long bits = 0x7c00;
    if (size < 65520) {
        int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
        bits = (exponent + 14) * 1024L + lrintf(ldexpf(size, 10 - exponent));
    }
    return (uint16_t)(bits | (value < 0 ? 0x8000 : 0));
}

#endif
