/* Gives out room for blocks, by evicting the blocks that are worth least. */
#ifndef STREAMD_CORE_EVICTION_H
#define STREAMD_CORE_EVICTION_H

#include "daemon/core/storage/state.h"

/* Makes an empty block, evicting only blocks worth less than `worth`. NULL if there is no such room
 * now. The content must be published, and is not tidied meanwhile. */
block_t *eviction_make_block(storage_t *storage, content_t *content, uint32_t index, double worth,
                             heap_end_t end);

/* Frees a block that was never published. */
void eviction_discard(storage_t *storage, block_t *block);

/* Evicts what is over the budget or worth nothing to anyone any more. */
void eviction_begin_tick(storage_t *storage);

/* Compaction moves fewer bytes the more is free, so cheap blocks are evicted until this much is. */
static inline uint64_t eviction_slack(const storage_t *storage)
{
    return storage->budget / 24;
}

/* The worth of a block that lies `distance` ahead on a cursor's path. */
double eviction_worth_ahead(const storage_t *storage, const cursor_path_t *path, uint64_t distance);

#endif
