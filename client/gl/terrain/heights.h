/* Where resident tiles keep their heights. Each has them in one place: in the daemon's heap under a
 * reference while the terrain's share of the budget lasts, and otherwise in a copy of our own.
 *
 * Room for copies is reserved at the start and used from its low end, so with the default allocator
 * only as many pages are touched as were ever needed at once. That is what is reported. */
#ifndef STREAMD_TERRAIN_HEIGHTS_H
#define STREAMD_TERRAIN_HEIGHTS_H

#include "client/gl/terrain/pool.h"

#define TILE_HEIGHTS ((size_t)TILE_SAMPLES * TILE_SAMPLES)

typedef struct heights {
    streamd_client *client;
    float heap_share;
    uint32_t heap_tiles;
    uint32_t heap_limit;
    float limit_after_refusal; /* grows back with time */
    streamd_handle pinned;

    uint16_t *copies;
    atomic_bool *copy_in_use;
    uint32_t copy_count;
    _Atomic uint32_t copies_in_use;
    _Atomic uint32_t copies_touched;
} heights_t;

/* `options` has its defaults filled in. Free it whether or not this succeeds. */
bool heights_init(heights_t *heights, streamd_client *client,
                  const streamd_terrain_options *options);
void heights_free(heights_t *heights);

/* Follows the daemon's budget, and moves tiles out of the heap while they exceed their share. */
void heights_update(heights_t *heights, pool_t *pool, float seconds);

/* The heap had no room for a tile, so others need more of it than the share leaves them. */
void heights_note_refusal(heights_t *heights);

/* How many tiles there is room for in all, and whether there is for one more. */
uint32_t heights_capacity(const heights_t *heights);
bool heights_has_room(const heights_t *heights);

/* Needs room. Takes over `handle`, a ready reference to `file`. */
void heights_keep(heights_t *heights, tile_t *tile, streamd_handle handle,
                  const terrain_tile_file_t *file);
void heights_drop(heights_t *heights, tile_t *tile);

/* Points at `count` heights from number `first`, either in the tile's copy or read into `buffer`.
 * NULL if they cannot be read. Several threads may call this and the next at once. */
const uint16_t *heights_read(const heights_t *heights, const tile_t *tile, size_t first,
                             size_t count, uint16_t *buffer);

/* The tile's copy, which is made if need be. NULL if there is no room for one. */
const uint16_t *heights_copy(heights_t *heights, tile_t *tile);

/* All of a tile's heights, until the next pin or unpin. `buffer` is used while the tile moves. */
const uint16_t *heights_pin(heights_t *heights, const tile_t *tile, uint16_t *buffer);
void heights_unpin(heights_t *heights);

#endif
