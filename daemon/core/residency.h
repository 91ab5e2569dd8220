/* Gives out room for blocks, by evicting the blocks that are worth least. */
#ifndef STREAMD_CORE_RESIDENCY_H
#define STREAMD_CORE_RESIDENCY_H

#include "daemon/core/model.h"

/* Makes an empty block, evicting only blocks worth less than `worth`. NULL if there is no such room
 * now. The content must be published, and is not tidied meanwhile. */
block_t *residency_allocate(core_t *core, content_t *content, uint32_t index, double worth);

/* Frees a block that was never published. */
void residency_discard(core_t *core, block_t *block);

/* Call after a change to a content's worth, holds or blocks. */
void residency_rank(core_t *core, content_t *content);

/* The content is about to be freed. */
void residency_forget(core_t *core, content_t *content);

/* Evicts what is over the budget or worth nothing to anyone any more. */
void residency_begin_tick(core_t *core);

/* Compaction moves fewer bytes the more is free, so cheap blocks are evicted until this much is. */
static inline uint64_t residency_slack(const core_t *core)
{
    return core->budget / 24;
}

/* What a block is worth to a cursor that needs it in `us`. */
double residency_worth_ahead(const core_t *core, double us);

#endif
