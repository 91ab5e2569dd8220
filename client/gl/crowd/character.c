#include "client/gl/crowd/character.h"

#include "base/clock.h"
#include "client/gl/crowd/blend.h"
#include "schema/clip.h"
#include "schema/sized.h"

#include <string.h>

#define DEFAULT_TIMEOUT_MS 10000
#define POLL_US 500
#define HALF_MAX 65504

_Static_assert(sizeof(streamd_character_vertex) == sizeof(character_vertex_t) &&
                   STREAMD_CROWD_LODS == CHARACTER_MAX_LODS,
               "vertices are handed out as the file has them");

static streamd_status explain(streamd_status status, const char *text, const char **problem)
{
    if (problem)
        *problem = text ? text : streamd_status_text(status);
    return status;
}

static float distance(const float a[3], const float b[3])
{
    float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return sqrtf(x * x + y * y + z * z);
}

static void measure_skeleton(streamd_character *character)
{
    const character_file_t *file = &character->file;
    float(*pivots)[3] = character->pivots;
    blend_find_pivots(file->sockets, character_rows(file, CHARACTER_SOCKETS), pivots);
    float from_root[CHARACTER_MAX_BONES] = {0};
    for (uint32_t bone = 0; bone < character_rows(file, CHARACTER_BONES); bone++) {
        uint32_t parent = file->bones[bone].parent;
        if (parent != CHARACTER_NONE)
            from_root[bone] = from_root[parent] + distance(pivots[parent], pivots[bone]);
    }
    for (uint32_t v = 0; v < character_rows(file, CHARACTER_VERTICES); v++) {
        const character_vertex_t *vertex = &file->vertices[v];
        for (int i = 0; i < 4 && vertex->weights[i]; i++) {
            uint8_t bone = vertex->bones[i];
            character->span =
                fmaxf(character->span, from_root[bone] + distance(pivots[bone], vertex->position));
        }
    }
}

void character_write_skeleton(const streamd_character *character, uint16_t *halves)
{
    const character_file_t *file = &character->file;
    for (uint32_t bone = 0; bone < character_rows(file, CHARACTER_BONES); bone++) {
        uint16_t *texels = halves + bone * CLIP_HALVES_PER_BONE;
        memset(texels, 0, CLIP_BYTES_PER_BONE);
        for (int axis = 0; axis < 3; axis++) {
            float at = fminf(fmaxf(character->pivots[bone][axis], -HALF_MAX), HALF_MAX);
            texels[axis] = half_from_float(at);
            texels[4 + axis] = half_from_float(at - half_to_float(texels[axis]));
        }
        uint32_t parent = file->bones[bone].parent;
        texels[3] = half_from_float(parent == CHARACTER_NONE ? -1 : (float)parent);
    }
}

streamd_status character_make(streamd_allocator allocator, const char *name, const void *bytes,
                              size_t size, streamd_character **character, const char **problem)
{
    character_file_t file;
    const char *fault = character_file_parse_with(allocator, bytes, size, &file);
    if (fault)
        return explain(parse_status(fault), fault, problem);
    streamd_character *made = account_new(&file.account, 1, sizeof *made);
    if (!made) {
        character_file_free(&file);
        return explain(STREAMD_ERROR_NO_MEMORY, NULL, problem);
    }
    made->file = file;
    made->name = account_copy(&made->file.account, name, strlen(name) + 1);
    made->pivots = account_new(&made->file.account, character_rows(&file, CHARACTER_BONES),
                               sizeof *made->pivots);
    if (!made->name || !made->pivots) {
        streamd_character_destroy(made);
        return explain(STREAMD_ERROR_NO_MEMORY, NULL, problem);
    }
    made->folder_length = strlen(name);
    while (made->folder_length && !strchr("/\\", name[made->folder_length - 1]))
        made->folder_length--;
    measure_skeleton(made);
    *character = made;
    return STREAMD_OK;
}

streamd_status streamd_character_parse(const char *name, const void *bytes, size_t size,
                                       streamd_character **character, const char **problem)
{
    if (!name || (!bytes && size) || !character)
        return explain(STREAMD_ERROR_ARGUMENT, NULL, problem);
    *character = NULL;
    return character_make((streamd_allocator){0}, name, bytes, size, character, problem);
}

streamd_status character_pin(streamd_client *client, streamd_handle handle, streamd_span *span)
{
    streamd_status status = streamd_poll(client, handle);
    if (status == STREAMD_OK)
        status = streamd_pin(client, handle, 0, span);
    if (status != STREAMD_END)
        return status;
    *span = (streamd_span){0};
    return STREAMD_OK;
}

uint64_t character_content(streamd_client *client, streamd_handle handle)
{
    streamd_info info = {0};
    streamd_get_info(client, handle, &info);
    return info.content;
}

static streamd_status wait_for_pin(streamd_client *client, streamd_handle handle,
                                   uint32_t timeout_ms, streamd_span *span)
{
    int64_t deadline = clock_now_us() + (int64_t)timeout_ms * 1000;
    for (;;) {
        streamd_flush(client);
        streamd_status status = character_pin(client, handle, span);
        if (status <= STREAMD_OK)
            return status;
        if (clock_now_us() >= deadline)
            return status == STREAMD_BUSY ? STREAMD_PENDING : status;
        clock_sleep_until_us(clock_now_us() + POLL_US);
    }
}

