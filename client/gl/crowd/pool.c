#include "client/gl/crowd/pool.h"

#include "base/clock.h"
#include "schema/names.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_WIDTH 2048 /* what every GLES 3 device allows */
#define TEXEL_BYTES 8
#define RETRY_US 1000000

static uint32_t place_of_slot(const pool_t *pool, uint32_t slot)
{
    uint32_t per_row = pool->width / pool->frame_texels;
    return slot % per_row * pool->frame_texels | slot / per_row << 16;
}

static uint32_t slot_of_place(const pool_t *pool, uint32_t place)
{
    return ((place >> 16) * pool->width + (place & 0xffff)) / pool->frame_texels;
}

static streamd_status list_clip(pool_t *pool, const streamd_character *character, uint32_t index)
{
    const character_clip_t *listed = &character->file.clips[index];
    pool_clip_t *clip = &pool->clips[index];
    clip->index = (int)index;
    clip->frames = listed->frames;
    clip->duration = listed->duration;
    clip->frame_rate = listed->frames > 1 ? (float)(listed->frames - 1) / listed->duration : 0;
    clip->radius = listed->radius + listed->stretch * character->attachment_reach;

    char name[NAME_MAX_BYTES + 1];
    int length =
        snprintf(name, sizeof name, "%s%s", character->folder, character->file.text + listed->file);
    if (length > NAME_MAX_BYTES)
        return STREAMD_ERROR_BAD_NAME;
    return streamd_register_asset(pool->client, name, STREAMD_KIND_ANIMATION, &clip->asset);
}

streamd_status pool_init(pool_t *pool, streamd_client *client, const streamd_character *character,
                         uint32_t pool_bytes, uint32_t upload_bytes)
{
    uint32_t frame_texels =
        character_rows(&character->file, CHARACTER_BONES) * CLIP_TEXELS_PER_BONE;
    uint32_t frame_bytes = frame_texels * TEXEL_BYTES;
    uint32_t slots = pool_bytes / frame_bytes;
    uint32_t per_row = slots < MAX_WIDTH / frame_texels ? slots : MAX_WIDTH / frame_texels;
    if (slots == 0)
        return STREAMD_ERROR_ARGUMENT;
    slots -= slots % per_row;

    *pool = (pool_t){
        .client = client,
        .character = &character->file,
        .clips = calloc(character_rows(&character->file, CHARACTER_CLIPS), sizeof(pool_clip_t)),
        .halves = calloc(slots, frame_bytes),
        .width = per_row * frame_texels,
        .height = slots / per_row,
        .frame_texels = frame_texels,
        .slots = slots,
        .free_places = calloc(slots, sizeof(uint32_t)),
        .frames_per_update = upload_bytes > frame_bytes ? upload_bytes / frame_bytes : 1,
        .changed = calloc(slots, sizeof(bool)),
        .first_changed = slots,
    };
    if (!pool->clips || !pool->halves || !pool->free_places || !pool->changed)
        return STREAMD_ERROR_SYSTEM;
    while (slots--)
        pool->free_places[pool->free_count++] = place_of_slot(pool, slots);

    streamd_status status = STREAMD_OK;
    pool->clip_count = character_rows(&character->file, CHARACTER_CLIPS);
    for (uint32_t i = 0; i < pool->clip_count && status == STREAMD_OK; i++)
        status = list_clip(pool, character, i);
    return status;
}

static void drop_handle(pool_t *pool, pool_clip_t *clip)
{
    if (clip->handle.id)
        streamd_release(pool->client, clip->handle);
    clip->handle.id = 0;
}

static void unload(pool_t *pool, pool_clip_t *clip)
{
    /* Backward, so that the next clip gets ascending slots and uploads in long runs. */
    for (uint32_t frame = clip->frames; clip->places && frame--;)
        pool->free_places[pool->free_count++] = clip->places[frame];
    free(clip->places);
    clip->places = NULL;
    clip_file_free(&clip->file);
    drop_handle(pool, clip);
    clip->stage = CLIP_ABSENT;
    clip->prefetched = false;
}

void pool_free(pool_t *pool)
{
    for (uint32_t i = 0; i < pool->clip_count; i++)
        unload(pool, &pool->clips[i]);
    free(pool->clips);
    free(pool->halves);
    free(pool->free_places);
    free(pool->changed);
}

