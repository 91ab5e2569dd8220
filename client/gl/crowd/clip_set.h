/* The clips of one bake of a character, streamed from the daemon into a pose pool.
 *
 * Invariants: a clip with users is never evicted, and is RESIDENT only once all its frames are
 * checked and readable. A private pool copies them, and holds the heap's bytes only until then. A
 * shared pool reads them in the heap, and holds them there while the clip has users.
 *
 * A set is staged until it joins its pool: it loads clips into the heap, but takes no pages. */
#ifndef STREAMD_CROWD_CLIP_SET_H
#define STREAMD_CROWD_CLIP_SET_H

#include "client/gl/crowd/character.h"
#include "client/gl/crowd/clip_file.h"
#include "client/gl/crowd/pool.h"

typedef enum clip_stage {
    CLIP_ABSENT,
    CLIP_LOADING, /* waits for the daemon, or for room */
    CLIP_CHECKING,
    CLIP_PARKED, /* still has its pages in a shared pool, but is not held in the heap */
    CLIP_RESIDENT
} clip_stage_t;

typedef struct pool_clip {
    uint32_t *places; /* of each frame, and of the last one twice */
    uint32_t frames;
    float duration;
    float frame_rate;
    uint32_t gentle_spans;
    uint32_t span_scale;
    float radius;  /* with attachments */
    float unfolds; /* the most that blending its rotations with another clip's can add to that */
    clip_file_t file;

    int index;
    clip_stage_t stage;
    uint32_t users;    /* tracks that play it, and requests that wait for it */
    uint32_t checked;  /* frames */
    uint32_t uploaded; /* likewise */
    uint64_t released_at;
    bool prefetched;
    streamd_asset asset; /* zero for a clip that this bake no longer has */
    streamd_handle handle;
    uint64_t content;

    /* Plays since the last update, to be reported as one use. */
    bool played;
    streamd_latency latency;
    streamd_context context;
    streamd_box box;

    streamd_status error;
    const char *problem;
    int64_t retry_at_us;
} pool_clip_t;

typedef struct clip_set {
    streamd_crowd_pool *pool;
    struct clip_set *next; /* in the pool */
    bool joined;
    account_t *account;
    const streamd_character *character;
    pool_clip_t *clips;
    uint32_t count;
    uint32_t frame_texels;
    uint32_t frames_per_page;
    uint32_t frames_per_update;
    uint64_t checked_bytes;

    uint32_t next_tail; /* the place after the last tail, in a page that has... */
    uint32_t tail_room; /* ...room for this many more frames */

    uint32_t skeleton; /* its place */
    bool skeleton_uploaded;
    uint32_t next_upload; /* no clip before this one has any */
    streamd_handle pinned;
    uint16_t *spare; /* a page, for an upload that cannot come from a pin */
} clip_set_t;

/* The set is staged. Destroy it even if this fails. */
streamd_status clip_set_create(streamd_crowd_pool *pool, account_t *account,
                               const streamd_character *character, uint32_t upload_bytes,
                               clip_set_t **set);
void clip_set_destroy(clip_set_t *set);

/* Takes pages for the skeleton and for the clips with users, which must be RESIDENT. `replaced`,
 * which may be NULL, gives up its own. Changes nothing and returns false if they do not fit. */
bool clip_set_join(clip_set_t *set, clip_set_t *replaced);

/* Adds a user, and notes the use for the daemon. */
void clip_set_want(clip_set_t *set, pool_clip_t *clip, const streamd_clip_play *play,
                   const streamd_box *box);

/* Drops a user. `clip` may be NULL. */
void clip_set_release(clip_set_t *set, pool_clip_t *clip);

void clip_set_update(clip_set_t *set);

/* One bone in one frame of a RESIDENT clip. */
streamd_status clip_set_read_bone(const clip_set_t *set, const pool_clip_t *clip, uint32_t frame,
                                  uint32_t bone, uint16_t halves[CLIP_HALVES_PER_BONE]);

static inline void clip_set_unpin(clip_set_t *set)
{
    if (set->pinned.id)
        streamd_unpin(set->pool->client, set->pinned);
    set->pinned.id = 0;
}

#endif
