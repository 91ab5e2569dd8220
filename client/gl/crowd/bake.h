/* What a crowd has that depends on which bake of its character it plays. */
#ifndef STREAMD_CROWD_BAKE_H
#define STREAMD_CROWD_BAKE_H

#include "client/gl/crowd/clip_set.h"

#define PART_WORDS (CHARACTER_MAX_PARTS / 64)

typedef struct part_set {
    uint64_t words[PART_WORDS];
} part_set_t;

typedef struct crowd_bake {
    const streamd_character *character;
    streamd_character *owned; /* the same, if the crowd loaded it */
    clip_set_t *clips;
    float lod_distances[STREAMD_CROWD_LODS - 1];
    part_set_t parts; /* shown by default */
    streamd_asset *sounds;
    streamd_crowd_draw *draws;
} crowd_bake_t;

/* Its clips are staged. Close it even if this fails. */
streamd_status crowd_bake_open(crowd_bake_t *bake, const streamd_character *character,
                               streamd_crowd_pool *pool, account_t *account,
                               const streamd_crowd_options *options);

/* Leaves it zeroed, and takes one that is. */
void crowd_bake_close(crowd_bake_t *bake, account_t *account);

static inline bool part_set_has(const part_set_t *set, uint32_t part)
{
    return set->words[part / 64] >> part % 64 & 1;
}

static inline void part_set_put(part_set_t *set, uint32_t part, bool present)
{
    uint64_t bit = (uint64_t)1 << part % 64;
    set->words[part / 64] = (set->words[part / 64] & ~bit) | (present ? bit : 0);
}

#endif
