/* The writing side of schema/descriptions.h, for the loop's thread. */
#ifndef STREAMD_SERVER_DESCRIPTION_WRITER_H
#define STREAMD_SERVER_DESCRIPTION_WRITER_H

#include "daemon/core/types/vocabulary.h"
#include "schema/descriptions.h"

typedef struct description_writer {
    descriptions_t *all;
    uint32_t count;
    uint32_t capacity;
} description_writer_t;

/* The size of a table of `table_bytes` together with its descriptions, within `limit` if a few
 * records fit there. */
size_t description_writer_extend(size_t table_bytes, size_t limit);

/* The descriptions take the zeroed bytes [start, end) of the table's memory. */
void description_writer_init(description_writer_t *writer, table_header_t *header, size_t start,
                             size_t end);

/* NULL if the asset has no record. */
description_t *description_writer_find(const description_writer_t *writer, uint64_t id);

/* With an error, only the format's kind counts. False if the asset has no record and none is free.
 */
bool description_writer_put(description_writer_t *writer, const char *name, streamd_status status,
                            const asset_format_t *format);

/* Has the record say PENDING until it is put again. */
void description_writer_outdate(description_t *record);

void description_writer_clear(description_writer_t *writer);

#endif
