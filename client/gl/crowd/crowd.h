/* A crowd's state. What every frame touches is in member_t, and the rest in a parallel array, so
 * that a frame reads as little memory as it can. Every clip in a track or a request counts as one
 * user in the pool, and a track's clip is always resident. */
#ifndef STREAMD_CROWD_CROWD_H
#define STREAMD_CROWD_CROWD_H

#include "client/gl/crowd/affine.h"
#include "client/gl/crowd/reload.h"

/* Covers vertices that move when a pass uses fewer bones than were baked. */
#define RADIUS_MARGIN 1.05F
#define CACHE_LINE_BYTES 64
#define LOOK_AHEAD 24 /* members */

typedef struct track {
    pool_clip_t *clip; /* NULL for none */
    double time;
    float speed;
    uint8_t mode;
    bool returning : 1; /* on the way back of a ping-pong */
    bool fresh : 1;     /* an event exactly at `time` has yet to fire */
    bool in_place : 1;
    bool stepped : 1;
} track_t;

/* Kept in double, since a step of a millimetre is lost in a float far from the origin. */
typedef struct footing {
    double at[3];
    double heading;
    float sine;
    float cosine;
    float scale;
    bool rotated; /* by the rotation in its extras */
} footing_t;

typedef struct member {
    footing_t footing;
    track_t base;
    float fade; /* the weight of `fading` */
    float layer_weight;
    uint32_t generation; /* odd while it exists */
    uint8_t tint[4];
    bool waiting; /* has a request */
    bool dressed; /* its parts may differ from the crowd's */
    uint32_t layer_bones;
    track_t fading;
    track_t layer;
    float fade_rate;  /* per second */
    float layer_rate; /* likewise; negative while the layer fades out */
    float layer_goal;
    float layer_fade;
} member_t;

typedef struct request {
    track_t track;
    float fade;
} request_t;

typedef struct member_extras {
    request_t base;
    request_t layer;
    uint32_t layer_bones;
    float layer_weight;
    part_set_t parts;
    float rotation[4]; /* after the heading */
    uint32_t next_free;
} member_extras_t;

typedef float float4_t __attribute__((vector_size(16)));

/* The bounding spheres of four members, which are culled together. */
typedef struct spheres {
    float4_t x;
    float4_t y;
    float4_t z;
    float4_t radius; /* minus infinity for one that is not drawn */
    float4_t scale;
} spheres_t;

typedef struct fired_event {
    streamd_member member;
    int clip;
    uint32_t event;
    float position[3];
} fired_event_t;

struct streamd_crowd {
    crowd_bake_t bake;
    reload_t reload;
    streamd_crowd_pool *pool;
    streamd_crowd_options options;

    account_t account;
    streamd_character *given; /* the game's, of which only `reported` is ever written */
    bool reports_given;
    int64_t reported_bytes;
    int64_t gpu_bytes;

    member_t *members;
    member_extras_t *extras;
    spheres_t *spheres;
    uint32_t max_members;
    uint32_t slots_used;
    uint32_t free_slot; /* plus one */
    uint32_t member_count;
    uint32_t waiting_count;

    fired_event_t *events;
    size_t event_capacity;
    size_t event_count;
    size_t events_taken;
    uint64_t dropped_events;

    uint32_t *seen[STREAMD_CROWD_LODS]; /* the slots of the last batch */
    streamd_crowd_instance *instances;
    size_t instance_capacity;
};

/* The rest of a game's frame empties the caches, and the processor's own prefetching stops at the
 * end of each page. GCC drops calls to this that it has not yet inlined, as having no effect. */
__attribute__((always_inline)) static inline void prefetch(const void *start, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + offset);
}

static inline void footing_turn_to(footing_t *footing, double heading)
{
    footing->heading = fabs(heading) > 2 * M_PI ? remainder(heading, 2 * M_PI) : heading;
    footing->sine = sinf((float)footing->heading);
    footing->cosine = cosf((float)footing->heading);
}

