#include "client/gl/crowd/character_file.h"

#include "schema/clip.h"

#include <string.h>

#define DAMAGED(what) "the character file has " what ", so it is damaged; bake it again"

const char parse_no_memory[] = "there is not enough memory for the character or its clip";

bool floats_are_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static bool fits(uint64_t first, uint64_t count, uint64_t total)
{
    return first + count <= total;
}

static const char *read_header(const void *bytes, size_t size, character_header_t *header)
{
    static const char cut[] = "the character file is cut short; copy or bake it again";
    size_t magic = sizeof header->magic;
    if (size >= magic && memcmp(bytes, CLIP_MAGIC, magic) == 0)
        return "the file is a clip, not a character; load the .character file";
    if (size > 0 && memcmp(bytes, CHARACTER_MAGIC, size < magic ? size : magic) != 0)
        return "the file is not a baked character; make one with streamd-bake animation";
    if (size < sizeof *header)
        return cut;
    memcpy(header, bytes, sizeof *header);
    if (header->version != CHARACTER_VERSION)
        return "the character file is of another version; update streamd, or bake it again";
    if (size < header->bytes)
        return cut;
    if (size > header->bytes || size > CHARACTER_MAX_BYTES)
        return DAMAGED("the wrong length");

    for (character_table_t table = 0; table < CHARACTER_TABLES; table++) {
        character_range_t range = header->tables[table];
        if (!fits(range.first, (uint64_t)range.count * character_row_bytes(table), size))
            return DAMAGED("a table beyond its end");
    }
    if (header->lods < 1 || header->lods > CHARACTER_MAX_LODS ||
        !floats_are_finite(header->center, 3) || !floats_are_finite(header->extent, 3))
        return DAMAGED("a bad header");
    return NULL;
}

static void *copy_table(const char *bytes, character_file_t *file, character_table_t table,
                        bool *copied)
{
    character_range_t range = file->header.tables[table];
    void *copy = account_copy(&file->account, bytes + range.first,
                              (size_t)range.count * character_row_bytes(table));
    *copied &= copy != NULL;
    return copy;
}

static bool copy_tables(const void *bytes, character_file_t *file)
{
    bool copied = true;
    file->text = copy_table(bytes, file, CHARACTER_TEXT, &copied);
    file->bones = copy_table(bytes, file, CHARACTER_BONES, &copied);
    file->sockets = copy_table(bytes, file, CHARACTER_SOCKETS, &copied);
    file->parts = copy_table(bytes, file, CHARACTER_PARTS, &copied);
    file->vertices = copy_table(bytes, file, CHARACTER_VERTICES, &copied);
    file->indices = copy_table(bytes, file, CHARACTER_INDICES, &copied);
    file->images = copy_table(bytes, file, CHARACTER_IMAGES, &copied);
    file->pixels = copy_table(bytes, file, CHARACTER_PIXELS, &copied);
    file->clips = copy_table(bytes, file, CHARACTER_CLIPS, &copied);
    file->events = copy_table(bytes, file, CHARACTER_EVENTS, &copied);
    return copied;
}

static bool is_name(const character_file_t *file, uint32_t name)
{
    return name < character_rows(file, CHARACTER_TEXT);
}

static bool bone_is_valid(const character_file_t *file, uint32_t index)
{
    const character_bone_t *bone = &file->bones[index];
    return is_name(file, bone->name) && (bone->parent < index || bone->parent == CHARACTER_NONE) &&
           bone->end > index && bone->end <= character_rows(file, CHARACTER_BONES);
}

static bool socket_is_valid(const character_file_t *file, uint32_t index)
{
    const character_socket_t *socket = &file->sockets[index];
    return is_name(file, socket->name) && socket->bone < character_rows(file, CHARACTER_BONES) &&
           floats_are_finite(socket->bind[0], 4) && floats_are_finite(socket->bind[1], 4) &&
           floats_are_finite(socket->bind[2], 4);
}

static bool part_is_valid(const character_file_t *file, uint32_t index)
{
    const character_part_t *part = &file->parts[index];
    for (size_t lod = 0; lod < CHARACTER_MAX_LODS; lod++) {
        character_range_t range = part->lods[lod];
        if (range.count % 3 ||
            !fits(range.first, range.count, character_rows(file, CHARACTER_INDICES)))
            return false;
    }
    return is_name(file, part->name) && part->influences >= 1 && part->influences <= 4 &&
           (part->image < character_rows(file, CHARACTER_IMAGES) ||
            part->image == CHARACTER_NONE) &&
           floats_are_finite(part->color, 4) && isfinite(part->alpha_cutoff);
}

