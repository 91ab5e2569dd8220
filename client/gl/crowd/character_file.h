/* Reads a baked character from untrusted bytes. After a successful parse every index and name in
 * it is in range, and every number is finite. */
#ifndef STREAMD_CROWD_CHARACTER_FILE_H
#define STREAMD_CROWD_CHARACTER_FILE_H

#include "client/gl/crowd/account.h"
#include "schema/character.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct character_file {
    account_t account;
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

/* The one problem that the parsers return which is not the file's. */
extern const char parse_no_memory[];

static inline streamd_status parse_status(const char *problem)
{
    return problem == parse_no_memory ? STREAMD_ERROR_NO_MEMORY : STREAMD_ERROR_BAD_FILE;
}

/* Copies the tables. Returns NULL, or what is wrong; then there is nothing to free. */
const char *character_file_parse(const void *bytes, size_t size, character_file_t *file);
const char *character_file_parse_with(streamd_allocator allocator, const void *bytes, size_t size,
                                      character_file_t *file);
void character_file_free(character_file_t *file);

static inline uint32_t character_rows(const character_file_t *file, character_table_t table)
{
    return file->header.tables[table].count;
}

bool floats_are_finite(const float *values, size_t count);

#endif
