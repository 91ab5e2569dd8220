#include "daemon/stats/snapshot.h"

#include "base/memory.h"
#include "daemon/stats/wal.h"

/* Writers in WAL mode never block a reader for longer than a moment. */
#define LOCK_WAIT_MS 250

static store_t *open_source(snapshot_source_t *source, store_options_t options)
{
    options.path = source->path;
    options.lock_wait_ms = LOCK_WAIT_MS;
    options.cache_kib = 32;
    return source->path ? store_open(&options, &source->trouble, &source->why) : NULL;
}

static sources_t open_all(snapshot_t *snapshot)
{
    if (snapshot->local.path)
        snapshot->local.stamp = wal_database_stamp(snapshot->local.path);
    return (sources_t){
        .unsaved = open_source(&snapshot->unsaved, (store_options_t){.in_memory = true}),
        .local = open_source(&snapshot->local, (store_options_t){.may_be_absent = true}),
        .shipped = open_source(&snapshot->shipped, (store_options_t){0}),
        .cancel = snapshot->cancel};
}

static void drop_if_failed(store_t **store, snapshot_source_t *source, const failure_t *why)
{
    if (!*store || store_trouble(*store) == STORE_FINE)
        return;
    source->trouble = store_trouble(*store);
    source->why = *why;
    store_close(*store);
    *store = NULL;
}

static void drop_failed(sources_t *sources, snapshot_t *snapshot, const failure_t *why)
{
    drop_if_failed(&sources->unsaved, &snapshot->unsaved, why);
    drop_if_failed(&sources->local, &snapshot->local, why);
    drop_if_failed(&sources->shipped, &snapshot->shipped, why);
}

static void close_all(const sources_t *sources)
{
    store_close(sources->unsaved);
    store_close(sources->local);
    store_close(sources->shipped);
}

/* A lack of memory says nothing about the databases. */
static bool ran_out(snapshot_t *snapshot, memory_mark_t mark)
{
    if (!memory_failed_since(mark))
        return false;
    snapshot->local.trouble = snapshot->shipped.trouble = STORE_FINE;
    return true;
}

profile_t *snapshot_profile(snapshot_t *snapshot, uint64_t context)
{
    memory_mark_t mark = memory_mark();
    sources_t sources = open_all(snapshot);
    failure_t failure;
    profile_t *profile = NULL;
    while (!ran_out(snapshot, mark) && !(profile = profile_read(&sources, context, &failure)))
        drop_failed(&sources, snapshot, &failure);
    close_all(&sources);
    return profile;
}

bool snapshot_overrides(snapshot_t *snapshot, rule_list_t *list)
{
    memory_mark_t mark = memory_mark();
    sources_t sources = open_all(snapshot);
    failure_t failure;
    while (!ran_out(snapshot, mark) && !overrides_read(&sources, list, &failure)) {
        rule_list_clear(list);
        drop_failed(&sources, snapshot, &failure);
    }
    close_all(&sources);
    return !memory_failed_since(mark);
}
