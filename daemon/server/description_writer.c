#include "daemon/server/description_writer.h"

#include "base/numbers.h"
#include "schema/names.h"
#include "schema/region.h"

#define FEWEST_RECORDS 64U
#define USUAL_RECORDS 65536U

size_t description_writer_extend(size_t table_bytes, size_t limit)
{
    size_t start = table_bytes + sizeof(descriptions_t);
    uint64_t fitting = limit > start ? (limit - start) / sizeof(description_t) : 0;
    return start + max_u64(min_u64(fitting, USUAL_RECORDS), FEWEST_RECORDS) * sizeof(description_t);
}

void description_writer_init(description_writer_t *writer, table_header_t *header, size_t start,
                             size_t end)
{
    header->descriptions_offset = (uint32_t)start;
    size_t capacity = (end - start - sizeof(descriptions_t)) / sizeof(description_t);
    *writer = (description_writer_t){descriptions_of(header), .capacity = (uint32_t)capacity};
}

description_t *description_writer_find(const description_writer_t *writer, uint64_t id)
{
    uint32_t item = PEEK(*description_link(writer->all, id));
    return item ? &writer->all->records[item - 1] : NULL;
}

static void write_record(description_t *record, uint64_t id, const description_facts_t *facts)
{
    /* A reader gives up on a record that is being written, so an unchanged one is left alone. */
    if (PEEK(record->id) == id && !memcmp(&record->facts, facts, sizeof *facts))
        return;
    uint64_t version = PEEK(record->version);
    POKE(record->version, version + 1);
    atomic_thread_fence(memory_order_release);
    POKE(record->id, id);
    record->facts = *facts;
    atomic_store_explicit(&record->version, version + 2, memory_order_release);
}

bool description_writer_put(description_writer_t *writer, const char *name, streamd_status status,
                            const asset_format_t *format)
{
    if (format->loop_end > UINT32_MAX)
        status = STREAMD_ERROR_UNSUPPORTED;
    description_facts_t facts = {.bytes = format->bytes,
                                 .stamp = format->stamp,
                                 .loop_start = (uint32_t)format->loop_start,
                                 .loop_end = (uint32_t)format->loop_end,
                                 .sample_rate = format->sample_rate,
                                 .name_check = name_check(name),
                                 .channels = (uint16_t)format->channels,
                                 .kind = (uint8_t)format->kind,
                                 .status = (int8_t)status};
    uint64_t id = name_id(name);
    description_link_t *link = description_link(writer->all, id);
    uint32_t item = PEEK(*link);
    if (!item && writer->count == writer->capacity)
        return false;
    description_t *record = &writer->all->records[item ? item - 1 : writer->count];
    write_record(record, id, &facts);
    if (!item) {
        POKE(record->children[0], 0);
        POKE(record->children[1], 0);
        atomic_store(link, ++writer->count);
    }
    return true;
}

void description_writer_outdate(description_t *record)
{
    description_facts_t facts = record->facts;
    facts.status = STREAMD_PENDING;
    write_record(record, PEEK(record->id), &facts);
}

void description_writer_clear(description_writer_t *writer)
{
    for (size_t i = 0; i < 1U << DESCRIPTION_ROOT_BITS; i++)
        atomic_store(&writer->all->roots[i], 0);
    writer->count = 0;
}
