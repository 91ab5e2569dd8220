/* An attachment becomes one more part, moved into bind space and weighted to its socket's bone, so
 * that skinning, batching and drawing need not know about it. */
#include "client/gl/crowd/affine.h"
#include "client/gl/crowd/character.h"
#include "schema/sized.h"

#include <math.h>

#define MAX_ROWS (1U << 24)

static bool is_valid(const streamd_character *character, const streamd_attachment *attachment)
{
    if (!character_has(character, CHARACTER_SOCKETS, attachment->socket) || !attachment->name ||
        !attachment->positions || !attachment->normals || !attachment->indices ||
        attachment->index_count % 3 || attachment->index_count > MAX_ROWS ||
        attachment->vertex_count > MAX_ROWS)
        return false;
    for (uint32_t i = 0; i < attachment->index_count; i++)
        if (attachment->indices[i] >= attachment->vertex_count)
            return false;
    return floats_are_finite(attachment->positions, 3 * attachment->vertex_count) &&
           floats_are_finite(attachment->normals, 3 * attachment->vertex_count);
}

/* Returns the table's new address, or its old one if it could not grow. */
static void *grown(character_file_t *file, character_table_t table, void *rows, size_t more,
                   bool *fits)
{
    void *moved = account_resize(&file->account, rows, character_rows(file, table) + more,
                                 character_row_bytes(table));
    *fits &= moved != NULL;
    return moved ? moved : rows;
}

static character_vertex_t bind_vertex(const character_socket_t *socket, const float *position,
                                      const float *normal)
{
    affine_t bind = affine_from_rows(socket->bind);
    affine_t inverse = affine_inverse(bind);
    character_vertex_t vertex = {
        .weights = {UINT16_MAX}, .bones = {(uint8_t)socket->bone}, .color = {255, 255, 255, 255}};
    float turned[3] = {0};
    for (int row = 0; row < 3; row++) {
        vertex.position[row] = bind.m[row][3];
        for (int column = 0; column < 3; column++) {
            vertex.position[row] += bind.m[row][column] * position[column];
            turned[row] += inverse.m[column][row] * normal[column];
        }
    }
    float length = hypotf(hypotf(turned[0], turned[1]), turned[2]);
    for (int i = 0; i < 3 && length > 0; i++)
        vertex.normal[i] = (int16_t)lrintf(turned[i] / length * INT16_MAX);
    return vertex;
}

static void append_mesh(streamd_character *character, const streamd_attachment *attachment)
{
    character_file_t *file = &character->file;
    character_range_t *tables = file->header.tables;
    const character_socket_t *socket = &file->sockets[attachment->socket];
    affine_t bind = affine_from_rows(socket->bind);
    bool mirrored = affine_determinant(&bind) < 0;

    for (uint32_t i = 0; i < attachment->index_count; i++) {
        uint32_t corner = mirrored ? i - i % 3 + 2 - i % 3 : i;
        file->indices[tables[CHARACTER_INDICES].count++] =
            tables[CHARACTER_VERTICES].count + attachment->indices[corner];
    }
    for (uint32_t i = 0; i < attachment->vertex_count; i++) {
        character_vertex_t vertex =
            bind_vertex(socket, attachment->positions + 3 * i, attachment->normals + 3 * i);
        const float *at = vertex.position;
        float reach =
            hypotf(hypotf(at[0] - bind.m[0][3], at[1] - bind.m[1][3]), at[2] - bind.m[2][3]);
        character->attachment_reach = fmaxf(character->attachment_reach, reach);
        file->vertices[tables[CHARACTER_VERTICES].count++] = vertex;
    }
}

static void append_part(character_file_t *file, const streamd_attachment *attachment)
{
    character_range_t *tables = file->header.tables;
    character_part_t part = {
        .name = tables[CHARACTER_TEXT].count,
        .flags = attachment->hidden ? CHARACTER_PART_HIDDEN : 0,
        .image = CHARACTER_NONE,
        .influences = 1,
        .color = {1, 1, 1, 1},
    };
    const float *color = attachment->color;
    if (color[0] != 0 || color[1] != 0 || color[2] != 0 || color[3] != 0)
        memcpy(part.color, color, sizeof part.color);
    for (size_t lod = 0; lod < CHARACTER_MAX_LODS; lod++)
        part.lods[lod] =
            (character_range_t){tables[CHARACTER_INDICES].count, attachment->index_count};

    size_t name_bytes = strlen(attachment->name) + 1;
    memcpy(file->text + part.name, attachment->name, name_bytes);
    tables[CHARACTER_TEXT].count += (uint32_t)name_bytes;
    file->parts[tables[CHARACTER_PARTS].count++] = part;
}

/* Points the attachment at a copy of its arrays and name: one block, which `positions` begins. */
static bool copy_arrays(account_t *account, streamd_attachment *attachment)
{
    size_t vectors = 3 * sizeof(float) * attachment->vertex_count;
    size_t indices = sizeof(uint32_t) * attachment->index_count;
    size_t name = strlen(attachment->name) + 1;
    char *block = account_new(account, 1, 2 * vectors + indices + name);
    if (!block)
        return false;
    attachment->positions = memcpy(block, attachment->positions, vectors);
    attachment->normals = memcpy(block + vectors, attachment->normals, vectors);
    attachment->indices = memcpy(block + 2 * vectors, attachment->indices, indices);
    attachment->name = memcpy(block + 2 * vectors + indices, attachment->name, name);
    return true;
}

streamd_status streamd_character_attach(streamd_character *character,
                                        const streamd_attachment *attachment)
{
    streamd_attachment *copy = SIZED_TAKE(streamd_attachment, attachment, hidden);
    if (!character || !copy || !is_valid(character, copy))
        return STREAMD_ERROR_ARGUMENT;
    character_file_t *file = &character->file;
    if (character_rows(file, CHARACTER_PARTS) == CHARACTER_MAX_PARTS)
        return STREAMD_ERROR_NO_ROOM;

    /* First, since the name may point into the text that is about to move. */
    streamd_attachment *kept = account_resize(&file->account, character->attachments,
                                              character->attachment_count + 1, sizeof *kept);
    character->attachments = kept ? kept : character->attachments;
    if (!kept || !copy_arrays(&file->account, copy))
        return STREAMD_ERROR_NO_MEMORY;
    bool fits = true;
    file->text = grown(file, CHARACTER_TEXT, file->text, strlen(copy->name) + 1, &fits);
    file->parts = grown(file, CHARACTER_PARTS, file->parts, 1, &fits);
    file->vertices = grown(file, CHARACTER_VERTICES, file->vertices, copy->vertex_count, &fits);
    file->indices = grown(file, CHARACTER_INDICES, file->indices, copy->index_count, &fits);
    if (!fits) {
        account_free(&file->account, (void *)copy->positions);
        return STREAMD_ERROR_NO_MEMORY;
    }
    append_part(file, copy);
    append_mesh(character, copy);
    kept[character->attachment_count++] = *copy;
    return STREAMD_OK;
}
