/* The public calls of libstreamd-terrain. An update plans, fetches and morphs. */
#include "client/gl/terrain/fetch.h"
#include "client/gl/terrain/ground.h"
#include "client/gl/terrain/morph.h"
#include "client/gl/terrain/plan.h"
#include "schema/sized.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MIN_POOL_TILES 32
#define MAX_POOL_TILES 16384
#define MAX_AHEAD_SECONDS 3600

/* About how long the velocity takes to follow the eye. */
#define VELOCITY_SECONDS 0.2F

/* While the pool is short the allowed error grows by this factor an update, and it shrinks again
 * once a part of the pool is spare. The gap between the two shares keeps it from hunting. */
#define COARSENING_STEP 1.02F
#define MAX_COARSENING 1e4F
#define POOL_SHORT_SHARE 0.97F
#define POOL_SPARE_SHARE 0.85F

struct streamd_terrain {
    streamd_terrain_options options; /* `folder` is not kept */
    pool_t pool;
    fetcher_t fetcher;
    streamd_terrain_patch *patches;
    streamd_terrain_counters counters;
    float view_projection[16];
    float eye[3];
    float velocity[3];
    float coarsening;
};

static bool all_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static streamd_status settle_options(streamd_terrain_options *options)
{
    options->folder = options->folder ? options->folder : "";
    options->pool_tiles = options->pool_tiles ? options->pool_tiles : 256;
    options->max_frame_tiles = options->max_frame_tiles ? options->max_frame_tiles : 8;
    options->max_held_tiles = options->max_held_tiles ? options->max_held_tiles : 48;
    options->ahead_seconds = options->ahead_seconds != 0 ? options->ahead_seconds : 1;
    options->morph_seconds = options->morph_seconds != 0 ? options->morph_seconds : 0.25F;
    if (*options->folder &&
        (!name_is_valid_asset(options->folder) || strlen(options->folder) > FOLDER_MAX_BYTES))
        return STREAMD_ERROR_BAD_NAME;
    bool good = options->pool_tiles >= MIN_POOL_TILES && options->pool_tiles <= MAX_POOL_TILES &&
                all_finite(options->origin, 3) && options->ahead_seconds <= MAX_AHEAD_SECONDS &&
                options->morph_seconds > 0;
    return good ? STREAMD_OK : STREAMD_ERROR_ARGUMENT;
}

