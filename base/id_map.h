/* A set of objects whose first member is a uint64_t ID, for one thread at a time. It is sharded so
 * that growing never rehashes more than a small part at once. A zeroed map is empty. */
#ifndef STREAMD_BASE_ID_MAP_H
#define STREAMD_BASE_ID_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ID_MAP_SHARDS 32

typedef struct id_map {
    struct id_shard *shards[ID_MAP_SHARDS];
    size_t count;
} id_map_t;

void *id_map_find(const id_map_t *map, uint64_t id);

/* The object's ID must not be in the map yet. False, with the map unchanged, if memory runs out. */
bool id_map_add(id_map_t *map, void *object);

/* Allocates a zeroed object with this ID, and adds it. NULL if memory runs out. */
void *id_map_add_new(id_map_t *map, uint64_t id, size_t bytes);

/* Returns the object that was removed, or NULL. */
void *id_map_remove(id_map_t *map, uint64_t id);

/* Visits every object, in an order that depends only on the calls made so far. The map must not
 * change meanwhile. */
void id_map_each(const id_map_t *map, void (*visit)(void *object, void *user), void *user);

/* Empties the map, passing each object to `destroy` unless that is NULL. */
void id_map_clear(id_map_t *map, void (*destroy)(void *object));

#endif
