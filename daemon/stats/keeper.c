#include "daemon/stats/keeper.h"

#include "daemon/stats/rollup.h"

#include <stdio.h>
#include <unistd.h>

/* Enough to catch up over a few starts, and too few to hold up the next commit. */
#define ROLLUP_RUNS_AT_ONCE 4

static void close_file(keeper_t *keeper)
{
    store_close(keeper->file);
    keeper->file = NULL;
}

static void close_memory(keeper_t *keeper)
{
    store_close(keeper->memory);
    keeper->memory = NULL;
    keeper->state.unsaved[0] = '\0';
}

/* After a failed write: gives the file up, unless the write was only refused. */
static void note_failure(keeper_t *keeper, const failure_t *why)
{
    if (store_trouble(keeper->file) == STORE_FINE)
        return;
    keeper->state.trouble = store_trouble(keeper->file);
    keeper->state.why = *why;
    close_file(keeper);
}

static store_t *memory_of(keeper_t *keeper, failure_t *failure)
{
    if (keeper->memory)
        return keeper->memory;
    /* A new name each time, since a reader may still have the last one open. */
    snprintf(keeper->state.unsaved, sizeof keeper->state.unsaved, "streamd-%p-%u", (void *)keeper,
             keeper->memories_made++);
    const store_options_t options = {
        .path = keeper->state.unsaved, .writable = true, .in_memory = true};
    keeper->memory = store_open(&options, NULL, failure);
    return keeper->memory;
}

void keeper_connect(keeper_t *keeper)
{
    keeper_state_t *state = &keeper->state;
    if (!keeper->path || keeper->file ||
        (state->trouble == STORE_UNUSABLE && !access(keeper->path, F_OK)))
        return;
    const store_options_t options = {
        .path = keeper->path, .writable = true, .lock_wait_ms = keeper->lock_wait_ms};
    keeper->file = store_open(&options, &state->trouble, &state->why);
    failure_t failure;
    if (!keeper->file || !keeper->memory)
        return;
    if (runs_add_store(keeper->file, keeper->memory, &failure))
        close_memory(keeper);
    else
        note_failure(keeper, &failure);
}

void keeper_distrust(keeper_t *keeper, const failure_t *why)
{
    close_file(keeper);
    keeper->state.trouble = STORE_UNUSABLE;
    keeper->state.why = *why;
}

/* Someone who deletes the file under a running daemon means to start afresh. */
static store_t *file_of(keeper_t *keeper)
{
    if (keeper->file && store_has_moved(keeper->file)) {
        close_file(keeper);
        keeper_connect(keeper);
    }
    return keeper->file;
}

void keeper_add(keeper_t *keeper, const batch_t *batch)
{
    if (!batch->stay_count && !batch->asset_count)
        return;
    failure_t failure;
    if (file_of(keeper) && !runs_add(keeper->file, batch, &failure))
        note_failure(keeper, &failure);
    /* Memory has a limit too, past which there is nowhere left to learn. */
    if (!keeper->file && memory_of(keeper, &failure))
        runs_add(keeper->memory, batch, &failure);

    if (keeper->file && batch->stay_count && batch->run != keeper->last_run) {
        keeper->last_run = batch->run;
        if (!rollup_old_runs(keeper->file, ROLLUP_RUNS_AT_ONCE, &failure))
            note_failure(keeper, &failure);
    }
}

static bool write_override(store_t *store, const rule_t *rule, failure_t *failure)
{
    if (rule->latency || rule->residency)
        return overrides_set(store, rule, failure);
    return overrides_clear(store, rule->glob, failure);
}

bool keeper_override(keeper_t *keeper, const rule_t *rule, failure_t *failure)
{
    if (file_of(keeper) && write_override(keeper->file, rule, failure))
        return true;
    if (keeper->file)
        note_failure(keeper, failure);
    return !keeper->file && memory_of(keeper, failure) &&
           write_override(keeper->memory, rule, failure) && keeper_saved(keeper, failure);
}

bool keeper_forget(keeper_t *keeper, forget_what_t what, uint64_t id, failure_t *failure)
{
    bool found;
    if (keeper->memory && !runs_forget(keeper->memory, what, id, &found, failure))
        return false;
    if (!file_of(keeper))
        return !keeper->path || FAIL(failure, "%s", keeper->state.why.text);
    if (runs_forget(keeper->file, what, id, &found, failure))
        return true;
    note_failure(keeper, failure);
    return false;
}

bool keeper_saved(const keeper_t *keeper, failure_t *failure)
{
    if (!keeper->path)
        return FAIL(failure, "the daemon keeps no statistics, being read-only or without a home "
                             "folder; start it with --read-only off and --db FILE");
    return !keeper->memory || FAIL(failure, "%s", keeper->state.why.text);
}

void keeper_close(keeper_t *keeper)
{
    close_file(keeper);
    close_memory(keeper);
}
