/* One execution: its atomic events, which store each load read, and the order of the stores to each
 * location. Events are listed so that a load comes after the store that it read. */
#ifndef STREAMD_TESTS_ORDERINGS_GRAPH_H
#define STREAMD_TESTS_ORDERINGS_GRAPH_H

#include "tests/orderings/checker.h"

#define GRAPH_EVENTS 256
#define GRAPH_VALUE_BYTES 64
#define GRAPH_THREADS (CHECKER_THREADS + 1)

/* How many of each thread's events happen before some point. */
typedef struct history {
    uint16_t of[GRAPH_THREADS];
} history_t;

typedef struct store {
    uint8_t value[GRAPH_VALUE_BYTES];
    history_t released; /* what a load that acquires it learns */
    uint16_t rank;      /* in the order of its location's stores; the initial value has zero */
    bool exchanged;     /* an exchange has read it, and so has the next rank */
} store_t;

/* A load has `read`, a store `written`, an exchange both, and a fence neither and no location. */
typedef struct event {
    site_t site;
    unsigned thread;
    history_t history; /* with this event */
    const void *location;
    const store_t *read;
    const store_t *written;
} event_t;

typedef struct graph {
    event_t events[GRAPH_EVENTS];
    unsigned count;
} graph_t;

static inline bool history_has(history_t history, const event_t *event)
{
    return history.of[event->thread] >= event->history.of[event->thread];
}

/* Whether the seq_cst events can be put in one order. The other rules hold by construction. */
bool graph_is_allowed(const graph_t *graph);

/* A line for each event. It lasts until the next call. */
char *graph_describe(const graph_t *graph, const char *title);

#endif
