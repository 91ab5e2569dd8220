/* Plays a trace on a modelled machine, as a game would, and scores it by its own measure rather
 * than the core's: a use is late if its first bytes are not readable within the trace's latency, if
 * it is refused, or if its playback reaches a byte that is not there. */
#ifndef STREAMD_SIMULATOR_SIMULATION_H
#define STREAMD_SIMULATOR_SIMULATION_H

#include "tools/simulator/pins.h"
#include "tools/trace/score.h"

typedef enum policy {
    SIMULATE_LEARNED,
    SIMULATE_LRU,
    SIMULATE_GDSF,
    SIMULATE_PIN,
    SIMULATE_LIST,
    SIMULATE_POLICY_COUNT
} policy_t;

extern const char *const policy_names[SIMULATE_POLICY_COUNT];

typedef struct simulation {
    machine_options_t machine; /* its policy and callbacks are set here */
    policy_t policy;
    preload_t preload; /* only `pin` sees it */
    /* Called now and then with the share of the trace that has been played; may be NULL. */
    void (*on_progress)(void *user, double share);
    uint64_t stop_at_late; /* unless zero, the run ends once this many uses have been late */
    void (*note_late)(void *user, const trace_event_t *use); /* may be NULL */
    void *user;
} simulation_t;

/* Fills a zeroed score. The caller frees score.missing, whose names are the trace's. */
bool simulation_run(const simulation_t *simulation, const trace_t *trace, score_t *score,
                    failure_t *failure);

#endif
