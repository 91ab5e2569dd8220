/* Finds a registered name by its ID. The index comes in levels, each eight times the last, so a
 * small game touches a few pages of it and a large one never waits for a rehash. */
#ifndef STREAMD_CLIENT_NAMES_H
#define STREAMD_CLIENT_NAMES_H

#include "client/client.h"

/* Level n indexes the names numbered below this, that no earlier level does. */
static inline uint32_t name_level_limit(unsigned level)
{
    return 2048U << (3 * level);
}

static inline uint32_t names_find(const streamd_client *client, uint64_t id, bool is_context)
{
    for (unsigned level = 0; level < NAME_LEVELS && client->name_index[level]; level++) {
        uint32_t mask = 2 * name_level_limit(level) - 1;
        for (uint32_t cell = index_hash(id) & mask;; cell = (cell + 1) & mask) {
            uint32_t item =
                atomic_load_explicit(&client->name_index[level][cell], memory_order_acquire);
            if (!item)
                break;
            if (client->names[item - 1].id == id &&
                (client->region.names[item - 1].kind == NAME_KIND_CONTEXT) == is_context)
                return item - 1;
        }
    }
    return TABLE_NONE;
}

#endif
