/* A set of objects whose first member is a uint64_t ID, or else a map from IDs to numbers, for one
 * thread at a time. It grows by splitting one shard of 16 KiB, so an addition takes about the same
 * time in a map of any size. A zeroed map is empty. */
#ifndef STREAMD_BASE_ID_MAP_H
#define STREAMD_BASE_ID_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct id_map {
    struct id_shard **shards; /* by the first `bits` bits of an ID's hash */
    size_t count;
    unsigned bits;
} id_map_t;

void *id_map_find(const id_map_t *map, uint64_t id);

/* The object's ID must not be in the map yet. False, with the map unchanged, if memory runs out. */
bool id_map_add(id_map_t *map, void *object);

/* Allocates a zeroed object with this ID, and adds it. NULL if memory runs out. */
void *id_map_add_new(id_map_t *map, uint64_t id, size_t bytes);

/* Returns the object that was removed, or NULL. */
void *id_map_remove(id_map_t *map, uint64_t id);

/* For a map of numbers. Zero stands for none, and cannot be set. False if memory runs out. */
uintptr_t id_map_number(const id_map_t *map, uint64_t id);
bool id_map_set_number(id_map_t *map, uint64_t id, uintptr_t number);

/* Visits every object, in an order that depends only on the calls made so far. The map must not
 * change meanwhile. */
void id_map_each(const id_map_t *map, void (*visit)(void *object, void *user), void *user);

/* Empties the map, passing each object to `destroy` unless that is NULL. */
void id_map_clear(id_map_t *map, void (*destroy)(void *object));

#endif
