/* What a host can see of the core. Nothing here changes it. */
#ifndef STREAMD_CORE_INSPECT_H
#define STREAMD_CORE_INSPECT_H

#include "daemon/core/core.h"
#include "daemon/core/types/plan.h"

typedef struct core_status {
    core_counters_t counters;
    uint64_t heap_bytes;
    uint64_t budget_bytes;
    uint64_t used_bytes;
    uint64_t held_bytes; /* what references, cursors and rules have set aside */
    size_t assets;
    size_t resident_assets;
    size_t holds;
    size_t running_jobs;
    size_t waiting_holds; /* for the device or for room */
    size_t planned_loads;
    double seek_us;
    double bytes_per_second;
} core_status_t;

void core_get_status(const core_t *core, core_status_t *status);

core_progress_t core_get_progress(const core_t *core, const core_context_t *context);

/* The format of the asset's file as the core last opened it, or NULL if it has changed since or was
 * never opened. */
const asset_format_t *core_asset_format(const core_asset_t *asset);

/* Assets are numbered from zero, in no order. NULL past the last. */
const core_asset_t *core_asset_at(const core_t *core, size_t number);

/* The variant that the planner would open. */
variant_t core_asset_variant(const core_asset_t *asset);

/* Whether only cursors are known to read it, so that it is kept paged unless it is a sound. */
bool core_asset_is_paged(const core_asset_t *asset);

/* How many bytes a client could read through the hold from `offset` on, without a gap. */
uint64_t core_hold_readable(const core_hold_t *hold, uint64_t offset, uint64_t at_most);

/* Whether the hold's first bytes, which for a reference means all of them, have been readable. */
bool core_hold_is_ready(const core_hold_t *hold);

/* What the planner has made ready, in the order that it loads it. The caller frees the array. */
plan_entry_t *core_list_plan(const core_t *core, size_t *count);

/* Whether the planner has nothing left to rank or load. */
bool core_is_settled(const core_t *core);

#endif
