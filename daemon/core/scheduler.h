/* Decides which job the device gets next: holds by deadline, then the planner's list. It hands out
 * only a moment's work at a time, so a slow device never has a queue for an urgent miss to wait in.
 * A job that takes far too long stops counting, and the others go on around it. */
#ifndef STREAMD_CORE_SCHEDULER_H
#define STREAMD_CORE_SCHEDULER_H

#include "daemon/core/model.h"

#define RUN_ENDS (-1.0)

/* Consecutive absent blocks to fill with one read. */
typedef struct run {
    content_t *content;
    uint32_t first_block;
    /* What may be evicted for a block, or RUN_ENDS. With none, every block is required. */
    double (*worth)(const core_t *core, const void *user, uint32_t block);
    const void *user;
    uint64_t longest_bytes; /* a wish; zero for none */
    bool planned;
} run_t;

void scheduler_tick(core_t *core);

/* Each is false if the job cannot start now. */
bool scheduler_start_read(core_t *core, const run_t *run);
bool scheduler_start_open(core_t *core, asset_t *asset, streamd_kind kind, bool planned);

/* One at a time: see core.preparing. */
void scheduler_start_prepare(core_t *core, content_t *content);

/* The first block that is neither there nor on its way, or TABLE_NONE. */
uint32_t scheduler_first_absent(content_t *content);

#endif
