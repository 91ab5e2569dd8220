#include "tests/orderings/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define WORDS (GRAPH_EVENTS / 64)

typedef struct relation {
    uint64_t rows[GRAPH_EVENTS][WORDS];
} relation_t;

typedef bool pair_test_t(const event_t *a, const event_t *b);

static bool has(const relation_t *relation, unsigned a, unsigned b)
{
    return relation->rows[a][b / 64] >> b % 64 & 1;
}

static void add_pairs(const graph_t *graph, relation_t *relation, pair_test_t *test)
{
    for (unsigned a = 0; a < graph->count; a++)
        for (unsigned b = 0; b < graph->count; b++)
            relation->rows[a][b / 64] |= (uint64_t)test(&graph->events[a], &graph->events[b])
                                         << b % 64;
}

/* Adds each (a, c) for which `first` has (a, b) and `second` has (b, c). */
static void add_chains(const graph_t *graph, relation_t *relation, const relation_t *first,
                       const relation_t *second)
{
    for (unsigned b = 0; b < graph->count; b++)
        for (unsigned a = 0; a < graph->count; a++)
            for (unsigned word = 0; word < WORDS && has(first, a, b); word++)
                relation->rows[a][word] |= second->rows[b][word];
}

/* Adds what leads through three relations in a row. */
static void add_paths(const graph_t *graph, relation_t *relation, pair_test_t *first,
                      const relation_t *middle, pair_test_t *last)
{
    relation_t start = {0}, end = {0}, two = {0};
    add_pairs(graph, &start, first);
    add_pairs(graph, &end, last);
    add_chains(graph, &two, &start, middle);
    add_chains(graph, relation, &two, &end);
}

static bool is_seq_cst(const event_t *event)
{
    return event->site.order == memory_order_seq_cst;
}

static bool is_full_fence(const event_t *event)
{
    return is_seq_cst(event) && !event->location;
}

static bool same_location(const event_t *a, const event_t *b)
{
    return a->location && a->location == b->location;
}

static bool happens_before(const event_t *a, const event_t *b)
{
    return a != b && history_has(b->history, a);
}

static bool precedes_elsewhere(const event_t *a, const event_t *b)
{
    return a->thread == b->thread && a < b && !same_location(a, b);
}

/* Along one location: a store, then the loads of it, then the next store. The paper's eco. */
static bool is_earlier_at_location(const event_t *a, const event_t *b)
{
    return same_location(a, b) && (a->written ? 2 * a->written->rank : 2 * a->read->rank + 1) <
                                      (b->written ? 2 * b->written->rank : 2 * b->read->rank + 1);
}

/* The paper's scb, but for its paths. */
static bool is_directly_before(const event_t *a, const event_t *b)
{
    return (happens_before(a, b) && (a->thread == b->thread || same_location(a, b))) ||
           (b->written && is_earlier_at_location(a, b));
}

static bool fence_before(const event_t *a, const event_t *b)
{
    return is_full_fence(a) && happens_before(a, b);
}

static bool before_fence(const event_t *a, const event_t *b)
{
    return is_full_fence(b) && happens_before(a, b);
}

static bool leaves_seq_cst(const event_t *a, const event_t *b)
{
    return a == b ? is_seq_cst(a) : fence_before(a, b);
}

static bool enters_seq_cst(const event_t *a, const event_t *b)
{
    return a == b ? is_seq_cst(a) : before_fence(a, b);
}

static bool between_fences(const event_t *a, const event_t *b)
{
    return is_full_fence(a) && before_fence(a, b);
}

bool graph_is_allowed(const graph_t *graph)
{
    relation_t happens = {0}, along_location = {0}, before = {0}, order = {0};
    add_pairs(graph, &happens, happens_before);
    add_pairs(graph, &along_location, is_earlier_at_location);
    add_pairs(graph, &before, is_directly_before);
    add_paths(graph, &before, precedes_elsewhere, &happens, precedes_elsewhere);

    add_paths(graph, &order, leaves_seq_cst, &before, enters_seq_cst);
    add_pairs(graph, &order, between_fences);
    add_paths(graph, &order, fence_before, &along_location, before_fence);

    add_chains(graph, &order, &order, &order); /* in place, this is Warshall's closure */
    for (unsigned a = 0; a < graph->count; a++)
        if (has(&order, a, a))
            return false;
    return true;
}

static void describe_store(FILE *out, const char *verb, const store_t *store)
{
    uint64_t value;
    if (!store)
        return;
    memcpy(&value, store->value, sizeof value);
    fprintf(out, ", %s %#" PRIx64 " (store %u)", verb, value, store->rank);
}

char *graph_describe(const graph_t *graph, const char *title)
{
    static const char *const orders[] = {"relaxed", "consume", "acquire",
                                         "release", "acq_rel", "seq_cst"};
    static char text[GRAPH_EVENTS * 256];
    FILE *out = fmemopen(text, sizeof text, "w");
    fprintf(out, "%s\n", title);
    for (const event_t *event = graph->events; event < graph->events + graph->count; event++) {
        fprintf(out, "thread %u, %s: %s %s", event->thread + 1, event->site.function,
                orders[event->site.order], event->site.text);
        describe_store(out, "reads", event->read);
        describe_store(out, "writes", event->written);
        fputc('\n', out);
    }
    fclose(out);
    return text;
}
