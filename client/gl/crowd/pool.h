/* The pose pool: streams clips from the daemon into a texture of fixed size, kept in ordinary
 * memory, and tells a renderer which texels have changed.
 *
 * All frames of a character are the same size, so the texture is a grid of equal slots. A clip
 * takes any free ones, and the pool cannot fragment. Invariants: a clip with users is never
 * evicted, a clip is RESIDENT only once all its frames are in, and the daemon's copy is held only
 * until then. */
#ifndef STREAMD_CROWD_POOL_H
#define STREAMD_CROWD_POOL_H

#include "client/gl/crowd/character.h"
#include "client/gl/crowd/clip_file.h"

typedef enum clip_stage {
    CLIP_ABSENT,
    CLIP_LOADING, /* waits for the daemon, or for room */
    CLIP_COPYING,
    CLIP_RESIDENT
} clip_stage_t;

typedef struct pool_clip {
    uint32_t *places; /* each frame's first texel, x | y << 16, and the last one twice */
    uint32_t frames;
    float duration;
    float frame_rate;
    float radius; /* with attachments */
    clip_file_t file;

    int index;
    clip_stage_t stage;
    uint32_t users; /* tracks that play it, and requests that wait for it */
    uint32_t copied;
    uint64_t released_at;
    bool prefetched;
    streamd_asset asset;
    streamd_handle handle;

    /* Plays since the last update, to be reported as one use. */
    bool played;
    streamd_latency latency;
    streamd_context context;
    streamd_box box;

    streamd_status error;
    const char *problem;
    int64_t retry_at_us;
} pool_clip_t;

typedef struct pool {
    streamd_client *client;
    const character_file_t *character;
    pool_clip_t *clips;
    uint32_t clip_count;

    uint16_t *halves;
    uint32_t width; /* in texels */
    uint32_t height;
    uint32_t frame_texels;
    uint32_t slots;
    uint32_t *free_places;
    uint32_t free_count;
    uint32_t frames_per_update;

    bool *changed; /* for each slot */
    uint32_t first_changed;

    uint64_t releases;
    uint32_t peak_slots;
    uint64_t copied_frames;
} pool_t;

/* Free the pool even if this fails. */
streamd_status pool_init(pool_t *pool, streamd_client *client, const streamd_character *character,
                         uint32_t pool_bytes, uint32_t upload_bytes);
void pool_free(pool_t *pool);

/* Adds a user, and notes the use for the daemon. */
void pool_want(pool_t *pool, pool_clip_t *clip, const streamd_clip_play *play,
               const streamd_box *box);

/* Drops a user. `clip` may be NULL. */
void pool_release(pool_t *pool, pool_clip_t *clip);

void pool_update(pool_t *pool);
bool pool_next_upload(pool_t *pool, streamd_crowd_texels *texels);
void pool_count(const pool_t *pool, streamd_crowd_counters *counters);

static inline uint16_t *pool_frame(const pool_t *pool, uint32_t place)
{
    return pool->halves + ((size_t)(place >> 16) * pool->width + (place & 0xffff)) * 4;
}

#endif
