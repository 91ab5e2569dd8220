/* Finds a registered name by its ID. The index comes in levels, each eight times the last, so a
 * small game touches a few pages of it and a large one never waits for a rehash. */
#ifndef STREAMD_CLIENT_NAMES_H
#define STREAMD_CLIENT_NAMES_H

#include "client/state.h"

/* Level n indexes the names numbered below this, that no earlier level does. */
static inline uint32_t name_level_limit(unsigned level)
{
    return 2048U << (3 * level);
}

/* A cell holds a name's number plus one, and this bit for a context's. */
#define NAME_CELL_CONTEXT 0x80000000U

/* Out of range for a name of the other sort, or an empty cell. */
static inline uint32_t name_cell_number(uint32_t item, bool is_context)
{
    return (item ^ (is_context ? NAME_CELL_CONTEXT : 0)) - 1;
}

/* An ID is a hash already. */
static inline uint32_t name_cell(uint64_t id)
{
    return (uint32_t)(id ^ id >> 32);
}

uint32_t names_search(const streamd_client *client, uint64_t id, bool is_context);

/* The name's number, or TABLE_NONE. Most are in the first cell that is tried. */
static inline uint32_t names_find(const streamd_client *client, uint64_t id, bool is_context)
{
    _Atomic uint32_t *cell = &client->names.index[0][name_cell(id) % (2 * name_level_limit(0))];
    uint32_t number =
        name_cell_number(atomic_load_explicit(cell, memory_order_acquire), is_context);
    if (LIKELY(number < REGION_MAX_NAMES && client->names.known[number].id == id))
        return number;
    return names_search(client, id, is_context);
}

#endif
