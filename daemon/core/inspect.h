/* What a host can see of the core. Nothing here changes it. */
#ifndef STREAMD_CORE_INSPECT_H
#define STREAMD_CORE_INSPECT_H

#include "daemon/core/core.h"

typedef struct core_counters {
    uint64_t peak_bytes;
    uint64_t bytes_read;
    uint64_t long_bytes_read;
    uint64_t loads; /* reads that finished */
    uint64_t cancelled_loads;
    uint64_t evicted_bytes;
    uint64_t moved_bytes;
    uint64_t moves;
    uint64_t overlapping_moves_up; /* over the block's own bytes, with a cursor in it */
    uint64_t overlapping_moves_down;
    uint64_t uses;
    uint64_t misses;
    uint64_t refusals;
    uint64_t late[LATE_CAUSE_COUNT];
} core_counters_t;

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

typedef struct core_progress {
    uint64_t loaded_bytes;
    uint64_t total_bytes;
    uint32_t remaining_ms;
    bool complete;
} core_progress_t;

core_progress_t core_get_progress(const core_t *core, const core_context_t *context);

/* How many bytes a client could read through the hold from `offset` on, without a gap. */
uint64_t core_hold_readable(const core_hold_t *hold, uint64_t offset, uint64_t at_most);

/* Whether the hold's first bytes, which for a reference means all of them, have been readable. */
bool core_hold_is_ready(const core_hold_t *hold);

typedef enum plan_form {
    FORM_NONE,
    FORM_CACHE, /* ready in the cache, but not in memory */
    FORM_HEAD,
    FORM_WHOLE
} plan_form_t;

/* The main source of an asset's expected uses. */
typedef enum plan_reason {
    REASON_THIS_CONTEXT,
    REASON_NEXT_CONTEXT,
    REASON_ALL_CONTEXTS,
    REASON_THIS_RUN,
    REASON_SIBLING,
    REASON_RULE
} plan_reason_t;

typedef struct plan_entry {
    const char *name;
    plan_form_t form;
    plan_reason_t reason;
    const char *sibling; /* for REASON_SIBLING, the one that was heard */
    latency_t latency;
    uint64_t bytes; /* in memory */
    uint64_t whole_bytes;
    float context_rate; /* uses a second in the entered contexts, as learned */
    float first_use_s;  /* negative if it is not used in most visits */
    double order;
} plan_entry_t;

/* What the planner has made ready, in the order that it loads it. The caller frees the array. */
plan_entry_t *core_list_plan(const core_t *core, size_t *count);

/* Whether the planner has nothing left to rank or load. */
bool core_is_settled(const core_t *core);

/* Walks everything, and tests the invariants of model.h and heap.h. */
bool core_check(const core_t *core);

#endif
