#include "daemon/stats/saver.h"

#include "daemon/stats/rollup.h"
#include "daemon/stats/wal.h"

#include <stdio.h>
#include <sys/stat.h>

/* Enough to catch up over a few starts, and too few to hold up the next commit. */
#define ROLLUP_RUNS_AT_ONCE 4

static void close_file(saver_t *saver)
{
    store_close(saver->file);
    saver->file = NULL;
}

static void close_memory(saver_t *saver)
{
    store_close(saver->memory);
    saver->memory = NULL;
    saver->state.unsaved[0] = '\0';
}

/* After a failed write: gives the file up, unless the write was only refused. */
static void note_failure(saver_t *saver, const failure_t *why)
{
    if (store_trouble(saver->file) == STORE_FINE)
        return;
    saver->state.trouble = store_trouble(saver->file);
    saver->state.why = *why;
    close_file(saver);
    saver->stamp = wal_database_stamp(saver->path);
}

static store_t *memory_of(saver_t *saver, failure_t *failure)
{
    if (saver->memory)
        return saver->memory;
    /* A new name each time, since a reader may still have the last one open. */
    snprintf(saver->state.unsaved, sizeof saver->state.unsaved, "streamd-%p-%u", (void *)saver,
             saver->memories_made++);
    const store_options_t options = {
        .path = saver->state.unsaved, .writable = true, .in_memory = true};
    saver->memory = store_open(&options, NULL, failure);
    return saver->memory;
}

void saver_connect(saver_t *saver)
{
    saver_state_t *state = &saver->state;
    if (!saver->path || saver->file)
        return;
    uint64_t stamp = wal_database_stamp(saver->path);
    if (state->trouble == STORE_UNUSABLE && stamp == saver->stamp)
        return;
    saver->stamp = stamp;
    const store_options_t options = {
        .path = saver->path, .writable = true, .lock_wait_ms = saver->lock_wait_ms};
    saver->file = store_open(&options, &state->trouble, &state->why);
    failure_t failure;
    if (!saver->file || !saver->memory)
        return;
    if (runs_add_store(saver->file, saver->memory, &failure))
        close_memory(saver);
    else
        note_failure(saver, &failure);
}

static void let_go_if_replaced(saver_t *saver)
{
    if (!saver->file || !store_is_replaced(saver->file))
        return;
    close_file(saver);
    saver->state.replacements++;
    /* `cp` begins by emptying the file, which would pass for a new database. */
    struct stat status;
    if (!stat(saver->path, &status) && !status.st_size) {
        saver->state.trouble = STORE_PASSING;
        failure_set(&saver->state.why, "%s is being overwritten; let that finish", saver->path);
    }
}

void saver_mark_damaged(saver_t *saver, uint64_t stamp, const failure_t *why)
{
    bool was_open = saver->file;
    let_go_if_replaced(saver);
    if ((was_open && !saver->file) || stamp != wal_database_stamp(saver->path))
        return;
    close_file(saver);
    saver->stamp = wal_database_stamp(saver->path);
    saver->state.trouble = STORE_UNUSABLE;
    saver->state.why = *why;
}

/* Whatever is at the path now is the database: someone who deletes it means to start afresh. */
static store_t *file_of(saver_t *saver)
{
    let_go_if_replaced(saver);
    if (saver->state.trouble == STORE_FINE || saver->state.trouble == STORE_UNUSABLE)
        saver_connect(saver);
    return saver->file;
}

void saver_release(saver_t *saver)
{
    if (saver->file && store_empty_log(saver->file))
        close_file(saver);
}

void saver_add(saver_t *saver, const batch_t *batch)
{
    let_go_if_replaced(saver);
    if (!batch->stay_count && !batch->asset_count && !outside_total(&batch->outside))
        return;
    failure_t failure;
    if (file_of(saver) && !runs_add(saver->file, batch, &failure))
        note_failure(saver, &failure);
    /* Memory has a limit too, past which there is nowhere left to learn. */
    if (!saver->file && memory_of(saver, &failure))
        runs_add(saver->memory, batch, &failure);

    if (saver->file && batch->stay_count && batch->run != saver->last_run) {
        saver->last_run = batch->run;
        if (!rollup_old_runs(saver->file, ROLLUP_RUNS_AT_ONCE, &failure))
            note_failure(saver, &failure);
    }
    if (saver->file)
        store_drop_cache(saver->file);
}

void saver_declare(saver_t *saver, const declaration_rows_t *rows, int64_t stamp)
{
    failure_t failure;
    if (file_of(saver) && !declared_replace(saver->file, rows, stamp, &failure))
        note_failure(saver, &failure);
}

static bool write_override(store_t *store, const rule_t *rule, failure_t *failure)
{
    if (rule_sets_any(rule))
        return overrides_set(store, rule, failure);
    return overrides_clear(store, rule->glob, failure);
}

bool saver_override(saver_t *saver, const rule_t *rule, failure_t *failure)
{
    if (file_of(saver) && write_override(saver->file, rule, failure))
        return true;
    if (saver->file)
        note_failure(saver, failure);
    return !saver->file && memory_of(saver, failure) &&
           write_override(saver->memory, rule, failure) && saver_saved(saver, failure);
}

bool saver_saved(const saver_t *saver, failure_t *failure)
{
    if (!saver->path)
        return FAIL(failure, "the daemon keeps no statistics, being read-only or without a home "
                             "folder; start it with --read-only off and --db FILE");
    return !saver->memory || FAIL(failure, "%s", saver->state.why.text);
}

void saver_close(saver_t *saver)
{
    close_file(saver);
    close_memory(saver);
}
