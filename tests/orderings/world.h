/* A real client, and the daemon's side of its table and region, set up in one process for the
 * checker. There is one asset of one block. */
#ifndef STREAMD_TESTS_ORDERINGS_WORLD_H
#define STREAMD_TESTS_ORDERINGS_WORLD_H

#include "tests/orderings/instrument.h"

#include "client/state.h"
#include "daemon/core/heap/table.h"

#define HEAP_UNITS 16
#define START_UNIT 4
#define MOST_BLOCK_BYTES (3 * HEAP_UNIT)

typedef struct world {
    streamd_client *client;
    streamd_use use;
    table_writer_t writer;
    entry_facts_t facts;
    uint32_t entry, serial, slot;
    uint8_t bytes[MOST_BLOCK_BYTES]; /* of the asset */
    uint8_t heap[HEAP_UNITS * HEAP_UNIT];
} world_t;

extern world_t world;

/* Nothing is published yet. */
void world_open(uint32_t block_units, uint32_t max_handles);

/* These do what the core does. */
void world_publish(void);
void world_move(uint32_t from_unit, uint32_t to_unit); /* the block is claimed */
void world_evict(uint32_t unit);

static inline uint64_t world_owner(void)
{
    return block_owner(1, 0);
}

bool world_has_bytes(const uint8_t *bytes);

/* No execution fails, and between them they reach exactly `outcomes`. */
void expect_sound(const scenario_t *scenario, uint32_t outcomes);

/* With that one order weakened, an execution fails. */
void expect_needed(const scenario_t *scenario, const char *function, const char *text,
                   memory_order order);

#endif
