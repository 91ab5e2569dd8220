/* Makes a crowd, and answers questions about it as a whole. */
#include "client/gl/crowd/crowd.h"

#include "schema/sized.h"

#define DEFAULT_MEMBERS 16384
#define MAX_MEMBERS (1U << 20)

static bool allocate(streamd_crowd *crowd)
{
    account_t *account = &crowd->account;
    bool allocated = true;
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++) {
        crowd->seen[lod] = account_new(account, crowd->max_members, sizeof(uint32_t));
        allocated &= crowd->seen[lod] != NULL;
    }
    crowd->members = account_new(account, crowd->max_members, sizeof *crowd->members);
    crowd->extras = account_new(account, crowd->max_members, sizeof *crowd->extras);
    crowd->spheres = account_new(account, crowd->max_members / 4 + 1, sizeof *crowd->spheres);
    return allocated && crowd->members && crowd->extras && crowd->spheres;
}

static streamd_status set_up(streamd_crowd *crowd, streamd_client *client)
{
    const streamd_character *character = crowd->given;
    uint32_t frame_texels =
        character_rows(&character->file, CHARACTER_BONES) * CLIP_TEXELS_PER_BONE;
    streamd_status status =
        crowd->pool
            ? streamd_register_asset(client, character->name, STREAMD_KIND_ANIMATION,
                                     &crowd->reload.asset)
            : pool_create_private(client, crowd->options.pool_bytes, frame_texels, &crowd->pool);
    if (status == STREAMD_OK && !allocate(crowd))
        status = STREAMD_ERROR_NO_MEMORY;
    if (status == STREAMD_OK)
        status =
            crowd_bake_open(&crowd->bake, character, crowd->pool, &crowd->account, &crowd->options);
    if (status == STREAMD_OK && !clip_set_join(crowd->bake.clips, NULL))
        status = STREAMD_ERROR_NO_ROOM;
    return status;
}

streamd_status streamd_crowd_create(streamd_client *client, const streamd_character *character,
                                    const streamd_crowd_options *options, streamd_crowd **crowd)
{
    options = options ? options : &(streamd_crowd_options){0};
    options = SIZED_TAKE(streamd_crowd_options, options, lod_distances);
    if (!client || !character || !crowd || options->max_members > MAX_MEMBERS ||
        (options->pool && options->pool->client != client))
        return STREAMD_ERROR_ARGUMENT;
    *crowd = NULL;

    account_t account = {streamd_get_allocator(client), 0};
    streamd_crowd *made = account_new(&account, 1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;
    *made = (streamd_crowd){
        .reload.content = character->content,
        .pool = options->pool,
        .options = *options,
        .account = account,
        .given = (streamd_character *)character,
        .max_members = options->max_members ? options->max_members : DEFAULT_MEMBERS,
    };
    streamd_status status = set_up(made, client);
    if (status != STREAMD_OK) {
        streamd_crowd_destroy(made);
        return status;
    }
    crowd_report_memory(made);
    *crowd = made;
    return STREAMD_OK;
}

void streamd_crowd_destroy(streamd_crowd *crowd)
{
    if (!crowd)
        return;
    account_t *account = &crowd->account;
    if (crowd->reports_given)
        atomic_store(&crowd->given->reported, false);
    crowd_bake_close(&crowd->bake, account);
    if (crowd->pool) {
        reload_stop(&crowd->reload, crowd->pool->client, account);
        streamd_report_memory(crowd->pool->client, STREAMD_KIND_ANIMATION, -crowd->reported_bytes,
                              -crowd->gpu_bytes);
    }
    if (!crowd->options.pool)
        streamd_crowd_pool_destroy(crowd->pool);
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++)
        account_free(account, crowd->seen[lod]);
    account_free(account, crowd->members);
    account_free(account, crowd->extras);
    account_free(account, crowd->spheres);
    account_free(account, crowd->events);
    account_free(account, crowd->instances);
    account_free(account, crowd);
}

static size_t bytes_of(const streamd_character *character)
{
    return character ? character->file.account.bytes : 0;
}

