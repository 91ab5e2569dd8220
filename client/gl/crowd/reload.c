#include "client/gl/crowd/reload.h"

#include "base/clock.h"

#define LOOK_US 50000
#define LOOK_AFTER_ERROR_US 250000

static void note(reload_t *reload, streamd_status status, const char *problem)
{
    reload->status = status;
    reload->problem = problem ? problem : streamd_status_text(status);
}

void reload_stop(reload_t *reload, streamd_client *client, account_t *account)
{
    if (reload->handle.id)
        streamd_release(client, reload->handle);
    reload->handle.id = 0;
    crowd_bake_close(&reload->next, account);
}

static void look_for_change(reload_t *reload, const clip_set_t *set)
{
    streamd_client *client = set->pool->client;
    int64_t now = clock_now_us();
    if (now < reload->look_at_us)
        return;
    streamd_info info = {0};
    streamd_status status = streamd_describe(client, reload->asset, &info);
    reload->look_at_us = now + (status < 0 ? LOOK_AFTER_ERROR_US : LOOK_US);
    if (status == STREAMD_OK && !reload->content)
        reload->content = info.content;
    if (status != STREAMD_OK || info.content == reload->content)
        return;

    reload_stop(reload, client, set->account);
    streamd_use use = {.asset = reload->asset, .latency = STREAMD_LATENCY_MED, .untracked = true};
    status = streamd_acquire(client, &use, &reload->handle);
    note(reload, status < 0 ? status : STREAMD_PENDING, NULL);
}

static void read_character(reload_t *reload, const crowd_bake_t *current,
                           const streamd_crowd_options *options)
{
    const clip_set_t *set = current->clips;
    streamd_client *client = set->pool->client;
    streamd_span span;
    streamd_status status = character_pin(client, reload->handle, &span);
    if (status > STREAMD_OK)
        return;

    const char *problem = NULL;
    streamd_character *character = NULL;
    if (status == STREAMD_OK) {
        reload->content = character_content(client, reload->handle);
        status = character_make(set->account->allocator, current->character->name, span.data,
                                span.bytes, &character, &problem);
    }
    reload_stop(reload, client, set->account);
    if (status == STREAMD_OK)
        status = character_inherit(character, current->character, &problem);
    if (status == STREAMD_OK)
        status = crowd_bake_open(&reload->next, character, set->pool, set->account, options);
    reload->next.owned = character;
    if (status != STREAMD_OK)
        reload_stop(reload, client, set->account);
    note(reload, status == STREAMD_OK ? STREAMD_PENDING : status, problem);
}

static bool load_playing_clips(reload_t *reload, const clip_set_t *current)
{
    clip_set_t *next = reload->next.clips;
    for (uint32_t i = 0; i < current->count; i++)
        next->clips[i].users = current->clips[i].stage == CLIP_RESIDENT && current->clips[i].users;
    clip_set_update(next);

    bool loaded = true;
    note(reload, STREAMD_PENDING, NULL);
    for (const pool_clip_t *clip = next->clips; clip < next->clips + next->count; clip++) {
        loaded &= !clip->users || clip->stage == CLIP_RESIDENT;
        if (clip->users && clip->error)
            note(reload, clip->error, clip->problem);
    }
    return loaded;
}

bool reload_update(reload_t *reload, const crowd_bake_t *current,
                   const streamd_crowd_options *options)
{
    if (!reload->handle.id)
        look_for_change(reload, current->clips);
    if (reload->handle.id)
        read_character(reload, current, options);
    if (!reload->next.clips || !load_playing_clips(reload, current->clips))
        return false;
    if (!clip_set_join(reload->next.clips, current->clips)) {
        note(reload, STREAMD_ERROR_NO_ROOM,
             "the new bake's clips that are playing do not fit in the pose pool; raise its bytes");
        return false;
    }
    reload->bakes++;
    note(reload, STREAMD_OK, NULL);
    return true;
}
