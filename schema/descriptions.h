/* The formats of assets, whether or not they are in the heap. They follow the table in its shared
 * memory, and the daemon alone writes them.
 *
 * Records are taken in order and form binary tries over the bits of their IDs. Unlike a hash table,
 * that touches only as many pages as the records fill, and never has to be rebuilt as it grows. */
#ifndef STREAMD_SCHEMA_DESCRIPTIONS_H
#define STREAMD_SCHEMA_DESCRIPTIONS_H

#include "schema/table.h"

#define DESCRIPTION_ROOT_BITS 8

/* A record's number plus one, or zero. */
typedef _Atomic uint32_t description_link_t;

typedef struct description_facts {
    uint64_t bytes; /* as in entry_facts_t, like all but `status` */
    uint64_t stamp;
    uint32_t loop_start;
    uint32_t loop_end;
    uint32_t sample_rate;
    uint32_t name_check;
    uint16_t channels;
    uint8_t kind;  /* with an error, the kind that was asked for */
    int8_t status; /* a streamd_status: OK, an error, or PENDING after a change to the file */
    uint32_t reserved;
} description_facts_t;

typedef struct description {
    _Atomic uint64_t id;
    description_link_t children[2];
    _Atomic uint64_t version; /* odd while `id` or `facts` is being written */
    description_facts_t facts;
} description_t;

typedef struct descriptions {
    description_link_t roots[1U << DESCRIPTION_ROOT_BITS];
    description_t records[];
} descriptions_t;

static_assert(sizeof(description_t) == 64, "the layout is fixed");

/* NULL for a daemon of release 1.0. */
static inline descriptions_t *descriptions_of(table_header_t *header)
{
    return header->descriptions_offset ? (void *)((char *)header + header->descriptions_offset)
                                       : NULL;
}

/* The link that leads to the asset's record, or the empty one that would. For a reader that the
 * daemon overtakes, it may lead to any record. */
static inline description_link_t *description_link(descriptions_t *all, uint64_t id)
{
    uint64_t path = id * 0x9e3779b97f4a7c15U;
    description_link_t *link = &all->roots[path >> (64 - DESCRIPTION_ROOT_BITS)];
    for (int bit = 63 - DESCRIPTION_ROOT_BITS; bit >= 0; bit--) {
        uint32_t item = atomic_load(link);
        if (!item || atomic_load(&all->records[item - 1].id) == id)
            break;
        link = &all->records[item - 1].children[path >> bit & 1];
    }
    return link;
}

#endif
