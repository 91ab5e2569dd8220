/* What the core is doing now, for a live display. Nothing here changes the core, and no call takes
 * longer in a larger heap or with more assets. */
#ifndef STREAMD_CORE_ACTIVITY_H
#define STREAMD_CORE_ACTIVITY_H

#include "daemon/core/core.h"

/* One of the equal stretches that the heap is cut into. The rest of it is free. */
typedef struct map_cell {
    uint64_t bytes;
    uint64_t low_bytes; /* of blocks that pack toward low addresses */
    uint64_t high_bytes;
} map_cell_t;

#define CORE_MAP_MAX_CELLS 512

/* Fills `count` cells, in address order. */
void core_map_heap(const core_t *core, map_cell_t *cells, size_t count);

typedef struct block_place {
    uint64_t offset;
    uint64_t bytes;
} block_place_t;

/* Where the block with this block_owner() lies. False if the asset has no such block. */
bool core_find_block(const core_asset_t *asset, uint64_t owner, block_place_t *place);

/* In the order in which the device gets to them. */
typedef enum load_stage {
    LOAD_OPENING,
    LOAD_READING,
    LOAD_DECODING, /* into the cache */
    LOAD_AWAITS_DEVICE,
    LOAD_AWAITS_ROOM,
    LOAD_PLANNED
} load_stage_t;

typedef struct queued_load {
    const char *name;
    load_stage_t stage;
    streamd_latency latency;
    uint64_t bytes; /* of a read, or else of the asset; zero if that is not known */
    int64_t due_us; /* CORE_NEVER unless a hold waits in the queue for it */
} queued_load_t;

/* Gives the front of the queue, and returns how many that is. */
size_t core_list_loads(const core_t *core, queued_load_t *loads, size_t at_most);

/* The length of a sound as it was last known; zero for anything else. */
int64_t core_asset_length_us(const core_asset_t *asset);

#endif
