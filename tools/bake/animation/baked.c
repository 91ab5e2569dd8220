#include "tools/bake/animation/baked.h"

#include <math.h>
#include <string.h>

uint32_t baked_add(baked_t *baked, character_table_t table, const void *rows, size_t count)
{
    uint32_t first = baked_count(baked, table);
    bytes_append(&baked->tables[table], rows, count * character_row_bytes(table));
    return first;
}

uint32_t baked_add_text(baked_t *baked, const char *text)
{
    return baked_add(baked, CHARACTER_TEXT, text, strlen(text) + 1);
}

uint32_t baked_count(const baked_t *baked, character_table_t table)
{
    return (uint32_t)(baked->tables[table].size / character_row_bytes(table));
}

void *baked_row(const baked_t *baked, character_table_t table, uint32_t index)
{
    return baked->tables[table].data + (size_t)index * character_row_bytes(table);
}

const char *baked_text(const baked_t *baked, uint32_t offset)
{
    return baked_row(baked, CHARACTER_TEXT, offset);
}

float baked_size(const baked_t *baked)
{
    const float *extent = baked->header.extent;
    return fmaxf(extent[0], fmaxf(extent[1], extent[2]));
}

bytes_t baked_pack(const baked_t *baked)
{
    character_header_t header = baked->header;
    memcpy(header.magic, CHARACTER_MAGIC, sizeof header.magic);
    header.version = CHARACTER_VERSION;

    bytes_t file = {0};
    bytes_append(&file, NULL, sizeof header);
    for (character_table_t table = 0; table < CHARACTER_TABLES; table++) {
        header.tables[table] = (character_range_t){(uint32_t)file.size, baked_count(baked, table)};
        bytes_append(&file, baked->tables[table].data, baked->tables[table].size);
        bytes_append(&file, NULL, -file.size % 4);
    }
    header.bytes = (uint32_t)file.size;
    memcpy(file.data, &header, sizeof header);
    return file;
}

void baked_free(baked_t *baked)
{
    for (character_table_t table = 0; table < CHARACTER_TABLES; table++)
        free(baked->tables[table].data);
}
