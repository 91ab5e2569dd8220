/* The public calls of libstreamd-terrain. An update plans, fetches and morphs. */
#include "client/allocate.h"
#include "client/gl/terrain/morph.h"
#include "client/gl/terrain/plan.h"
#include "client/gl/terrain/rebake.h"
#include "client/gl/terrain/select.h"
#include "client/gl/terrain/tie.h"
#include "schema/sized.h"

#include <math.h>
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
    tie_t *ties;
    streamd_terrain_options options; /* `folder` is not kept */
    pool_t pool;
    heights_t heights;
    fetcher_t fetcher;
    rebake_t rebake;
    streamd_terrain_patch *patches;
    streamd_terrain_counters counters;
    float view_projection[16];
    float eye[3];
    float velocity[3];
    float coarsening;
};

static_assert(offsetof(streamd_terrain, ties) == 0, "tie_list finds it there");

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
    options->heap_share = options->heap_share != 0 ? options->heap_share : 0.25F;
    if (!options->max_copied_tiles || options->max_copied_tiles > options->pool_tiles)
        options->max_copied_tiles = options->pool_tiles;
    if (*options->folder &&
        (!name_is_valid_asset(options->folder) || strlen(options->folder) > FOLDER_MAX_BYTES))
        return STREAMD_ERROR_BAD_NAME;
    bool good = options->pool_tiles >= MIN_POOL_TILES && options->pool_tiles <= MAX_POOL_TILES &&
                all_finite(options->origin, 3) && options->ahead_seconds <= MAX_AHEAD_SECONDS &&
                options->morph_seconds > 0 && options->heap_share <= 1;
    return good ? STREAMD_OK : STREAMD_ERROR_ARGUMENT;
}

/* Of all that a terrain allocates besides the room for copies. */
static int64_t fixed_bytes(uint32_t slots)
{
    size_t each =
        sizeof(tile_t) + 4 * sizeof(vacancy_t) + PATCHES_IN_TILE * sizeof(streamd_terrain_patch);
    return (int64_t)(sizeof(streamd_terrain) + slots * each);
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

    streamd_allocator allocator = streamd_get_allocator(client);
    streamd_terrain *made = allocate_zeroed(&allocator, 1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;
    uint32_t slots = settled.pool_tiles;
    streamd_report_memory(client, STREAMD_KIND_TERRAIN, fixed_bytes(slots), 0);
    made->options = settled;
    made->options.folder = NULL;
    made->coarsening = 1;
    made->counters.pool_tiles = slots;
    made->patches = allocate_zeroed(&allocator, slots, PATCHES_IN_TILE * sizeof *made->patches);
    made->pool =
        pool_make(allocate_zeroed(&allocator, slots, sizeof(tile_t)), slots, settled.origin);
    bool has_heights = heights_init(&made->heights, client, &settled);
    fetcher_init(&made->fetcher, &made->heights,
                 allocate_zeroed(&allocator, slots, 4 * sizeof(vacancy_t)), &settled);
    if (!made->patches || !made->pool.slots || !has_heights || !made->fetcher.vacancies) {
        streamd_terrain_destroy(made);
        return STREAMD_ERROR_NO_MEMORY;
    }
    *terrain = made;
    return STREAMD_OK;
}

void streamd_terrain_destroy(streamd_terrain *terrain)
{
    if (!terrain)
        return;
    streamd_client *client = terrain->heights.client;
    streamd_allocator allocator = streamd_get_allocator(client);
    while (terrain->ties)
        tie_undo(terrain->ties);
    rebake_free(&terrain->rebake, &terrain->fetcher);
    fetcher_empty(&terrain->fetcher, &terrain->pool);
    heights_free(&terrain->heights);
    streamd_report_memory(client, STREAMD_KIND_TERRAIN, -fixed_bytes(terrain->pool.capacity), 0);
    allocate_free(&allocator, terrain->fetcher.vacancies);
    allocate_free(&allocator, terrain->pool.slots);
    allocate_free(&allocator, terrain->patches);
    allocate_free(&allocator, terrain);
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
                                                   .pixel_error = pixel_error,
                                                   .heap_tiles = terrain->heights.heap_tiles,
                                                   .copied_tiles = terrain->heights.copies_in_use};
    count_link(&terrain->counters, &pool->root);
    FOR_EACH_TILE (tile, pool)
        for (unsigned quadrant = 0; quadrant < 4; quadrant++)
            count_link(&terrain->counters, &tile->children[quadrant]);
}