streamd_status streamd_terrain_create(streamd_client *client,
                                      const streamd_terrain_options *options,
                                      streamd_terrain **terrain)
{
    if (!client || !terrain)
        return STREAMD_ERROR_ARGUMENT;
    *terrain = NULL;
    streamd_terrain_options settled;
    sized_take(&settled, sizeof settled, options,
               SIZE_THROUGH(streamd_terrain_options, see_through));
    streamd_status status = settle_options(&settled);
    if (status != STREAMD_OK)
        return status;

    streamd_terrain *made = calloc(1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_SYSTEM;
    made->options = settled;
    made->options.folder = NULL;
    made->coarsening = 1;
    made->counters.pool_tiles = settled.pool_tiles;
    made->patches = calloc((size_t)settled.pool_tiles * PATCHES_IN_TILE, sizeof *made->patches);
    if (!made->patches || !pool_init(&made->pool, settled.pool_tiles, settled.origin) ||
        !fetcher_init(&made->fetcher, client, &settled)) {
        streamd_terrain_destroy(made);
        return STREAMD_ERROR_SYSTEM;
    }
    *terrain = made;
    return STREAMD_OK;
}

void streamd_terrain_destroy(streamd_terrain *terrain)
{
    if (!terrain)
        return;
    fetcher_free(&terrain->fetcher, &terrain->pool);
    pool_free(&terrain->pool);
    free(terrain->patches);
    free(terrain);
}

static void follow_eye(streamd_terrain *terrain, const streamd_terrain_view *view)
{
    for (int axis = 0; axis < 3; axis++) {
        float *velocity = &terrain->velocity[axis];
        float surprise = view->eye[axis] - terrain->eye[axis] - *velocity * view->seconds;
        *velocity += surprise / (view->seconds + VELOCITY_SECONDS);
        if (view->cut || !terrain->pool.updates || !isfinite(*velocity))
            *velocity = 0;
        terrain->eye[axis] = view->eye[axis];
    }
    memcpy(terrain->view_projection, view->view_projection, sizeof terrain->view_projection);
    if (!terrain->options.keep_viewer)
        streamd_set_viewer(terrain->fetcher.client, view->eye[0], view->eye[1], view->eye[2]);
}

static void count_link(streamd_terrain_counters *counters, const link_t *link)
{
    counters->wanted_tiles += link->wish == WISH_NOW;
    counters->missing_tiles += link->wish == WISH_NOW && !link->tile;
    counters->failed_tiles += link->wish == WISH_NOW && link->failure && !link->handle.id;
    counters->held_tiles += link->handle.id != 0;
}

static void take_counters(streamd_terrain *terrain, float pixel_error)
{
    const pool_t *pool = &terrain->pool;
    terrain->counters = (streamd_terrain_counters){.pool_tiles = pool->capacity,
                                                   .resident_tiles = pool->count,
                                                   .loaded_tiles = pool->insertions,
                                                   .pixel_error = pixel_error};
    count_link(&terrain->counters, &pool->root);
    for (uint32_t slot = 0; slot < pool->count; slot++)
        for (unsigned quadrant = 0; quadrant < 4; quadrant++)
            count_link(&terrain->counters, &pool->slots[slot].children[quadrant]);
}

static void fit_to_pool(streamd_terrain *terrain)
{
    float share = (float)terrain->counters.wanted_tiles / (float)terrain->pool.capacity;
    float before = terrain->coarsening;
    if (share > POOL_SHORT_SHARE)
        terrain->coarsening = fminf(before * COARSENING_STEP, MAX_COARSENING);
    else if (share < POOL_SPARE_SHARE)
        terrain->coarsening = fmaxf(before / COARSENING_STEP, 1);
}

static bool view_is_valid(const streamd_terrain_view *view)
{
    return view && view->width && view->height && all_finite(view->view_projection, 16) &&
           all_finite(view->eye, 3) && isfinite(view->max_pixel_error) && isfinite(view->seconds) &&
           view->seconds >= 0;
}

streamd_status streamd_terrain_update(streamd_terrain *terrain, const streamd_terrain_view *view)
{
    view = SIZED_TAKE(streamd_terrain_view, view, context);
    if (!terrain || !view_is_valid(view))
        return STREAMD_ERROR_ARGUMENT;
    const streamd_terrain_options *options = &terrain->options;
    follow_eye(terrain, view);
    float ahead[3];
    for (int axis = 0; axis < 3; axis++)
        ahead[axis] = terrain->velocity[axis] * options->ahead_seconds;
    float pixel_error =
        (view->max_pixel_error != 0 ? view->max_pixel_error : 2) * terrain->coarsening;

    plan_detail(&terrain->pool, view, pixel_error, options->ahead_seconds > 0 ? ahead : NULL);
    streamd_status status = fetcher_run(&terrain->fetcher, &terrain->pool, view);
    bool moving =
        morph_advance(&terrain->pool, view->cut ? 1 : view->seconds / options->morph_seconds);
    take_counters(terrain, pixel_error);
    fit_to_pool(terrain);
    return moving && status != STREAMD_DISCONNECTED ? STREAMD_PENDING : status;
}

const char *streamd_terrain_problem(const streamd_terrain *terrain)
{
    return terrain ? terrain->fetcher.problem : "";
}

streamd_status streamd_terrain_height(const streamd_terrain *terrain, float x, float z, float *y,
                                      float normal[3])
{
    if (!terrain || !y)
        return STREAMD_ERROR_ARGUMENT;
    if (!terrain->pool.root.tile)
        return STREAMD_PENDING;
    return ground_height(&terrain->pool, x, z, y, normal) ? STREAMD_OK : STREAMD_ERROR_NOT_FOUND;
}

streamd_status streamd_terrain_get_info(const streamd_terrain *terrain, streamd_terrain_info *info)
{
    if (!terrain || !info)
        return STREAMD_ERROR_ARGUMENT;
    const pool_t *pool = &terrain->pool;
    if (!pool->root.tile)
        return STREAMD_PENDING;
    streamd_terrain_info result = {.levels = pool->levels,
                                   .samples = {pool->map.samples[0], pool->map.samples[1]},
                                   .cell_size = {pool->map.cell_size[0], pool->map.cell_size[1]},
                                   .origin = {pool->origin[0], pool->origin[1], pool->origin[2]},
                                   .height_step = pool->map.height_step,
                                   .bounds = pool_patch_box(pool, pool->root.tile, pool_top(pool))};
    SIZED_GIVE(info, result, bounds);
    return STREAMD_OK;
}

streamd_status streamd_terrain_get_counters(const streamd_terrain *terrain,
                                            streamd_terrain_counters *counters)
{
    if (!terrain || !counters)
        return STREAMD_ERROR_ARGUMENT;
    SIZED_GIVE(counters, terrain->counters, pixel_error);
    return STREAMD_OK;
}

/* Whether this is the last update's own view, and its lines of sight meet in the eye. */
static bool is_from_the_eye(const streamd_terrain *terrain, const float *matrix)
{
    for (int i = 0; i < 16; i++)
        if (!matrix || matrix[i] != terrain->view_projection[i])
            return false;
    return matrix[3] != 0 || matrix[7] != 0 || matrix[11] != 0;
}

streamd_status streamd_terrain_select(streamd_terrain *terrain, const float view_projection[16],
                                      const streamd_terrain_patch **patches, size_t *count)
{
    if (!terrain || !patches || !count)
        return STREAMD_ERROR_ARGUMENT;
    *patches = terrain->patches;
    *count = 0;
    if (!terrain->pool.root.tile)
        return STREAMD_PENDING;
    bool drop_hidden = !terrain->options.see_through && is_from_the_eye(terrain, view_projection);
    *count =
        ground_select(&terrain->pool, view_projection, terrain->eye, drop_hidden, terrain->patches);
    return STREAMD_OK;
}

streamd_status streamd_terrain_get_tile(const streamd_terrain *terrain, uint32_t slot,
                                        streamd_terrain_tile *tile)
{
    if (!terrain || !tile || slot >= terrain->pool.capacity)
        return STREAMD_ERROR_ARGUMENT;
    const tile_t *held = &terrain->pool.slots[slot];
    if (!held->serial)
        return STREAMD_ERROR_NOT_FOUND;
    streamd_terrain_tile result = {.level = held->place.level,
                                   .x = held->place.x,
                                   .z = held->place.z,
                                   .serial = held->serial,
                                   .heights = &held->file->heights[0][0]};
    SIZED_GIVE(tile, result, heights);
    return STREAMD_OK;
}
