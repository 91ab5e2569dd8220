#include "daemon/core/activity.h"

#include "daemon/core/layers.h"

#include <stdlib.h>
#include <string.h>

/* A queue is a binary heap, so its first eight by key are certainly among these. */
#define FRONT_ITEMS 255

/* A zone's blocks are taken to be spread evenly over it. */
static void add_zone(const heap_t *heap, uint64_t zone, uint64_t from, uint64_t to,
                     map_cell_t *cell)
{
    uint64_t start = zone << heap->zone_shift;
    uint64_t end = min_u64((zone + 1) << heap->zone_shift, heap->top.offset);
    uint64_t overlap = min_u64(to, end) - max_u64(from, start);
    cell->low_bytes += heap->zones[zone][HEAP_LOW] * overlap / (end - start);
    cell->high_bytes += heap->zones[zone][HEAP_HIGH] * overlap / (end - start);
}

void core_map_heap(const core_t *core, map_cell_t *cells, size_t count)
{
    const heap_t *heap = &core->storage.heap;
    for (size_t i = 0; i < count; i++) {
        uint64_t from = heap->top.offset * i / count;
        uint64_t to = heap->top.offset * (i + 1) / count;
        cells[i] = (map_cell_t){.bytes = to - from};
        for (uint64_t zone = from >> heap->zone_shift; zone << heap->zone_shift < to; zone++)
            add_zone(heap, zone, from, to, &cells[i]);
    }
}

bool core_find_block(const core_asset_t *asset, uint64_t owner, block_place_t *place)
{
    const content_t *content = content_next(&asset->stored, NULL);
    while (content && content->serial != owner >> 32)
        content = content_next(&asset->stored, content);
    uint32_t index = (uint32_t)owner;
    if (!content || index >= content->block_count || !content->blocks[index])
        return false;
    const extent_t *extent = &content->blocks[index]->extent;
    *place = (block_place_t){extent->offset, extent->bytes};
    return true;
}

typedef struct listing {
    const core_t *core;
    queued_load_t *loads;
    size_t count;
    size_t at_most;
} listing_t;

static queued_load_t *list_load(listing_t *listing, const asset_t *asset, load_stage_t stage)
{
    queued_load_t *load = &listing->loads[listing->count++];
    *load = (queued_load_t){asset->stored.name, stage, asset->latency.level,
                            forecast_of(asset)->bytes, CORE_NEVER};
    return load;
}

static void list_jobs(listing_t *listing)
{
    static const load_stage_t stages[] = {
        [JOB_OPEN] = LOAD_OPENING, [JOB_READ] = LOAD_READING, [JOB_PREPARE] = LOAD_DECODING};
    const running_job_t *job = TAILQ_FIRST(&listing->core->scheduler.jobs);
    for (; job && listing->count < listing->at_most; job = TAILQ_NEXT(job, link)) {
        queued_load_t *load = list_load(listing, job->asset, stages[job->public.kind]);
        load->bytes = job->public.kind == JOB_READ ? job->public.bytes : load->bytes;
    }
}

static int compare_keys(const void *a, const void *b)
{
    const queue_item_t *left = a, *right = b;
    return (left->key > right->key) - (left->key < right->key);
}

static void list_queue(listing_t *listing, const queue_t *queue, load_stage_t stage)
{
    queue_item_t front[FRONT_ITEMS];
    size_t count = min_u64(queue->count, FRONT_ITEMS);
    if (!count)
        return;
    memcpy(front, queue->items + 1, count * sizeof front[0]);
    qsort(front, count, sizeof front[0], compare_keys);
    for (size_t i = 0; i < count && listing->count < listing->at_most; i++) {
        if (stage == LOAD_PLANNED) {
            list_load(listing, &CONTAINER_OF(front[i].node, forecast_t, wanted)->asset, stage);
            continue;
        }
        const hold_t *hold = CONTAINER_OF(front[i].node, hold_t, demand);
        queued_load_t *load = list_load(listing, hold->asset, stage);
        load->latency = hold->latency.level;
        load->due_us = front[i].key < (double)CORE_NEVER ? (int64_t)front[i].key : CORE_NEVER;
    }
}

size_t core_list_loads(const core_t *core, queued_load_t *loads, size_t at_most)
{
    listing_t listing = {core, loads, 0, at_most};
    list_jobs(&listing);
    list_queue(&listing, &core->scheduler.demands, LOAD_AWAITS_DEVICE);
    list_queue(&listing, &core->scheduler.room_queue, LOAD_AWAITS_ROOM);
    if (core->scheduler.game_connected)
        list_queue(&listing, &core->planner.wanted, LOAD_PLANNED);
    return listing.count;
}

int64_t core_asset_length_us(const core_asset_t *asset)
{
    const forecast_t *forecast = forecast_of(asset);
    return forecast->byte_rate ? (int64_t)((double)forecast->bytes * 1e6 / forecast->byte_rate) : 0;
}