static void fit_to_pool(streamd_terrain *terrain)
{
    float room = fminf((float)terrain->pool.capacity, (float)heights_capacity(&terrain->heights));
    float share = (float)terrain->counters.wanted_tiles / room;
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

    terrain->fetcher.now += view->seconds;
    terrain->fetcher.context = view->context;
    heights_update(&terrain->heights, &terrain->pool, view->seconds);
    streamd_status status =
        rebake_run(&terrain->rebake, &terrain->fetcher, &terrain->pool, view, pixel_error);
    plan_detail(&terrain->pool, view, pixel_error, options->ahead_seconds > 0 ? ahead : NULL);
    if (status == STREAMD_OK)
        status = fetcher_run(&terrain->fetcher, &terrain->pool);
    bool moving =
        morph_advance(&terrain->pool, view->cut ? 1 : view->seconds / options->morph_seconds);
    take_counters(terrain, pixel_error);
    fit_to_pool(terrain);
    return moving && status != STREAMD_DISCONNECTED ? STREAMD_PENDING : status;
}

streamd_client *streamd_terrain_client(const streamd_terrain *terrain)
{
    return terrain ? terrain->heights.client : NULL;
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
    return ground_height((ground_t){&terrain->pool, &terrain->heights}, x, z, y, normal);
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
    heights_unpin(&terrain->heights);
    if (!terrain->pool.root.tile)
        return STREAMD_PENDING;
    bool drop_hidden = !terrain->options.see_through && is_from_the_eye(terrain, view_projection);
    *count = select_patches((ground_t){&terrain->pool, &terrain->heights}, view_projection,
                            terrain->eye, drop_hidden, terrain->patches);
    return STREAMD_OK;
}

static streamd_status check_slot(const streamd_terrain *terrain, uint32_t slot,
                                 const streamd_terrain_tile *tile)
{
    if (!terrain || !tile || slot >= terrain->pool.capacity)
        return STREAMD_ERROR_ARGUMENT;
    const tile_t *held = &terrain->pool.slots[slot];
    return held->serial && !held->is_staged ? STREAMD_OK : STREAMD_ERROR_NOT_FOUND;
}

static streamd_status give_tile(const tile_t *held, const uint16_t *heights,
                                streamd_terrain_tile *tile)
{
    streamd_terrain_tile result = {.level = held->place.level,
                                   .x = held->place.x,
                                   .z = held->place.z,
                                   .serial = held->serial,
                                   .heights = heights};
    SIZED_GIVE(tile, result, heights);
    return STREAMD_OK;
}

streamd_status streamd_terrain_get_tile(const streamd_terrain *terrain, uint32_t slot,
                                        streamd_terrain_tile *tile)
{
    streamd_status status = check_slot(terrain, slot, tile);
    if (status != STREAMD_OK)
        return status;
    tile_t *held = &terrain->pool.slots[slot];
    /* Copying changes only atomics, so it is safe among readers. */
    const uint16_t *heights = heights_copy((heights_t *)&terrain->heights, held);
    return heights ? give_tile(held, heights, tile) : STREAMD_ERROR_NO_ROOM;
}

streamd_status streamd_terrain_pin_tile(streamd_terrain *terrain, uint32_t slot,
                                        uint64_t known_serial, streamd_terrain_tile *tile)
{
    streamd_status status = check_slot(terrain, slot, tile);
    if (status != STREAMD_OK)
        return status;
    const tile_t *held = &terrain->pool.slots[slot];
    if (held->serial == known_serial)
        return give_tile(held, NULL, tile);
    const uint16_t *heights =
        heights_pin(&terrain->heights, held, &terrain->fetcher.parsed.heights[0][0]);
    return heights ? give_tile(held, heights, tile) : STREAMD_ERROR_READ;
}
