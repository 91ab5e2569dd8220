/* The tables of a character file while they are being filled. Zeroed is empty. */
#ifndef STREAMD_BAKE_ANIMATION_BAKED_H
#define STREAMD_BAKE_ANIMATION_BAKED_H

#include "schema/character.h"
#include "tools/bake/animation/files.h"

typedef struct baked {
    character_header_t header;
    bytes_t tables[CHARACTER_TABLES];
} baked_t;

/* Returns the index of the first new row. */
uint32_t baked_add(baked_t *baked, character_table_t table, const void *rows, size_t count);
uint32_t baked_add_text(baked_t *baked, const char *text);

uint32_t baked_count(const baked_t *baked, character_table_t table);

/* Both last until the table next grows. */
void *baked_row(const baked_t *baked, character_table_t table, uint32_t index);
const char *baked_text(const baked_t *baked, uint32_t offset);

/* The largest extent: what tolerances are relative to. */
float baked_size(const baked_t *baked);

/* The whole file. The caller frees its data. */
bytes_t baked_pack(const baked_t *baked);

void baked_free(baked_t *baked);

#endif