static void fail(pool_t *pool, pool_clip_t *clip, streamd_status error, const char *problem)
{
    unload(pool, clip);
    clip->error = error;
    clip->problem = problem ? problem : streamd_status_text(error);
    clip->retry_at_us = clock_now_us() + RETRY_US;
}

/* A play of a clip that is already here is reported too: next time it may come first. */
static void acquire(pool_t *pool, pool_clip_t *clip)
{
    streamd_use use = {.asset = clip->asset, .untracked = !clip->played};
    if (clip->played) {
        use.latency = clip->latency;
        use.context = clip->context;
        use.box = &clip->box;
    }
    clip->played = false;

    streamd_handle handle = {0};
    streamd_status status = streamd_acquire(pool->client, &use, &handle);
    if (status < 0) {
        if (clip->stage == CLIP_ABSENT)
            fail(pool, clip, status, NULL);
    } else if (clip->stage > CLIP_LOADING) {
        streamd_release(pool->client, handle);
    } else {
        drop_handle(pool, clip);
        clip->handle = handle;
        clip->stage = CLIP_LOADING;
    }
}

static bool rests_after_failure(const pool_clip_t *clip)
{
    return clip->stage == CLIP_ABSENT && clip->error && clock_now_us() < clip->retry_at_us;
}

void pool_want(pool_t *pool, pool_clip_t *clip, const streamd_clip_play *play,
               const streamd_box *box)
{
    streamd_latency latency = play->latency ? play->latency : STREAMD_LATENCY_HIGH;
    clip->users++;
    if (clip->played && clip->context.id != play->context.id && !rests_after_failure(clip))
        acquire(pool, clip);
    if (!clip->played) {
        clip->played = true;
        clip->latency = latency;
        clip->context = play->context;
        clip->box = *box;
    }
    if (latency < clip->latency)
        clip->latency = latency;
    for (int axis = 0; axis < 3; axis++) {
        clip->box.min[axis] = fminf(clip->box.min[axis], box->min[axis]);
        clip->box.max[axis] = fmaxf(clip->box.max[axis], box->max[axis]);
    }
}

void pool_release(pool_t *pool, pool_clip_t *clip)
{
    if (!clip)
        return;
    assert(clip->users > 0);
    clip->users--;
    clip->released_at = ++pool->releases;
}

/* Evicts the clips that have been idle longest, but none unless that frees enough. */
static bool make_room(pool_t *pool, uint32_t frames)
{
    while (pool->free_count < frames) {
        pool_clip_t *oldest = NULL;
        uint32_t obtainable = pool->free_count;
        for (pool_clip_t *clip = pool->clips; clip < pool->clips + pool->clip_count; clip++) {
            if (clip->stage != CLIP_RESIDENT || clip->users)
                continue;
            obtainable += clip->frames;
            if (!oldest || clip->released_at < oldest->released_at)
                oldest = clip;
        }
        if (!oldest || obtainable < frames)
            return false;
        unload(pool, oldest);
    }
    return true;
}

static bool find_room(pool_t *pool, pool_clip_t *clip)
{
    if (clip->frames > pool->slots) {
        fail(pool, clip, STREAMD_ERROR_TOO_LARGE,
             "the clip is larger than the whole pose pool; raise pool_bytes");
        return false;
    }
    if (make_room(pool, clip->frames))
        return true;
    clip->error = STREAMD_ERROR_NO_ROOM;
    clip->problem = "the pose pool is full of clips that are playing; raise pool_bytes";
    clip->prefetched = false;
    return false;
}

static void begin_copy(pool_t *pool, pool_clip_t *clip, const streamd_span *span)
{
    const char *problem = clip_file_parse(span->data, span->bytes, pool->character,
                                          (uint32_t)clip->index, &clip->file);
    clip->places = problem ? NULL : malloc((clip->frames + 1) * sizeof *clip->places);
    if (!clip->places) {
        fail(pool, clip, problem ? STREAMD_ERROR_BAD_FILE : STREAMD_ERROR_SYSTEM, problem);
        return;
    }
    for (uint32_t frame = 0; frame < clip->frames; frame++)
        clip->places[frame] = pool->free_places[--pool->free_count];
    assert(clip->frames > 0);
    clip->places[clip->frames] = clip->places[clip->frames - 1];
    if (pool->slots - pool->free_count > pool->peak_slots)
        pool->peak_slots = pool->slots - pool->free_count;
    clip->stage = CLIP_COPYING;
    clip->copied = 0;
    clip->error = STREAMD_OK;
}