streamd_status streamd_character_load(streamd_client *client, const char *name, uint32_t timeout_ms,
                                      streamd_character **character, const char **problem)
{
    if (!client || !name || !character)
        return explain(STREAMD_ERROR_ARGUMENT, NULL, problem);
    *character = NULL;

    streamd_use use = {0};
    streamd_handle handle = {0};
    streamd_status status =
        streamd_register_asset(client, name, STREAMD_KIND_ANIMATION, &use.asset);
    if (status == STREAMD_OK)
        status = streamd_acquire(client, &use, &handle);
    if (status < 0)
        return explain(status, NULL, problem);

    streamd_span span;
    status = wait_for_pin(client, handle, timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS, &span);
    if (status == STREAMD_OK)
        status = character_make(streamd_get_allocator(client), name, span.data, span.bytes,
                                character, problem);
    else
        explain(status, NULL, problem);
    if (*character)
        (*character)->content = character_content(client, handle);
    streamd_release(client, handle);
    return status;
}

void streamd_character_destroy(streamd_character *character)
{
    if (!character)
        return;
    character_file_t file = character->file;
    for (uint32_t i = 0; i < character->attachment_count; i++)
        account_free(&file.account, (void *)character->attachments[i].positions);
    account_free(&file.account, character->attachments);
    account_free(&file.account, character->pivots);
    account_free(&file.account, character->name);
    account_free(&file.account, character);
    character_file_free(&file);
}

int streamd_character_find_clip(const streamd_character *character, const char *name)
{
    const character_file_t *file = &character->file;
    for (int i = 0; character_has(character, CHARACTER_CLIPS, i); i++)
        if (strcmp(file->text + file->clips[i].name, name) == 0)
            return i;
    return -1;
}

int streamd_character_find_socket(const streamd_character *character, const char *name)
{
    const character_file_t *file = &character->file;
    for (int i = 0; i < (int)character_rows(file, CHARACTER_SOCKETS); i++)
        if (character_has(character, CHARACTER_SOCKETS, i) &&
            strcmp(file->text + file->sockets[i].name, name) == 0)
            return i;
    return -1;
}

void streamd_character_get_info(const streamd_character *character, streamd_character_info *info)
{
    const character_file_t *file = &character->file;
    streamd_character_info result = {
        .bones = character_rows(file, CHARACTER_BONES),
        .sockets = character_rows(file, CHARACTER_SOCKETS),
        .clips = character_rows(file, CHARACTER_CLIPS),
        .parts = character_rows(file, CHARACTER_PARTS),
        .images = character_rows(file, CHARACTER_IMAGES),
        .lods = file->header.lods,
        .vertex_count = character_rows(file, CHARACTER_VERTICES),
        .index_count = character_rows(file, CHARACTER_INDICES),
        .vertices = (const streamd_character_vertex *)file->vertices,
        .indices = file->indices,
    };
    memcpy(result.extent, file->header.extent, sizeof result.extent);
    SIZED_GIVE(info, result, indices);
}

streamd_status streamd_character_get_part(const streamd_character *character, int index,
                                          streamd_character_part *part)
{
    if (!character_has(character, CHARACTER_PARTS, index))
        return STREAMD_ERROR_ARGUMENT;
    const character_part_t *stored = &character->file.parts[index];
    streamd_character_part result = {
        .image = stored->image == CHARACTER_NONE ? -1 : (int)stored->image,
        .influences = stored->influences,
        .alpha_cutoff = stored->alpha_cutoff,
        .double_sided = stored->flags & CHARACTER_PART_DOUBLE_SIDED,
        .hidden = stored->flags & CHARACTER_PART_HIDDEN,
        .name = character->file.text + stored->name,
    };
    memcpy(result.color, stored->color, sizeof result.color);
    SIZED_GIVE(part, result, name);
    return STREAMD_OK;
}

streamd_status streamd_character_get_image(const streamd_character *character, int index,
                                           streamd_character_image *image)
{
    if (!character_has(character, CHARACTER_IMAGES, index))
        return STREAMD_ERROR_ARGUMENT;
    const character_image_t *stored = &character->file.images[index];
    streamd_character_image result = {.width = stored->width,
                                      .height = stored->height,
                                      .pixels = character->file.pixels + stored->first_pixel};
    SIZED_GIVE(image, result, pixels);
    return STREAMD_OK;
}

streamd_status streamd_character_get_clip(const streamd_character *character, int index,
                                          streamd_character_clip *clip)
{
    if (!character_has(character, CHARACTER_CLIPS, index))
        return STREAMD_ERROR_ARGUMENT;
    const character_clip_t *stored = &character->file.clips[index];
    streamd_character_clip result = {
        .frames = stored->frames,
        .duration = stored->duration,
        .travel = {stored->travel[0], 0, stored->travel[1]},
        .turn = stored->travel[2],
        .name = character->file.text + stored->name,
    };
    SIZED_GIVE(clip, result, name);
    return STREAMD_OK;
}
