/* A crowd's state. What every frame touches is in member_t, and the rest in a parallel array, so
 * that a frame reads as little memory as it can. Every clip in a track or a request counts as one
 * user in the pool, and a track's clip is always resident. */
#ifndef STREAMD_CROWD_CROWD_H
#define STREAMD_CROWD_CROWD_H

#include "client/gl/crowd/pool.h"

/* Covers vertices that move when a pass uses fewer bones than were baked. */
#define RADIUS_MARGIN 1.05F
#define CACHE_LINE_BYTES 64
#define LOOK_AHEAD 24 /* members */
#define PART_WORDS (CHARACTER_MAX_PARTS / 64)

typedef struct part_set {
    uint64_t words[PART_WORDS];
} part_set_t;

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
    double x;
    double z;
    double heading;
    float sine;
    float cosine;
    float y;
    float scale;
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
    const streamd_character *character;
    pool_t pool;
    float lod_distances[STREAMD_CROWD_LODS - 1];
    part_set_t parts; /* shown by default */
    streamd_asset *sounds;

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
    streamd_crowd_draw *draws;
};

/* The rest of a game's frame empties the caches, and the processor's own prefetching stops at the
 * end of each page. GCC drops calls to this that it has not yet inlined, as having no effect. */
__attribute__((always_inline)) static inline void prefetch(const void *start, size_t bytes)
{
#pragma GCC unroll 4
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + offset);
}

static inline bool part_set_has(const part_set_t *set, uint32_t part)
{
    return set->words[part / 64] >> part % 64 & 1;
}

static inline void part_set_put(part_set_t *set, uint32_t part, bool present)
{
    uint64_t bit = (uint64_t)1 << part % 64;
    set->words[part / 64] = (set->words[part / 64] & ~bit) | (present ? bit : 0);
}

static inline void footing_turn_to(footing_t *footing, double heading)
{
    footing->heading = fabs(heading) > 2 * M_PI ? remainder(heading, 2 * M_PI) : heading;
    footing->sine = sinf((float)footing->heading);
    footing->cosine = cosf((float)footing->heading);
}

/* Where the point that the character's poses are measured from lies in the world. */
static inline void footing_center(const footing_t *footing, const float center[3], float world[3])
{
    float right = center[0] * footing->scale;
    float ahead = center[2] * footing->scale;
    world[0] = (float)footing->x + footing->cosine * right + footing->sine * ahead;
    world[1] = footing->y + center[1] * footing->scale;
    world[2] = (float)footing->z - footing->sine * right + footing->cosine * ahead;
}

static inline float member_radius(const member_t *member)
{
    float radius = member->base.clip ? member->base.clip->radius : -INFINITY;
    if (member->fade > 0 && member->fading.clip->radius > radius)
        radius = member->fading.clip->radius;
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
    footing_center(&member->footing, crowd->character->file.header.center, at);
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

static inline member_extras_t *member_extras(const streamd_crowd *crowd, const member_t *member)
{
    return &crowd->extras[member - crowd->members];
}

static inline void track_clear(streamd_crowd *crowd, track_t *track)
{
    pool_release(&crowd->pool, track->clip);
    track->clip = NULL;
}

static inline bool track_has_finished(const track_t *track)
{
    return track->mode == STREAMD_CLIP_ONCE &&
           track->time == (track->speed < 0 ? 0 : track->clip->duration);
}

/* In playback.c. */
void member_fade_layer_out(streamd_crowd *crowd, member_t *member, float seconds);

#endif
