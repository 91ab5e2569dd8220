#include "client/gl/crowd/character.h"

#include "base/clock.h"
#include "schema/sized.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_TIMEOUT_MS 10000
#define POLL_US 500

_Static_assert(sizeof(streamd_character_vertex) == sizeof(character_vertex_t) &&
                   STREAMD_CROWD_LODS == CHARACTER_MAX_LODS,
               "vertices are handed out as the file has them");

static streamd_status explain(streamd_status status, const char *text, const char **problem)
{
    if (problem)
        *problem = text ? text : streamd_status_text(status);
    return status;
}

streamd_status streamd_character_parse(const char *name, const void *bytes, size_t size,
                                       streamd_character **character, const char **problem)
{
    if (!name || (!bytes && size) || !character)
        return explain(STREAMD_ERROR_ARGUMENT, NULL, problem);
    *character = NULL;

    size_t folder_length = strlen(name);
    while (folder_length && !strchr("/\\", name[folder_length - 1]))
        folder_length--;
    streamd_character *made = calloc(1, sizeof *made);
    if (!made || !(made->folder = strndup(name, folder_length))) {
        free(made);
        return explain(STREAMD_ERROR_SYSTEM, NULL, problem);
    }
    const char *fault = character_file_parse(bytes, size, &made->file);
    if (fault) {
        streamd_character_destroy(made);
        return explain(STREAMD_ERROR_BAD_FILE, fault, problem);
    }
    *character = made;
    return STREAMD_OK;
}

static streamd_status wait_for_pin(streamd_client *client, streamd_handle handle,
                                   uint32_t timeout_ms, streamd_span *span)
{
    int64_t deadline = clock_now_us() + (int64_t)timeout_ms * 1000;
    for (;;) {
        streamd_flush(client);
        streamd_status status = streamd_poll(client, handle);
        if (status == STREAMD_OK)
            status = streamd_pin(client, handle, 0, span);
        if (status == STREAMD_END) {
            *span = (streamd_span){0};
            return STREAMD_OK;
        }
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
        status = streamd_character_parse(name, span.data, span.bytes, character, problem);
    else
        explain(status, NULL, problem);
    streamd_release(client, handle);
    return status;
}

void streamd_character_destroy(streamd_character *character)
{
    if (!character)
        return;
    character_file_free(&character->file);
    free(character->folder);
    free(character);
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
    for (int i = 0; character_has(character, CHARACTER_SOCKETS, i); i++)
        if (strcmp(file->text + file->sockets[i].name, name) == 0)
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