/* A character has no client and may outlast any, so one of its crowds reports it. */
void crowd_report_memory(streamd_crowd *crowd)
{
    if (!atomic_load(&crowd->given->reported))
        crowd->reports_given = !atomic_exchange(&crowd->given->reported, true);
    int64_t bytes =
        (int64_t)(crowd->account.bytes + bytes_of(crowd->reports_given ? crowd->given : NULL) +
                  bytes_of(crowd->bake.owned) + bytes_of(crowd->reload.next.owned));
    if (bytes != crowd->reported_bytes)
        streamd_report_memory(crowd->pool->client, STREAMD_KIND_ANIMATION,
                              bytes - crowd->reported_bytes, 0);
    crowd->reported_bytes = bytes;
}

streamd_status streamd_crowd_set_gpu_bytes(streamd_crowd *crowd, uint64_t bytes)
{
    streamd_status status = bytes > INT64_MAX
                                ? STREAMD_ERROR_ARGUMENT
                                : streamd_report_memory(crowd->pool->client, STREAMD_KIND_ANIMATION,
                                                        0, (int64_t)bytes - crowd->gpu_bytes);
    if (status == STREAMD_OK)
        crowd->gpu_bytes = (int64_t)bytes;
    return status;
}

streamd_status streamd_crowd_poll_bake(const streamd_crowd *crowd, const char **problem)
{
    if (problem && crowd->reload.status < 0)
        *problem = crowd->reload.problem;
    return crowd->reload.status;
}

const streamd_character *streamd_crowd_character(const streamd_crowd *crowd)
{
    return crowd->bake.character;
}

void streamd_crowd_get_counters(const streamd_crowd *crowd, streamd_crowd_counters *counters)
{
    const streamd_crowd_pool *pool = crowd->pool;
    const clip_set_t *set = crowd->bake.clips;
    uint64_t page_bytes = (uint64_t)pool->page_texels * POOL_TEXEL_BYTES;
    streamd_crowd_counters result = {.members = crowd->member_count,
                                     .waiting_members = crowd->waiting_count,
                                     .pool_bytes = pool->pages * page_bytes,
                                     .used_bytes = (pool->pages - pool->free_count) * page_bytes,
                                     .peak_bytes = pool->peak_pages * page_bytes,
                                     .uploaded_bytes = set->checked_bytes,
                                     .dropped_events = crowd->dropped_events};
    for (uint32_t i = 0; i < set->count; i++)
        result.resident_clips += set->clips[i].stage >= CLIP_PARKED;
    SIZED_GIVE(counters, result, dropped_events);
}

streamd_status streamd_crowd_prefetch(streamd_crowd *crowd, int clip)
{
    if (!character_has(crowd->bake.character, CHARACTER_CLIPS, clip))
        return STREAMD_ERROR_ARGUMENT;
    pool_clip_t *wanted = &crowd->bake.clips->clips[clip];
    wanted->prefetched = wanted->stage < CLIP_PARKED;
    return STREAMD_OK;
}

streamd_status streamd_crowd_poll_clip(const streamd_crowd *crowd, int clip, const char **problem)
{
    bool known = character_has(crowd->bake.character, CHARACTER_CLIPS, clip);
    const pool_clip_t *polled = known ? &crowd->bake.clips->clips[clip] : NULL;
    if (polled && !polled->error)
        return polled->stage >= CLIP_PARKED ? STREAMD_OK : STREAMD_PENDING;
    if (problem)
        *problem = polled ? polled->problem : "the character has no such clip";
    return polled ? polled->error : STREAMD_ERROR_ARGUMENT;
}

bool streamd_crowd_next_event(streamd_crowd *crowd, streamd_crowd_event *event)
{
    if (crowd->events_taken == crowd->event_count)
        return false;
    const character_file_t *file = &crowd->bake.character->file;
    const fired_event_t *fired = &crowd->events[crowd->events_taken++];
    streamd_crowd_event result = {.clip = fired->clip,
                                  .member = fired->member,
                                  .name = file->text + file->events[fired->event].name,
                                  .sound = crowd->bake.sounds[fired->event]};
    memcpy(result.position, fired->position, sizeof result.position);
    SIZED_GIVE(event, result, position);
    return true;
}
