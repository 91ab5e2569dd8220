/* Reads a baked character from untrusted bytes. After a successful parse every index and name in
 * it is in range, and every number is finite. */
#ifndef STREAMD_CROWD_CHARACTER_FILE_H
#define STREAMD_CROWD_CHARACTER_FILE_H

#include "schema/character.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct character_file {
    character_header_t header;
    char *text;
    character_bone_t *bones;
    character_socket_t *sockets;
    character_part_t *parts;
    character_vertex_t *vertices;
    uint32_t *indices;
    character_image_t *images;
    uint32_t *pixels;
    character_clip_t *clips;
    character_event_t *events;
} character_file_t;

/* Copies the tables. Returns NULL, or what is wrong; then there is nothing to free. */
const char *character_file_parse(const void *bytes, size_t size, character_file_t *file);
void character_file_free(character_file_t *file);

static inline uint32_t character_rows(const character_file_t *file, character_table_t table)
{
    return file->header.tables[table].count;
}

bool floats_are_finite(const float *values, size_t count);

#endif
