/* Makes a new bake of a character answer to the numbers that the game has from an older one. Clips
 * and sockets keep their rows, by name, and new ones follow. One that is gone keeps its row too: a
 * clip then has an empty file name, and a socket no bone. */
#include "client/gl/crowd/character.h"

typedef struct table {
    char *rows;
    uint32_t count;
    size_t stride;
    size_t name_at;
} table_t;

static table_t table_of(const character_file_t *file, character_table_t which)
{
    bool clips = which == CHARACTER_CLIPS;
    return (table_t){clips ? (char *)file->clips : (char *)file->sockets,
                     character_rows(file, which), character_row_bytes(which),
                     clips ? offsetof(character_clip_t, name) : offsetof(character_socket_t, name)};
}

static uint32_t *name_in(const table_t *table, uint32_t row)
{
    return (void *)(table->rows + row * table->stride + table->name_at);
}

static bool add_gone_row(character_file_t *file, character_table_t which, table_t *table,
                         const char *name)
{
    uint32_t *text_bytes = &file->header.tables[CHARACTER_TEXT].count;
    size_t bytes = strlen(name) + 1;
    char *text = account_resize(&file->account, file->text, *text_bytes + bytes, 1);
    if (!text)
        return false;
    file->text = text;
    memcpy(text + *text_bytes, name, bytes);
    void *row = table->rows + table->count++ * table->stride;
    if (which == CHARACTER_CLIPS)
        *(character_clip_t *)row =
            (character_clip_t){.name = *text_bytes, .file = *text_bytes - 1, .frames = 1};
    else
        *(character_socket_t *)row =
            (character_socket_t){.name = *text_bytes, .bone = CHARACTER_NONE};
    *text_bytes += (uint32_t)bytes;
    return true;
}

/* Marks the row as taken by clearing its name. */
static void move_row(table_t *from, uint32_t row, table_t *to)
{
    memcpy(to->rows + to->count++ * to->stride, from->rows + row * from->stride, to->stride);
    *name_in(from, row) = CHARACTER_NONE;
}

static uint32_t find_row(const table_t *table, const char *text, const char *name, uint32_t guess)
{
    for (uint32_t i = 0; i < table->count; i++) {
        uint32_t row = (guess + i) % table->count;
        if (*name_in(table, row) != CHARACTER_NONE && !strcmp(text + *name_in(table, row), name))
            return row;
    }
    return CHARACTER_NONE;
}

static bool keep_numbers(character_file_t *file, const character_file_t *old,
                         character_table_t which)
{
    table_t known = table_of(old, which);
    table_t baked = table_of(file, which);
    table_t merged = {account_new(&file->account, (size_t)known.count + baked.count, baked.stride),
                      0, baked.stride, baked.name_at};
    if (!merged.rows)
        return false;
    bool fits = true;
    for (uint32_t i = 0; i < known.count && fits; i++) {
        const char *name = old->text + *name_in(&known, i);
        uint32_t row = find_row(&baked, file->text, name, i);
        if (row == CHARACTER_NONE)
            fits = add_gone_row(file, which, &merged, name);
        else
            move_row(&baked, row, &merged);
    }
    for (uint32_t row = 0; row < baked.count; row++)
        if (*name_in(&baked, row) != CHARACTER_NONE)
            move_row(&baked, row, &merged);

    account_free(&file->account, baked.rows);
    if (which == CHARACTER_CLIPS)
        file->clips = (void *)merged.rows;
    else
        file->sockets = (void *)merged.rows;
    file->header.tables[which].count = merged.count;
    return fits;
}

streamd_status character_inherit(streamd_character *character, const streamd_character *old,
                                 const char **problem)
{
    if (!keep_numbers(&character->file, &old->file, CHARACTER_CLIPS) ||
        !keep_numbers(&character->file, &old->file, CHARACTER_SOCKETS))
        return STREAMD_ERROR_NO_MEMORY;
    for (uint32_t i = 0; i < old->attachment_count; i++) {
        streamd_status status = streamd_character_attach(character, &old->attachments[i]);
        if (status != STREAMD_OK) {
            *problem = status == STREAMD_ERROR_NO_MEMORY
                           ? NULL
                           : "the new bake lacks the socket of an attachment, or has too many "
                             "parts to take it; restore the socket, or restart the game";
            return status;
        }
    }
    return STREAMD_OK;
}