static bool vertex_is_valid(const character_file_t *file, uint32_t index)
{
    const character_vertex_t *vertex = &file->vertices[index];
    for (size_t i = 0; i < 4; i++)
        if (vertex->bones[i] >= character_rows(file, CHARACTER_BONES))
            return false;
    return vertex->weights[0] > 0 && floats_are_finite(vertex->position, 3) &&
           floats_are_finite(vertex->uv, 2);
}

static bool index_is_valid(const character_file_t *file, uint32_t index)
{
    return file->indices[index] < character_rows(file, CHARACTER_VERTICES);
}

static bool image_is_valid(const character_file_t *file, uint32_t index)
{
    const character_image_t *image = &file->images[index];
    return image->width >= 1 && image->width <= CHARACTER_MAX_IMAGE_SIDE && image->height >= 1 &&
           image->height <= CHARACTER_MAX_IMAGE_SIDE &&
           fits(image->first_pixel, image->width * image->height,
                character_rows(file, CHARACTER_PIXELS));
}

static bool clip_is_valid(const character_file_t *file, uint32_t index)
{
    const character_clip_t *clip = &file->clips[index];
    return is_name(file, clip->name) && is_name(file, clip->file) && clip->frames >= 1 &&
           clip->frames <= CLIP_MAX_FRAMES && isfinite(clip->duration) &&
           (clip->frames == 1 ? clip->duration == 0 : clip->duration >= CLIP_MIN_DURATION) &&
           isfinite(clip->radius) && isfinite(clip->stretch) && floats_are_finite(clip->travel, 3);
}

static bool event_is_valid(const character_file_t *file, uint32_t index)
{
    return is_name(file, file->events[index].name) && is_name(file, file->events[index].sound);
}

static const char *check_tables(const character_file_t *file)
{
    static const struct {
        character_table_t table;
        uint32_t least;
        uint32_t most;
        bool (*is_valid)(const character_file_t *file, uint32_t index);
        const char *problem;
    } checks[] = {
        {CHARACTER_BONES, 1, CHARACTER_MAX_BONES, bone_is_valid, DAMAGED("a bad skeleton")},
        {CHARACTER_SOCKETS, 0, UINT32_MAX, socket_is_valid, DAMAGED("a bad socket")},
        {CHARACTER_PARTS, 1, CHARACTER_MAX_PARTS, part_is_valid, DAMAGED("a bad mesh part")},
        {CHARACTER_VERTICES, 0, UINT32_MAX, vertex_is_valid, DAMAGED("a bad vertex")},
        {CHARACTER_INDICES, 0, UINT32_MAX, index_is_valid, DAMAGED("a bad triangle")},
        {CHARACTER_IMAGES, 0, CHARACTER_MAX_PARTS, image_is_valid, DAMAGED("a bad image")},
        {CHARACTER_CLIPS, 1, CHARACTER_MAX_CLIPS, clip_is_valid, DAMAGED("a bad clip table")},
        {CHARACTER_EVENTS, 0, CLIP_MAX_EVENTS, event_is_valid, DAMAGED("a bad event")},
    };
    uint32_t text_bytes = character_rows(file, CHARACTER_TEXT);
    if (text_bytes == 0 || file->text[text_bytes - 1] != '\0')
        return DAMAGED("bad names");

    for (size_t i = 0; i < sizeof checks / sizeof checks[0]; i++) {
        uint32_t rows = character_rows(file, checks[i].table);
        if (rows < checks[i].least || rows > checks[i].most)
            return checks[i].problem;
        for (uint32_t row = 0; row < rows; row++)
            if (!checks[i].is_valid(file, row))
                return checks[i].problem;
    }
    return NULL;
}

const char *character_file_parse(const void *bytes, size_t size, character_file_t *file)
{
    return character_file_parse_with((streamd_allocator){0}, bytes, size, file);
}

const char *character_file_parse_with(streamd_allocator allocator, const void *bytes, size_t size,
                                      character_file_t *file)
{
    *file = (character_file_t){.account.allocator = allocator};
    const char *problem = read_header(bytes, size, &file->header);
    if (!problem)
        problem = copy_tables(bytes, file) ? check_tables(file) : parse_no_memory;
    if (problem)
        character_file_free(file);
    return problem;
}

void character_file_free(character_file_t *file)
{
    account_free(&file->account, file->text);
    account_free(&file->account, file->bones);
    account_free(&file->account, file->sockets);
    account_free(&file->account, file->parts);
    account_free(&file->account, file->vertices);
    account_free(&file->account, file->indices);
    account_free(&file->account, file->images);
    account_free(&file->account, file->pixels);
    account_free(&file->account, file->clips);
    account_free(&file->account, file->events);
    *file = (character_file_t){0};
}
