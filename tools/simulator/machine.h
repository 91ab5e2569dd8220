/* The daemon's core on a modelled machine, in virtual time: a real table, a heap that has
 * offsets but no bytes, and a device
 * that serves one read at a time, with every sound already in the cache. Nothing in it depends on
 * the clock or on chance, so the same calls give the same result. */
#ifndef STREAMD_SIMULATOR_MACHINE_H
#define STREAMD_SIMULATOR_MACHINE_H

#include "daemon/core/inspect.h"
#include "daemon/declarations/declarations.h"
#include "daemon/stats/profiles.h"
#include "tools/simulator/heads.h"

typedef struct machine machine_t;

typedef struct machine_options {
    library_t *library;
    sources_t statistics;
    const profile_t *all_contexts; /* slow to read, so one serves every machine */
    const rule_t *rules;
    size_t rule_count;
    latency_classes_t latencies;
    device_model_t device;
    uint64_t budget;
    core_policy_t policy;
    unsigned features_off;
    streamd_store store;
    const declarations_t *declarations; /* may be NULL, like `heads` */
    const modelled_heads_t *heads;
    /* As in core_host_t, but with this `user`. Only needed if holds are opened. */
    void *user;
    void (*read_cursor)(void *user, void *token, core_cursor_t *cursor);
    void (*refuse)(void *user, void *token, streamd_status status);
} machine_options_t;

/* It starts at time zero, with a game connected. */
machine_t *machine_create(const machine_options_t *options);

/* Every hold must be closed. False if the statistics could not be read at some point. */
bool machine_destroy(machine_t *machine, failure_t *failure);

core_t *machine_core(machine_t *machine);

/* Moves on to `now_us`, which is no later than the last machine_tick asked for, and finishes the
 * jobs that are due. */
void machine_advance(machine_t *machine, int64_t now_us);

/* Ticks the core, and returns when the machine next has something to do. */
int64_t machine_tick(machine_t *machine);

#endif
