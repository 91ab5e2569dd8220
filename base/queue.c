#include "base/queue.h"

#include "base/memory.h"

#include <stdlib.h>

static void put_at(queue_t *queue, size_t place, queue_item_t item)
{
    queue->items[place] = item;
    item.node->place = (uint32_t)place;
}

static void settle(queue_t *queue, size_t place, queue_item_t item)
{
    for (; place > 1 && item.key < queue->items[place / 2].key; place /= 2)
        put_at(queue, place, queue->items[place / 2]);
    for (size_t child; (child = 2 * place) <= queue->count; place = child) {
        child += child < queue->count && queue->items[child + 1].key < queue->items[child].key;
        if (queue->items[child].key >= item.key)
            break;
        put_at(queue, place, queue->items[child]);
    }
    put_at(queue, place, item);
}

bool queue_reserve(queue_t *queue, size_t count)
{
    return RESERVE(queue->items, queue->capacity, count + 1);
}

void queue_put(queue_t *queue, queue_node_t *node, double key)
{
    if (!node->place && !queue_reserve(queue, queue->count + 1))
        return;
    settle(queue, node->place ? node->place : ++queue->count, (queue_item_t){key, node});
}

void queue_remove(queue_t *queue, queue_node_t *node)
{
    if (!node->place)
        return;
    queue_item_t last = queue->items[queue->count--];
    if (last.node != node)
        settle(queue, node->place, last);
    node->place = 0;
}

void queue_free(queue_t *queue)
{
    memory_free(queue->items);
    *queue = (queue_t){0};
}

queue_node_t *queue_walk(const queue_t *queue, queue_walk_t *walk)
{
    if (!walk->steps && queue->count)
        walk->places[walk->count++] = 1;
    if (!walk->count || walk->steps == QUEUE_WALK_STEPS)
        return NULL;
    size_t *lowest = walk->places;
    for (size_t *each = lowest + 1; each < walk->places + walk->count; each++)
        lowest = queue->items[*each].key < queue->items[*lowest].key ? each : lowest;
    size_t place = *lowest;
    *lowest = walk->places[--walk->count];
    for (size_t child = 2 * place; child <= 2 * place + 1 && child <= queue->count; child++)
        walk->places[walk->count++] = child;
    walk->steps++;
    return queue->items[place].node;
}
