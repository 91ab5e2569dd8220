/* libstreamd-terrain: ground of any size in fixed memory, from the tiles that `streamd-bake
 * terrain` writes. It streams, selects and answers height queries, and needs no GL. terrain_gl.h
 * draws its selection, and so can any other renderer.
 *
 *     streamd_terrain_create(client, &(streamd_terrain_options){.folder = "maps/alps"}, &terrain);
 *     ...once a frame:
 *         streamd_terrain_update(terrain, &view);
 *         streamd_flush(client);
 *         streamd_terrain_height(terrain, player.x, player.z, &player.y, NULL);
 *
 * Y is up. The heightmap's columns run along +x and its rows along +z. Matrices are column-major,
 * with GL's clip space. No call blocks, and only streamd_terrain_create allocates. Each call is
 * marked with one of:
 *
 *   [reader]  Any thread, several at once, but not during a [writer] call on the same terrain.
 *   [writer]  Any thread, one at a time for each terrain.
 *
 * Structs that begin with `size` follow the rule in streamd.h. */
#ifndef STREAMD_TERRAIN_H
#define STREAMD_TERRAIN_H

#include "streamd.h"

#ifdef __cplusplus
extern "C" {
#endif

#define STREAMD_TERRAIN_PATCH_CELLS 16   /* along a side of the shared grid */
#define STREAMD_TERRAIN_SQUARE_CELLS 4   /* along a side of a sixteenth of it */
#define STREAMD_TERRAIN_TILE_SAMPLES 131 /* along a side: 128 cells, and one more all round */
#define STREAMD_TERRAIN_FULL_MORPH 128

typedef struct streamd_terrain streamd_terrain;

typedef struct streamd_terrain_options {
    uint32_t size;
    uint32_t pool_tiles;      /* default 256; 32 to 16,384 */
    const char *folder;       /* what was baked, as a path under a root; default the root itself */
    float origin[3];          /* where the first sample stands, and what is added to heights */
    uint32_t max_frame_tiles; /* taken into the pool by one update; default 8 */
    uint32_t max_held_tiles;  /* loading or waiting in the daemon's heap; default 48 */
    float ahead_seconds;      /* of motion, to fetch tiles for; default 1, negative for none */
    float morph_seconds;      /* that a change of level takes; default 0.25 */
    bool keep_viewer;         /* do not pass the eye on to streamd_set_viewer */
    bool see_through;         /* the game cuts holes in the ground, so hidden ground must be kept */
    /* These need `size`. Tiles in use stay in the daemon's heap, and take up to `heap_share` of its
     * budget and of the client's handles: default 0.25, at most 1, negative for none. The rest are
     * copied into the game's memory, up to `max_copied_tiles`: default pool_tiles. */
    float heap_share;
    uint32_t max_copied_tiles;
} streamd_terrain_options;

typedef struct streamd_terrain_view {
    uint32_t size;
    float view_projection[16];
    float eye[3];
    uint32_t width; /* of the viewport, in pixels */
    uint32_t height;
    float seconds;           /* since the last update */
    float max_pixel_error;   /* default 2; negative for full detail everywhere */
    bool cut;                /* the last picture is gone, or nothing is shown: skip the morphing */
    streamd_context context; /* of the tiles' uses; default: every context that is active */
} streamd_terrain_view;

typedef struct streamd_terrain_info {
    uint32_t size;
    uint32_t levels;
    uint32_t samples[2]; /* along x and z */
    float cell_size[2];
    float origin[3];   /* of the first sample if it were zero */
    float height_step; /* y = origin[1] + height_step * sample */
    streamd_box bounds;
} streamd_terrain_info;

/* As of the last update. */
typedef struct streamd_terrain_counters {
    uint32_t size;
    uint32_t pool_tiles;
    uint32_t resident_tiles; /* in the pool */
    uint32_t wanted_tiles;   /* for the pixel error, whichever way the eye turns */
    uint32_t missing_tiles;  /* wanted and not resident, so that an ancestor stands in */
    uint32_t failed_tiles;   /* missing, and waiting to be tried again */
    uint32_t held_tiles;
    uint64_t loaded_tiles; /* so far */
    float pixel_error;     /* aimed for: above the view's while the pool is too small for it */
    uint32_t reserved;
    uint32_t heap_tiles;   /* resident, with their heights in the daemon's heap; needs `size` */
    uint32_t copied_tiles; /* resident, with their heights in the game's memory; needs `size` */
} streamd_terrain_counters;

/* ---- Streaming and queries ---- */

/* Loading starts with the first update. The client must outlive the terrain. Any thread. */
STREAMD_API streamd_status streamd_terrain_create(streamd_client *client,
                                                  const streamd_terrain_options *options,
                                                  streamd_terrain **terrain);

/* Destroy its renderers first. [writer] */
STREAMD_API void streamd_terrain_destroy(streamd_terrain *terrain);

/* Chooses levels, morphs toward them, and streams. OK: the view has the detail that it asks for.
 * PENDING or DISCONNECTED: not yet. An error other than ARGUMENT: all that is still missing has
 * failed to load, and is tried again every second. What is there can be drawn in every case.
 *
 * After a new bake, one update replaces the whole map, and with it what streamd_terrain_get_info
 * gives. [writer] */
STREAMD_API streamd_status streamd_terrain_update(streamd_terrain *terrain,
                                                  const streamd_terrain_view *view);

/* The client that it was created with. [reader] */
STREAMD_API streamd_client *streamd_terrain_client(const streamd_terrain *terrain);

/* The last failure, with the file and the cause; empty if there was none. It lasts until the next
 * [writer] call. [reader] */
STREAMD_API const char *streamd_terrain_problem(const streamd_terrain *terrain);

/* The height of the very triangles that are drawn since the last update, in view or not, and the
 * triangle's unit normal unless `normal` is NULL. PENDING until the coarsest tile is there, and
 * NOT_FOUND off the map. [reader] */
STREAMD_API streamd_status streamd_terrain_height(const streamd_terrain *terrain, float x, float z,
                                                  float *y, float normal[3]);

/* PENDING until the coarsest tile is there. [reader] */
STREAMD_API streamd_status streamd_terrain_get_info(const streamd_terrain *terrain,
                                                    streamd_terrain_info *info);

/* [reader] */
STREAMD_API streamd_status streamd_terrain_get_counters(const streamd_terrain *terrain,
                                                        streamd_terrain_counters *counters);

/* ---- Selection, for a renderer of your own; docs/terrain.md has the rules ---- */

/* One instance of the shared grid. Morphs run from 0 to FULL_MORPH, where the patch looks like its
 * parent. This struct is a vertex format, and never changes. */
typedef struct streamd_terrain_patch {
    uint16_t x; /* in patches of its level */
    uint16_t z;
    uint16_t slot; /* of its tile, in the pool */
    uint16_t parent_slot;
    uint8_t edge_morph[4];   /* -x, +x, -z, +z */
    uint8_t corner_morph[4]; /* for lighting: -x-z, +x-z, -x+z, +x+z */
    uint8_t morph;           /* of the inner vertices */
    uint8_t level;           /* a cell is 1 << level cells of the source */
    union {
        /* Bit 4 * row + column is set for a square that need not be drawn. It may be ignored. */
        uint16_t hidden_squares;
        uint8_t padding[2]; /* its name in version 1.0 */
    };
} streamd_terrain_patch;

typedef struct streamd_terrain_tile {
    uint32_t size;
    uint32_t level;
    uint32_t x; /* in tiles of its level */
    uint32_t z;
    uint64_t serial;         /* differs whenever the slot has been filled anew; never zero */
    const uint16_t *heights; /* TILE_SAMPLES rows of as many; lasts until the next update */
} streamd_terrain_tile;

/* The patches inside a frustum, or all of them if the matrix is NULL, nearest to the eye first.
 * With the matrix of the last update, those behind nearer ground are left out too. They last until
 * the next [writer] call. PENDING, with none, until the coarsest tile is there. [writer] */
STREAMD_API streamd_status streamd_terrain_select(streamd_terrain *terrain,
                                                  const float view_projection[16],
                                                  const streamd_terrain_patch **patches,
                                                  size_t *count);

/* For an upload straight from the heap. NOT_FOUND for an empty slot. If the slot's serial is
 * `known_serial`, `heights` is NULL. Otherwise they last until the next [writer] call, and are
 * pinned until the next update or selection at the latest. [writer] */
STREAMD_API streamd_status streamd_terrain_pin_tile(streamd_terrain *terrain, uint32_t slot,
                                                    uint64_t known_serial,
                                                    streamd_terrain_tile *tile);

/* As that, but it moves the tile out of the heap into the game's memory. ERROR_NO_ROOM past
 * max_copied_tiles. [reader] */
STREAMD_API streamd_status streamd_terrain_get_tile(const streamd_terrain *terrain, uint32_t slot,
                                                    streamd_terrain_tile *tile);

#ifdef __cplusplus
}
#endif

#endif
