/* Counts one run's statistics in memory, for one thread at a time. No call blocks. A use costs one
 * hash lookup for each context that it counts for, and goes straight into the next batch, so
 * nothing grows with time: only with the pairs of context and asset since the last batch, and in
 * the visits that are open.
 *
 * Times are monotonic, and one that goes back counts as the latest so far. Names are copied. */
#ifndef STREAMD_STATS_TALLY_H
#define STREAMD_STATS_TALLY_H

#include "daemon/stats/batch.h"

/* Past these, further contexts and pairs go uncounted. */
#define TALLY_MAX_ACTIVE 1024
#define TALLY_MAX_CONTEXTS 262144
#define TALLY_MAX_PAIRS 1048576

typedef struct tally tally_t;

typedef struct tally_use {
    uint64_t asset;
    const char *asset_name;
    streamd_kind kind;
    uint32_t count;           /* of uses folded together; zero counts as one */
    latency_t latency;        /* from latency_resolve */
    const streamd_box *box;   /* NULL for none */
    uint64_t context;         /* zero for every active one */
    const char *context_name; /* needed unless `context` is zero */
    int64_t time_us;
} tally_use_t;

/* `wake`, unless it is NULL, is called from within the calls below when tally_busy turns true.
 * NULL if memory runs out. */
tally_t *tally_create(void (*wake)(void *user), void *user);
void tally_destroy(tally_t *tally);

/* Entries are counted: a visit lasts until the context has been left as often as it was entered. */
void tally_enter(tally_t *tally, uint64_t context, const char *name, int64_t time_us);
void tally_leave(tally_t *tally, uint64_t context, int64_t time_us);

void tally_use(tally_t *tally, const tally_use_t *use);

/* Marks `count` uses as late; tally_use counts the uses themselves. Each counts once: for the
 * context that it names, or else for the active one that was entered last. */
void tally_late(tally_t *tally, const tally_use_t *use, late_cause_t cause);

/* What an asset turned out to be when it was loaded. */
void tally_loaded(tally_t *tally, uint64_t asset, const char *name, const asset_format_t *format);

/* What the games keep outside the heap now. The run's peak goes with its next batch. */
void tally_outside(tally_t *tally, const outside_memory_t *now);

/* The ID that the run in hand will have in the database. */
uint64_t tally_run(const tally_t *tally);

/* Whether there is anything to take: something was counted, or a visit is open. */
bool tally_busy(const tally_t *tally);

/* Uses that went uncounted, in some context at least, for the limits above or lack of memory. */
uint64_t tally_dropped(const tally_t *tally);

/* What changed since the last batch, with the time spent in open visits. The caller clears it. */
batch_t tally_take(tally_t *tally, int64_t time_us);

/* The same, as the run's last batch. What follows is a new run, in which open visits begin anew. */
batch_t tally_end_run(tally_t *tally, int64_t time_us);

#endif