static inline member_extras_t *member_extras(const streamd_crowd *crowd, const member_t *member)
{
    return &crowd->extras[member - crowd->members];
}

/* Moves a point by a step that has been turned by the heading, but not yet by the rotation. */
static inline void member_step(const streamd_crowd *crowd, const member_t *member, double x,
                               double y, double z, double at[3])
{
    if (!member->footing.rotated) {
        at[0] += x;
        at[1] += y;
        at[2] += z;
        return;
    }
    affine_t turn = affine_from_quaternion(member_extras(crowd, member)->rotation);
    for (int axis = 0; axis < 3; axis++)
        at[axis] += turn.m[axis][0] * x + turn.m[axis][1] * y + turn.m[axis][2] * z;
}

/* Where the point that the character's poses are measured from lies in the world. */
static inline void member_center(const streamd_crowd *crowd, const member_t *member, float world[3])
{
    const footing_t *footing = &member->footing;
    const float *center = crowd->bake.character->file.header.center;
    float right = center[0] * footing->scale;
    float ahead = center[2] * footing->scale;
    double at[3] = {footing->at[0], footing->at[1], footing->at[2]};
    member_step(crowd, member, footing->cosine * right + footing->sine * ahead,
                center[1] * footing->scale, footing->cosine * ahead - footing->sine * right, at);
    for (int axis = 0; axis < 3; axis++)
        world[axis] = (float)at[axis];
}

static inline float member_radius(const member_t *member)
{
    float radius = member->base.clip ? member->base.clip->radius : -INFINITY;
    if (member->fade > 0 && member->base.clip) {
        const pool_clip_t *a = member->base.clip, *b = member->fading.clip;
        radius = (a->radius > b->radius ? a->radius : b->radius) +
                 (a->unfolds > b->unfolds ? a->unfolds : b->unfolds);
    }
    /* A layer hangs from a joint inside that sphere, and reaches no further than its own width. */
    if (member->layer_weight > 0)
        radius += 2 * member->layer.clip->radius;
    return radius * RADIUS_MARGIN;
}

/* After anything that moves a member, enlarges it, or shows or hides it. */
static inline void member_set_sphere(streamd_crowd *crowd, uint32_t slot)
{
    const member_t *member = &crowd->members[slot];
    spheres_t *spheres = &crowd->spheres[slot / 4];
    float scale = member->footing.scale;
    float radius = member_radius(member) * scale;
    float at[3];
    member_center(crowd, member, at);
    spheres->x[slot % 4] = at[0];
    spheres->y[slot % 4] = at[1];
    spheres->z[slot % 4] = at[2];
    spheres->radius[slot % 4] = radius;
    spheres->scale[slot % 4] = scale;
}

static inline streamd_member member_handle(const streamd_crowd *crowd, const member_t *member)
{
    return (streamd_member){(uint64_t)member->generation << 32 |
                            (uint32_t)(member - crowd->members)};
}

/* NULL for a stale handle. */
static inline member_t *member_find(const streamd_crowd *crowd, streamd_member handle)
{
    uint32_t slot = (uint32_t)handle.id;
    uint32_t generation = (uint32_t)(handle.id >> 32);
    bool exists =
        slot < crowd->slots_used && generation & 1 && crowd->members[slot].generation == generation;
    return exists ? &crowd->members[slot] : NULL;
}

static inline void track_clear(streamd_crowd *crowd, track_t *track)
{
    clip_set_release(crowd->bake.clips, track->clip);
    track->clip = NULL;
}

static inline bool track_has_finished(const track_t *track)
{
    return track->mode == STREAMD_CLIP_ONCE &&
           track->time == (track->speed < 0 ? 0 : track->clip->duration);
}

/* Tells the daemon, after anything that may have allocated. */
void crowd_report_memory(streamd_crowd *crowd);

/* Empties `next`. In handover.c. */
void crowd_take_bake(streamd_crowd *crowd, crowd_bake_t *next);

/* In playback.c. */
void member_fade_layer_out(streamd_crowd *crowd, member_t *member, float seconds);

#endif
