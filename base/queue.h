/* A priority queue, lowest key first, whose items carry their own node and so can be re-keyed or
 * removed in O(log n). A zeroed queue is empty and a zeroed node is in no queue. */
#ifndef STREAMD_BASE_QUEUE_H
#define STREAMD_BASE_QUEUE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct queue_node {
    uint32_t place; /* from 1 */
} queue_node_t;

typedef struct queue_item {
    double key;
    queue_node_t *node;
} queue_item_t;

typedef struct queue {
    queue_item_t *items;
    size_t count;
    size_t capacity;
} queue_t;

/* Makes room for `count` nodes in all. False if memory runs out. */
bool queue_reserve(queue_t *queue, size_t count);

/* Adds the node, or changes its key. A node whose room was not reserved stays out if memory runs
 * out. */
void queue_put(queue_t *queue, queue_node_t *node, double key);

/* Does nothing to a node that is in no queue. */
void queue_remove(queue_t *queue, queue_node_t *node);

void queue_free(queue_t *queue);

#define QUEUE_WALK_STEPS 32

/* Starts zeroed. */
typedef struct queue_walk {
    unsigned steps, count;
    size_t places[QUEUE_WALK_STEPS + 1]; /* not yet visited, though their parents were */
} queue_walk_t;

/* The node with the next lowest key, or NULL after the last or QUEUE_WALK_STEPS of them. The queue
 * must not change meanwhile. */
queue_node_t *queue_walk(const queue_t *queue, queue_walk_t *walk);

static inline queue_node_t *queue_first(const queue_t *queue)
{
    return queue->count ? queue->items[1].node : NULL;
}

static inline double queue_first_key(const queue_t *queue)
{
    return queue->count ? queue->items[1].key : INFINITY;
}

#endif
