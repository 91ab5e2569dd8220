#include "client/gl/terrain/heights.h"

#include "client/allocate.h"

#include <math.h>

#define COPY_BYTES (TILE_HEIGHTS * sizeof(uint16_t))
#define HEIGHTS_OFFSET offsetof(terrain_tile_file_t, heights)

/* Threads that copy the same tile at once each fill a copy, and all but one give theirs back. */
#define SPARE_COPIES 4

#define REGAINED_TILES_PER_SECOND 2

static void touch_copies(heights_t *heights, uint32_t count)
{
    uint32_t before = atomic_load(&heights->copies_touched);
    while (before < count)
        if (atomic_compare_exchange_weak(&heights->copies_touched, &before, count)) {
            streamd_report_memory(heights->client, STREAMD_KIND_TERRAIN,
                                  (int64_t)((count - before) * COPY_BYTES), 0);
            return;
        }
}

bool heights_init(heights_t *heights, streamd_client *client,
                  const streamd_terrain_options *options)
{
    streamd_allocator allocator = streamd_get_allocator(client);
    heights->client = client;
    heights->heap_share = fmaxf(options->heap_share, 0);
    heights->limit_after_refusal = INFINITY;
    heights->copy_count = options->max_copied_tiles + SPARE_COPIES;
    heights->copies = allocate_zeroed(&allocator, heights->copy_count, COPY_BYTES);
    heights->copy_in_use = allocate_zeroed(&allocator, heights->copy_count, sizeof(atomic_bool));
    if (allocator.allocate)
        touch_copies(heights, heights->copy_count);
    return heights->copies && heights->copy_in_use;
}

void heights_free(heights_t *heights)
{
    streamd_allocator allocator = streamd_get_allocator(heights->client);
    streamd_report_memory(heights->client, STREAMD_KIND_TERRAIN,
                          -(int64_t)(heights->copies_touched * COPY_BYTES), 0);
    allocate_free(&allocator, heights->copies);
    allocate_free(&allocator, heights->copy_in_use);
}

static uint16_t *claim_copy(heights_t *heights)
{
    for (uint32_t i = 0; i < heights->copy_count; i++)
        if (!atomic_load(&heights->copy_in_use[i]) &&
            !atomic_exchange(&heights->copy_in_use[i], true)) {
            atomic_fetch_add(&heights->copies_in_use, 1);
            touch_copies(heights, i + 1);
            return heights->copies + i * TILE_HEIGHTS;
        }
    return NULL;
}

static void return_copy(heights_t *heights, const uint16_t *copy)
{
    atomic_fetch_sub(&heights->copies_in_use, 1);
    atomic_store(&heights->copy_in_use[(size_t)(copy - heights->copies) / TILE_HEIGHTS], false);
}

static bool may_copy(const heights_t *heights)
{
    return atomic_load(&heights->copies_in_use) + SPARE_COPIES < heights->copy_count;
}

static void leave_heap(heights_t *heights, tile_t *tile)
{
    if (!tile->handle.id)
        return;
    streamd_release(heights->client, tile->handle);
    tile->handle = (streamd_handle){0};
    heights->heap_tiles--;
}

void heights_update(heights_t *heights, pool_t *pool, float seconds)
{
    heights_unpin(heights);
    streamd_counters counters = {.size = sizeof counters};
    streamd_get_counters(heights->client, &counters);
    float all = fminf((float)counters.budget_bytes / (float)sizeof(terrain_tile_file_t),
                      (float)counters.max_handles);
    heights->limit_after_refusal += seconds * REGAINED_TILES_PER_SECOND;
    heights->heap_limit = (uint32_t)fminf(all * heights->heap_share, heights->limit_after_refusal);

    FOR_EACH_TILE (tile, pool) {
        if (heights->heap_tiles > heights->heap_limit && may_copy(heights))
            heights_copy(heights, tile);
        if (atomic_load(&tile->copy))
            leave_heap(heights, tile);
    }
}

void heights_note_refusal(heights_t *heights)
{
    heights->limit_after_refusal = (float)heights->heap_tiles / 2;
}

uint32_t heights_capacity(const heights_t *heights)
{
    return heights->heap_limit + heights->copy_count - SPARE_COPIES;
}

bool heights_has_room(const heights_t *heights)
{
    return heights->heap_tiles < heights->heap_limit || may_copy(heights);
}

void heights_keep(heights_t *heights, tile_t *tile, streamd_handle handle,
                  const terrain_tile_file_t *file)
{
    assert(heights_has_room(heights));
    tile->handle = handle;
    if (heights->heap_tiles++ < heights->heap_limit)
        return;
    atomic_store(&tile->copy, memcpy(claim_copy(heights), file->heights, COPY_BYTES));
    leave_heap(heights, tile);
}

void heights_drop(heights_t *heights, tile_t *tile)
{
    leave_heap(heights, tile);
    const uint16_t *copy = atomic_exchange(&tile->copy, NULL);
    if (copy)
        return_copy(heights, copy);
}

const uint16_t *heights_read(const heights_t *heights, const tile_t *tile, size_t first,
                             size_t count, uint16_t *buffer)
{
    const uint16_t *copy = atomic_load(&tile->copy);
    if (copy)
        return copy + first;
    streamd_status status =
        streamd_read(heights->client, tile->handle, HEIGHTS_OFFSET + first * sizeof *buffer, buffer,
                     count * sizeof *buffer, NULL);
    return status == STREAMD_OK ? buffer : NULL;
}

const uint16_t *heights_copy(heights_t *heights, tile_t *tile)
{
    uint16_t *none = NULL, *copy = atomic_load(&tile->copy) ? NULL : claim_copy(heights);
    if (copy && (heights_read(heights, tile, 0, TILE_HEIGHTS, copy) != copy ||
                 !atomic_compare_exchange_strong(&tile->copy, &none, copy)))
        return_copy(heights, copy);
    return atomic_load(&tile->copy);
}

const uint16_t *heights_pin(heights_t *heights, const tile_t *tile, uint16_t *buffer)
{
    heights_unpin(heights);
    streamd_span span;
    if (!tile->handle.id || streamd_pin(heights->client, tile->handle, 0, &span) != STREAMD_OK)
        return heights_read(heights, tile, 0, TILE_HEIGHTS, buffer);
    heights->pinned = tile->handle;
    return &((const terrain_tile_file_t *)span.data)->heights[0][0];
}

void heights_unpin(heights_t *heights)
{
    if (heights->pinned.id)
        streamd_unpin(heights->client, heights->pinned);
    heights->pinned = (streamd_handle){0};
}
