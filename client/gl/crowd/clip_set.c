#include "client/gl/crowd/clip_set.h"

#include "base/clock.h"
#include "schema/names.h"

#include <assert.h>
#include <stdio.h>

#define RETRY_US 1000000
/* The daemon may notice a new bake's character a moment before its clips. */
#define STAGED_RETRY_US 100000

static streamd_status list_clip(clip_set_t *set, uint32_t index)
{
    const streamd_character *character = set->character;
    const character_clip_t *listed = &character->file.clips[index];
    pool_clip_t *clip = &set->clips[index];
    clip->index = (int)index;
    clip->frames = listed->frames;
    clip->duration = listed->duration;
    clip->frame_rate = listed->frames > 1 ? (float)(listed->frames - 1) / listed->duration : 0;
    clip->gentle_spans = listed->gentle_spans;
    clip->span_scale = character_span_scale(listed->frames);
    clip->radius = listed->radius + listed->stretch * character->attachment_reach;
    clip->unfolds = listed->stretch * character->span;

    const char *file = character->file.text + listed->file;
    char name[NAME_MAX_BYTES + 1];
    if (snprintf(name, sizeof name, "%.*s%s", (int)character->folder_length, character->name,
                 file) > NAME_MAX_BYTES)
        return STREAMD_ERROR_BAD_NAME;
    return *file ? streamd_register_asset(set->pool->client, name, STREAMD_KIND_ANIMATION,
                                          &clip->asset)
                 : STREAMD_OK;
}

