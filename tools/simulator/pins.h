/* The baselines `pin` and `list`: whole low-latency sounds held by references, in up to 60% of the
 * heap, on top of a plain LRU cache. */
#ifndef STREAMD_SIMULATOR_PINS_H
#define STREAMD_SIMULATOR_PINS_H

#include "tools/simulator/machine.h"
#include "tools/trace/trace.h"

/* The names that a game loads ahead by itself, in its order. */
typedef struct preload {
    char **names;
    size_t count, capacity;
} preload_t;

/* Reads the rows of one run from a CSV of `asset` and, optionally, `run`. The run is the trace's
 * file name up to its first dot. The caller clears the list in any case. */
bool preload_read(preload_t *preload, const char *path, const char *trace_path, failure_t *failure);
void preload_clear(preload_t *preload);

typedef struct pin {
    core_hold_t *hold;
    uint64_t context; /* zero for the whole run */
    uint64_t asset;
    uint64_t bytes;
} pin_t;

/* Start from the first two fields. Holds are opened with a NULL token. */
typedef struct pins {
    const machine_options_t *options;
    core_t *core;
    pin_t *items;
    size_t count, capacity;
    uint64_t bytes;
} pins_t;

/* `pin`: every preloaded sound that the statistics or the trace mark low. With an empty preload,
 * every sound that they mark low. */
void pins_add_preloaded(pins_t *pins, const preload_t *preload, const trace_t *trace);

/* `list`: the low sounds that the context's statistics have, most played first. */
void pins_add_context(pins_t *pins, uint64_t context);

void pins_remove_context(pins_t *pins, uint64_t context);
void pins_clear(pins_t *pins);

#endif
