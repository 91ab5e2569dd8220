/* Finds out the formats of assets and publishes them, for streamd_describe. A format comes from the
 * core if that has opened the asset, and otherwise from the file's header, on a loader thread.
 *
 * Assets wait in a list for each context, and in one for those that a game asked about or whose
 * file has changed. That one is served at once. A context's list is served when only it keeps an
 * entry from completing, or else while the device is idle. Every call is for the loop's thread. */
#ifndef STREAMD_SERVER_DESCRIBER_H
#define STREAMD_SERVER_DESCRIBER_H

#include "base/id_map.h"
#include "base/worker.h"
#include "daemon/assets/assets.h"
#include "daemon/core/core.h"
#include "daemon/server/description_writer.h"
#include "daemon/server/range_index.h"
#include "schema/names.h"

#include <sys/queue.h>

#define DESCRIBER_BATCH 16

typedef struct undescribed {
    uint64_t id;
    streamd_kind kind;
} undescribed_t;

typedef struct describe_list {
    uint64_t context;
    undescribed_t *items;
    size_t next, count, capacity;
    bool awaited; /* by an entry's progress */
    TAILQ_ENTRY(describe_list) link;
} describe_list_t;

/* One header to read. */
typedef struct probe {
    char *name;
    asset_format_t format; /* its kind and variant are first the ones to ask for */
    streamd_status status;
    bool outdated; /* the file has changed since the probe began */
} probe_t;

/* Start from zero, and call describer_init. */
typedef struct describer {
    core_t *core;
    assets_t *assets;
    worker_t *loader;
    range_index_t *ranges;
    description_writer_t writer;
    describe_list_t asked;
    id_map_t by_context;
    TAILQ_HEAD(, describe_list) lists; /* awaited ones first */
    size_t waiting;                    /* in all of them */

    describe_list_t *serving; /* NULL unless the task is running */
    task_t task;
    probe_t probes[DESCRIBER_BATCH]; /* for the list's items from `next` on */
    size_t probe_count, probes_done;
} describer_t;

/* `writer` is set already. */
void describer_init(describer_t *describer, core_t *core, assets_t *assets, worker_t *loader,
                    range_index_t *ranges);

/* A game wants to know. */
void describer_ask(describer_t *describer, uint64_t asset, streamd_kind kind);

/* As in core_host_t. */
void describer_note_listed(describer_t *describer, uint64_t context, uint64_t asset,
                           streamd_kind kind);

/* Call once the core has been given the result of an open. */
void describer_note_opened(describer_t *describer, uint64_t asset);

/* The asset, or with zero any asset, may have another format now. Tell the core first. */
void describer_note_change(describer_t *describer, uint64_t asset);

/* Whether all that is listed for the context is described. If not, it goes first. */
bool describer_await(describer_t *describer, uint64_t context);

/* Call after the core's tick and describer_await. True if it wants the next turn at once. */
bool describer_tick(describer_t *describer);

/* The loader must have stopped. */
void describer_free(describer_t *describer);

#endif