streamd_status clip_set_create(streamd_crowd_pool *pool, account_t *account,
                               const streamd_character *character, uint32_t upload_bytes,
                               clip_set_t **set)
{
    uint32_t count = character_rows(&character->file, CHARACTER_CLIPS);
    uint32_t frame_texels =
        character_rows(&character->file, CHARACTER_BONES) * CLIP_TEXELS_PER_BONE;
    uint32_t frame_bytes = frame_texels * POOL_TEXEL_BYTES;
    clip_set_t *made = *set = account_new(account, 1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;
    *made = (clip_set_t){
        .pool = pool,
        .account = account,
        .character = character,
        .clips = account_new(account, count, sizeof(pool_clip_t)),
        .frame_texels = frame_texels,
        .frames_per_page = pool->page_texels / frame_texels,
        .frames_per_update = upload_bytes > frame_bytes ? upload_bytes / frame_bytes : 1,
        .spare = account_new(account, pool->page_texels, POOL_TEXEL_BYTES),
    };
    if (!made->clips || !made->spare)
        return STREAMD_ERROR_NO_MEMORY;
    streamd_status status = STREAMD_OK;
    while (made->count < count && status == STREAMD_OK)
        status = list_clip(made, made->count++);
    return status;
}

static void drop_handle(clip_set_t *set, pool_clip_t *clip)
{
    if (clip->handle.id)
        streamd_release(set->pool->client, clip->handle);
    clip->handle.id = 0;
}

static uint32_t pages_of(const clip_set_t *set, const pool_clip_t *clip)
{
    return (clip->frames + set->frames_per_page - 1) / set->frames_per_page;
}

/* Always zero in a private pool, whose page is one frame. */
static uint32_t tail_of(const clip_set_t *set, const pool_clip_t *clip)
{
    return clip->frames % set->frames_per_page;
}

static uint32_t take_tail(clip_set_t *set, uint32_t frames)
{
    if (frames > set->tail_room) {
        set->next_tail = pool_take_page(set->pool);
        set->tail_room = set->frames_per_page;
    }
    uint32_t place = set->next_tail;
    set->next_tail += frames * set->frame_texels;
    set->tail_room -= frames;
    ++*pool_tails(set->pool, place);
    return place;
}

static void return_tail(clip_set_t *set, uint32_t place)
{
    if (--*pool_tails(set->pool, place))
        return;
    uint32_t page = pool_page_start(set->pool, place);
    if (page == pool_page_start(set->pool, set->next_tail))
        set->tail_room = 0;
    pool_return_page(set->pool, page);
}

static void take_pages(clip_set_t *set, pool_clip_t *clip)
{
    assert(clip->frames > 0);
    uint32_t tail = tail_of(set, clip);
    for (uint32_t frame = 0; frame < clip->frames; frame++)
        if (frame % set->frames_per_page)
            clip->places[frame] = clip->places[frame - 1] + set->frame_texels;
        else
            clip->places[frame] =
                frame + tail == clip->frames ? take_tail(set, tail) : pool_take_page(set->pool);
    clip->places[clip->frames] = clip->places[clip->frames - 1];
}

static void return_pages(clip_set_t *set, const pool_clip_t *clip)
{
    if (tail_of(set, clip))
        return_tail(set, clip->places[clip->frames]);
    /* Backward, so that the next clip gets ascending pages and uploads in long runs. */
    for (uint32_t page = clip->frames / set->frames_per_page; page--;)
        pool_return_page(set->pool, clip->places[page * set->frames_per_page]);
}

static void unload(clip_set_t *set, pool_clip_t *clip)
{
    if (set->joined && clip->places)
        return_pages(set, clip);
    account_free(set->account, clip->places);
    clip->places = NULL;
    clip_file_free(&clip->file);
    drop_handle(set, clip);
    clip->stage = CLIP_ABSENT;
    clip->checked = clip->uploaded = 0;
    clip->prefetched = false;
}

static void leave_pool(clip_set_t *set)
{
    for (uint32_t i = 0; i < set->count; i++)
        unload(set, &set->clips[i]);
    if (!set->joined)
        return;
    if (pool_is_shared(set->pool))
        return_tail(set, set->skeleton);
    clip_set_t **link = &set->pool->sets;
    while (*link != set)
        link = &(*link)->next;
    *link = set->next;
    set->joined = false;
}

void clip_set_destroy(clip_set_t *set)
{
    if (!set)
        return;
    leave_pool(set);
    account_free(set->account, set->clips);
    account_free(set->account, set->spare);
    account_free(set->account, set);
}

static void fail(clip_set_t *set, pool_clip_t *clip, streamd_status error, const char *problem)
{
    unload(set, clip);
    clip->error = error;
    clip->problem = problem ? problem : streamd_status_text(error);
    clip->retry_at_us = clock_now_us() + (set->joined ? RETRY_US : STAGED_RETRY_US);
}

/* A play of a clip that is already here is reported too: next time it may come first. */
static void acquire(clip_set_t *set, pool_clip_t *clip)
{
    streamd_use use = {.asset = clip->asset, .untracked = !clip->played};
    if (clip->played) {
        use.latency = clip->latency;
        use.context = clip->context;
        use.box = &clip->box;
    }
    clip->played = false;

    if (!clip->asset.id) {
        fail(set, clip, STREAMD_ERROR_NOT_FOUND,
             "the new bake lacks a clip that is being played; bake it too, or play another");
        return;
    }

    streamd_handle handle = {0};
    streamd_status status = streamd_acquire(set->pool->client, &use, &handle);
    if (status < 0) {
        if (clip->stage == CLIP_ABSENT || clip->stage == CLIP_PARKED)
            fail(set, clip, status, NULL);
    } else if (clip->stage == CLIP_CHECKING || clip->stage == CLIP_RESIDENT) {
        streamd_release(set->pool->client, handle);
    } else {
        drop_handle(set, clip);
        clip->handle = handle;
        if (clip->stage == CLIP_ABSENT)
            clip->stage = CLIP_LOADING;
    }
}

static bool rests_after_failure(const pool_clip_t *clip)
{
    return clip->stage == CLIP_ABSENT && clip->error && clock_now_us() < clip->retry_at_us;
}

void clip_set_want(clip_set_t *set, pool_clip_t *clip, const streamd_clip_play *play,
                   const streamd_box *box)
{
    streamd_latency latency = play->latency ? play->latency : STREAMD_LATENCY_HIGH;
    clip->users++;
    if (clip->played && clip->context.id != play->context.id && !rests_after_failure(clip))
        acquire(set, clip);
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

void clip_set_release(clip_set_t *set, pool_clip_t *clip)
{
    if (!clip)
        return;
    assert(clip->users > 0);
    clip->users--;
    clip->released_at = ++set->pool->releases;
}

static bool is_idle(const pool_clip_t *clip)
{
    return clip->stage >= CLIP_PARKED && !clip->users;
}

/* Adds `change` to the count of tails at a place, and says whether none is left. */
static bool count_tail(const streamd_crowd_pool *pool, uint32_t place, int change)
{
    uint16_t *tails = pool_tails(pool, place);
    *tails = (uint16_t)(*tails + change);
    return *tails == 0;
}

static uint32_t count_leavers(const streamd_crowd_pool *pool, const clip_set_t *replaced,
                              int change)
{
    uint32_t pages = replaced ? count_tail(pool, replaced->skeleton, change) : 0;
    for (const clip_set_t *set = pool->sets; set; set = set->next)
        for (const pool_clip_t *clip = set->clips; clip < set->clips + set->count; clip++)
            if (clip->places && (set == replaced || is_idle(clip)))
                pages +=
                    clip->frames / set->frames_per_page +
                    (tail_of(set, clip) && count_tail(pool, clip->places[clip->frames], change));
    return pages;
}

/* The pages that would be free without the idle clips, and without `replaced` unless it is NULL. */
static uint32_t most_free(const streamd_crowd_pool *pool, const clip_set_t *replaced)
{
    uint32_t pages = count_leavers(pool, replaced, -1);
    count_leavers(pool, replaced, 1);
    return pool->free_count + pages;
}

static void evict_longest_idle(streamd_crowd_pool *pool)
{
    pool_clip_t *oldest = NULL;
    clip_set_t *owner = NULL;
    for (clip_set_t *set = pool->sets; set; set = set->next)
        for (pool_clip_t *clip = set->clips; clip < set->clips + set->count; clip++)
            if (is_idle(clip) && (!oldest || clip->released_at < oldest->released_at)) {
                oldest = clip;
                owner = set;
            }
    assert(oldest);
    unload(owner, oldest);
}

/* Evicts the clips of any crowd, but none unless that frees enough. */
static bool make_room(streamd_crowd_pool *pool, uint32_t pages)
{
    if (pool->free_count < pages && most_free(pool, NULL) < pages)
        return false;
    while (pool->free_count < pages)
        evict_longest_idle(pool);
    return true;
}

/* What a staged set takes when it joins, with its skeleton. */
static uint32_t pages_of_set(const clip_set_t *set)
{
    uint32_t pages = pool_is_shared(set->pool);
    uint32_t room = set->frames_per_page - 1;
    for (const pool_clip_t *clip = set->clips; clip < set->clips + set->count; clip++) {
        if (!clip->places)
            continue;
        bool fits = tail_of(set, clip) <= room;
        pages += clip->frames / set->frames_per_page + !fits;
        room = (fits ? room : set->frames_per_page) - tail_of(set, clip);
    }
    return pages;
}

bool clip_set_join(clip_set_t *set, clip_set_t *replaced)
{
    streamd_crowd_pool *pool = set->pool;
    for (uint32_t i = 0; i < set->count; i++)
        if (!set->clips[i].users)
            unload(set, &set->clips[i]);
    uint32_t needed = pages_of_set(set);
    if (needed > most_free(pool, replaced))
        return false;
    if (replaced)
        leave_pool(replaced);
    make_room(pool, needed);

    set->skeleton = pool_is_shared(pool) ? take_tail(set, 1) : (pool->height - 1) << 16;
    if (!pool_is_shared(pool))
        character_write_skeleton(set->character, pool_texels(pool, set->skeleton));
    for (uint32_t i = 0; i < set->count; i++)
        if (set->clips[i].places)
            take_pages(set, &set->clips[i]);
    set->next = pool->sets;
    pool->sets = set;
    set->joined = true;
    return true;
}

static bool find_room(clip_set_t *set, pool_clip_t *clip)
{
    bool shared = pool_is_shared(set->pool);
    if (pages_of(set, clip) > set->pool->pages - shared) {
        fail(set, clip, STREAMD_ERROR_TOO_LARGE,
             shared ? "the clip is larger than the whole pose pool; raise its bytes"
                    : "the clip is larger than the whole pose pool; raise pool_bytes");
        return false;
    }
    if (!set->joined || make_room(set->pool, pages_of(set, clip)))
        return true;
    clip->error = STREAMD_ERROR_NO_ROOM;
    clip->problem = shared ? "the pose pool is full of clips that are playing; raise its bytes"
                           : "the pose pool is full of clips that are playing; raise pool_bytes";
    clip->prefetched = false;
    return false;
}

static void begin_check(clip_set_t *set, pool_clip_t *clip, const streamd_span *span)
{
    const char *problem = clip_file_parse(span->data, span->bytes, &set->character->file,
                                          (uint32_t)clip->index, set->account, &clip->file);
    clip->places =
        problem ? NULL : account_new(set->account, clip->frames + 1, sizeof *clip->places);
    if (!clip->places) {
        fail(set, clip, problem ? parse_status(problem) : STREAMD_ERROR_NO_MEMORY, problem);
        return;
    }
    if (set->joined)
        take_pages(set, clip);
    clip->stage = CLIP_CHECKING;
    clip->content = character_content(set->pool->client, clip->handle);
    clip->error = STREAMD_OK;
}

static void check_frames(clip_set_t *set, pool_clip_t *clip, const void *bytes, uint32_t *allowance)
{
    bool shared = pool_is_shared(set->pool);
    for (; clip->checked < clip->frames && *allowance; clip->checked++, --*allowance) {
        uint16_t *copy = shared ? NULL : pool_texels(set->pool, clip->places[clip->checked]);
        const char *problem = clip_file_read_frame(&clip->file, bytes, clip->checked, copy);
        if (problem) {
            fail(set, clip, STREAMD_ERROR_BAD_FILE, problem);
            return;
        }
        set->checked_bytes += (uint64_t)set->frame_texels * POOL_TEXEL_BYTES;
    }
    if (clip->checked == clip->frames) {
        if (!shared)
            drop_handle(set, clip);
        clip->stage = CLIP_RESIDENT;
        clip->prefetched = false;
        clip->released_at = ++set->pool->releases;
    }
}

static void receive(clip_set_t *set, pool_clip_t *clip, uint32_t *allowance)
{
    streamd_client *client = set->pool->client;
    streamd_span span = {0};
    streamd_status status = streamd_poll(client, clip->handle);
    if (status == STREAMD_OK) {
        if (clip->stage == CLIP_LOADING && !find_room(set, clip))
            return;
        status = character_pin(client, clip->handle, &span);
    }
    if (status < 0)
        fail(set, clip, status, NULL);
    if (status != STREAMD_OK)
        return;

    if (clip->stage == CLIP_LOADING)
        begin_check(set, clip, &span);
    if (clip->stage == CLIP_CHECKING)
        check_frames(set, clip, span.data, allowance);
    if (clip->handle.id)
        streamd_unpin(client, clip->handle);
}

/* Its pages are still right if the file is the same. Otherwise it is loaded anew. */
static void unpark(clip_set_t *set, pool_clip_t *clip)
{
    streamd_status status = streamd_poll(set->pool->client, clip->handle);
    if (status < 0)
        fail(set, clip, status, NULL);
    else if (status == STREAMD_OK &&
             character_content(set->pool->client, clip->handle) == clip->content)
        clip->stage = CLIP_RESIDENT;
    else if (status == STREAMD_OK)
        unload(set, clip);
}

static bool needs_handle(const pool_clip_t *clip)
{
    if (clip->stage == CLIP_PARKED)
        return clip->users && !clip->handle.id;
    return clip->stage == CLIP_ABSENT && (clip->users || clip->prefetched);
}

static bool is_arriving(const pool_clip_t *clip)
{
    return clip->stage == CLIP_LOADING || clip->stage == CLIP_CHECKING;
}

void clip_set_update(clip_set_t *set)
{
    pool_clip_t *end = set->clips + set->count;
    uint32_t allowance = set->joined ? set->frames_per_update : UINT32_MAX;
    clip_set_unpin(set);
    set->next_upload = 0;
    for (pool_clip_t *clip = set->clips; clip < end; clip++) {
        if ((clip->played || needs_handle(clip)) && !rests_after_failure(clip))
            acquire(set, clip);
        if (!clip->users && !clip->prefetched && clip->stage == CLIP_LOADING)
            unload(set, clip);
        if (!clip->users && clip->stage >= CLIP_PARKED && clip->handle.id) {
            drop_handle(set, clip);
            clip->stage = CLIP_PARKED;
        }
        if (clip->stage == CLIP_PARKED && clip->handle.id)
            unpark(set, clip);
        if (is_arriving(clip) && clip->users && allowance)
            receive(set, clip, &allowance);
    }
    /* What nobody waits for gets the rest of the allowance. */
    for (pool_clip_t *clip = set->clips; clip < end && allowance; clip++)
        if (is_arriving(clip) && !clip->users)
            receive(set, clip, &allowance);
}

streamd_status clip_set_read_bone(const clip_set_t *set, const pool_clip_t *clip, uint32_t frame,
                                  uint32_t bone, uint16_t halves[CLIP_HALVES_PER_BONE])
{
    if (!pool_is_shared(set->pool)) {
        memcpy(halves, pool_texels(set->pool, clip->places[frame]) + bone * CLIP_HALVES_PER_BONE,
               CLIP_BYTES_PER_BONE);
        return STREAMD_OK;
    }
    size_t got = 0;
    uint64_t offset = clip_frame_offset(&clip->file.header, frame) + bone * CLIP_BYTES_PER_BONE;
    streamd_status status =
        streamd_read(set->pool->client, clip->handle, offset, halves, CLIP_BYTES_PER_BONE, &got);
    return got == CLIP_BYTES_PER_BONE ? STREAMD_OK : status;
}