static void copy_frames(pool_t *pool, pool_clip_t *clip, const void *bytes, uint32_t *allowance)
{
    for (; clip->copied < clip->frames && *allowance; clip->copied++, --*allowance) {
        uint32_t place = clip->places[clip->copied];
        const char *problem =
            clip_file_read_frame(&clip->file, bytes, clip->copied, pool_frame(pool, place));
        if (problem) {
            fail(pool, clip, STREAMD_ERROR_BAD_FILE, problem);
            return;
        }
        uint32_t slot = slot_of_place(pool, place);
        pool->changed[slot] = true;
        if (slot < pool->first_changed)
            pool->first_changed = slot;
        pool->copied_frames++;
    }
    if (clip->copied == clip->frames) {
        drop_handle(pool, clip);
        clip->stage = CLIP_RESIDENT;
        clip->prefetched = false;
        clip->released_at = ++pool->releases;
    }
}

static void receive(pool_t *pool, pool_clip_t *clip, uint32_t *allowance)
{
    streamd_span span = {0};
    streamd_status status = streamd_poll(pool->client, clip->handle);
    if (status == STREAMD_OK) {
        if (clip->stage == CLIP_LOADING && !find_room(pool, clip))
            return;
        status = streamd_pin(pool->client, clip->handle, 0, &span);
    }
    if (status < 0)
        fail(pool, clip, status, NULL);
    if (status != STREAMD_OK && status != STREAMD_END)
        return;

    if (clip->stage == CLIP_LOADING)
        begin_copy(pool, clip, &span);
    if (clip->stage == CLIP_COPYING)
        copy_frames(pool, clip, span.data, allowance);
    if (clip->handle.id)
        streamd_unpin(pool->client, clip->handle);
}

void pool_update(pool_t *pool)
{
    pool_clip_t *end = pool->clips + pool->clip_count;
    uint32_t allowance = pool->frames_per_update;
    for (pool_clip_t *clip = pool->clips; clip < end; clip++) {
        bool wanted = clip->users || clip->prefetched;
        if ((clip->played || (wanted && clip->stage == CLIP_ABSENT)) && !rests_after_failure(clip))
            acquire(pool, clip);
        if (!wanted && clip->stage == CLIP_LOADING)
            unload(pool, clip);
        if (clip->handle.id && clip->users && allowance)
            receive(pool, clip, &allowance);
    }
    /* What nobody waits for gets the rest of the allowance. */
    for (pool_clip_t *clip = pool->clips; clip < end && allowance; clip++)
        if (clip->handle.id && !clip->users)
            receive(pool, clip, &allowance);
}

bool pool_next_upload(pool_t *pool, streamd_crowd_texels *texels)
{
    const bool *found =
        memchr(pool->changed + pool->first_changed, true, pool->slots - pool->first_changed);
    uint32_t slot = found ? (uint32_t)(found - pool->changed) : pool->slots;
    if (found) {
        uint32_t place = place_of_slot(pool, slot);
        *texels = (streamd_crowd_texels){
            .x = place & 0xffff, .y = place >> 16, .height = 1, .halves = pool_frame(pool, place)};
        for (; texels->x + texels->width < pool->width && pool->changed[slot]; slot++) {
            pool->changed[slot] = false;
            texels->width += pool->frame_texels;
        }
    }
    pool->first_changed = slot;
    return found;
}

void pool_count(const pool_t *pool, streamd_crowd_counters *counters)
{
    uint64_t frame_bytes = (uint64_t)pool->frame_texels * TEXEL_BYTES;
    counters->pool_bytes = pool->slots * frame_bytes;
    counters->used_bytes = (pool->slots - pool->free_count) * frame_bytes;
    counters->peak_bytes = pool->peak_slots * frame_bytes;
    counters->uploaded_bytes = pool->copied_frames * frame_bytes;
    for (uint32_t i = 0; i < pool->clip_count; i++)
        counters->resident_clips += pool->clips[i].stage == CLIP_RESIDENT;
}
