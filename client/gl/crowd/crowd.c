/* Makes a crowd, and answers questions about it as a whole. */
#include "client/gl/crowd/crowd.h"

#include "schema/sized.h"

#include <stdlib.h>

#define DEFAULT_MEMBERS 16384
#define MAX_MEMBERS (1U << 20)
#define DEFAULT_POOL_BYTES (4U << 20)
#define MAX_POOL_BYTES (256U << 20)
#define DEFAULT_UPLOAD_BYTES (256U << 10)

static bool allocate(streamd_crowd *crowd)
{
    const character_file_t *file = &crowd->character->file;
    bool allocated = true;
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++) {
        crowd->seen[lod] = calloc(crowd->max_members, sizeof(uint32_t));
        allocated &= crowd->seen[lod] != NULL;
    }
    crowd->members = calloc(crowd->max_members, sizeof *crowd->members);
    crowd->extras = calloc(crowd->max_members, sizeof *crowd->extras);
    crowd->spheres = calloc(crowd->max_members / 4 + 1, sizeof *crowd->spheres);
    crowd->sounds = calloc(character_rows(file, CHARACTER_EVENTS) + 1, sizeof *crowd->sounds);
    crowd->draws =
        calloc(character_rows(file, CHARACTER_PARTS) * STREAMD_CROWD_LODS, sizeof *crowd->draws);
    return allocated && crowd->members && crowd->extras && crowd->spheres && crowd->sounds &&
           crowd->draws;
}

static void set_looks(streamd_crowd *crowd, const streamd_crowd_options *options)
{
    static const float default_sizes[STREAMD_CROWD_LODS - 1] = {6, 14, 32};
    const character_file_t *file = &crowd->character->file;
    const float *extent = file->header.extent;
    float size = fmaxf(extent[0], fmaxf(extent[1], extent[2]));
    for (uint32_t i = 0; i < STREAMD_CROWD_LODS - 1; i++) {
        float given = options->lod_distances[i];
        float distance = given > 0 ? given : default_sizes[i] * size;
        crowd->lod_distances[i] = i + 1 < file->header.lods ? distance : INFINITY;
    }
    for (uint32_t part = 0; part < character_rows(file, CHARACTER_PARTS); part++)
        part_set_put(&crowd->parts, part, !(file->parts[part].flags & CHARACTER_PART_HIDDEN));
}

static streamd_status register_sounds(streamd_crowd *crowd)
{
    const character_file_t *file = &crowd->character->file;
    streamd_status status = STREAMD_OK;
    for (uint32_t i = 0; i < character_rows(file, CHARACTER_EVENTS) && status == STREAMD_OK; i++) {
        const char *sound = file->text + file->events[i].sound;
        if (*sound)
            status = streamd_register_asset(crowd->pool.client, sound, STREAMD_KIND_SOUND,
                                            &crowd->sounds[i]);
    }
    return status;
}

streamd_status streamd_crowd_create(streamd_client *client, const streamd_character *character,
                                    const streamd_crowd_options *options, streamd_crowd **crowd)
{
    options = options ? options : &(streamd_crowd_options){0};
    options = SIZED_TAKE(streamd_crowd_options, options, lod_distances);
    if (!client || !character || !crowd || options->max_members > MAX_MEMBERS ||
        options->pool_bytes > MAX_POOL_BYTES)
        return STREAMD_ERROR_ARGUMENT;
    *crowd = NULL;

    streamd_crowd *made = calloc(1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_SYSTEM;
    made->character = character;
    made->max_members = options->max_members ? options->max_members : DEFAULT_MEMBERS;
    set_looks(made, options);

    streamd_status status = allocate(made) ? STREAMD_OK : STREAMD_ERROR_SYSTEM;
    if (status == STREAMD_OK)
        status = pool_init(&made->pool, client, character,
                           options->pool_bytes ? options->pool_bytes : DEFAULT_POOL_BYTES,
                           options->upload_bytes ? options->upload_bytes : DEFAULT_UPLOAD_BYTES);
    if (status == STREAMD_OK)
        status = register_sounds(made);
    if (status == STREAMD_OK)
        *crowd = made;
    else
        streamd_crowd_destroy(made);
    return status;
}

void streamd_crowd_destroy(streamd_crowd *crowd)
{
    if (!crowd)
        return;
    pool_free(&crowd->pool);
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++)
        free(crowd->seen[lod]);
    free(crowd->members);
    free(crowd->extras);
    free(crowd->spheres);
    free(crowd->sounds);
    free(crowd->events);
    free(crowd->instances);
    free(crowd->draws);
    free(crowd);
}

const streamd_character *streamd_crowd_character(const streamd_crowd *crowd)
{
    return crowd->character;
}

void streamd_crowd_get_counters(const streamd_crowd *crowd, streamd_crowd_counters *counters)
{
    streamd_crowd_counters result = {.members = crowd->member_count,
                                     .waiting_members = crowd->waiting_count,
                                     .dropped_events = crowd->dropped_events};
    pool_count(&crowd->pool, &result);
    SIZED_GIVE(counters, result, dropped_events);
}

streamd_status streamd_crowd_prefetch(streamd_crowd *crowd, int clip)
{
    if (!character_has(crowd->character, CHARACTER_CLIPS, clip))
        return STREAMD_ERROR_ARGUMENT;
    pool_clip_t *wanted = &crowd->pool.clips[clip];
    wanted->prefetched = wanted->stage != CLIP_RESIDENT;
    return STREAMD_OK;
}

streamd_status streamd_crowd_poll_clip(const streamd_crowd *crowd, int clip, const char **problem)
{
    bool known = character_has(crowd->character, CHARACTER_CLIPS, clip);
    const pool_clip_t *polled = known ? &crowd->pool.clips[clip] : NULL;
    if (polled && !polled->error)
        return polled->stage == CLIP_RESIDENT ? STREAMD_OK : STREAMD_PENDING;
    if (problem)
        *problem = polled ? polled->problem : "the character has no such clip";
    return polled ? polled->error : STREAMD_ERROR_ARGUMENT;
}

bool streamd_crowd_next_event(streamd_crowd *crowd, streamd_crowd_event *event)
{
    if (crowd->events_taken == crowd->event_count)
        return false;
    const character_file_t *file = &crowd->character->file;
    const fired_event_t *fired = &crowd->events[crowd->events_taken++];
    streamd_crowd_event result = {.clip = fired->clip,
                                  .member = fired->member,
                                  .name = file->text + file->events[fired->event].name,
                                  .sound = crowd->sounds[fired->event]};
    memcpy(result.position, fired->position, sizeof result.position);
    SIZED_GIVE(event, result, position);
    return true;
}

void streamd_crowd_get_poses(const streamd_crowd *crowd, streamd_crowd_texels *texels)
{
    streamd_crowd_texels result = {
        .width = crowd->pool.width, .height = crowd->pool.height, .halves = crowd->pool.halves};
    SIZED_GIVE(texels, result, halves);
}

bool streamd_crowd_next_upload(streamd_crowd *crowd, streamd_crowd_texels *texels)
{
    streamd_crowd_texels result;
    if (!pool_next_upload(&crowd->pool, &result))
        return false;
    SIZED_GIVE(texels, result, halves);
    return true;
}
