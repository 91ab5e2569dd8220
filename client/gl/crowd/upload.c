/* Tells a renderer which texels of the pose texture have changed, and where their bytes are. */
#include "client/gl/crowd/crowd.h"
#include "schema/sized.h"

static streamd_crowd_texels texels_at(uint32_t place, uint32_t width, const uint16_t *halves)
{
    return (streamd_crowd_texels){
        .x = place & 0xffff, .y = place >> 16, .width = width, .height = 1, .halves = halves};
}

/* NULL if the heap does not have them just now. A block that is being moved cannot be pinned, but
 * can be read. */
static const uint16_t *find_in_heap(clip_set_t *set, const pool_clip_t *clip, uint32_t *frames)
{
    streamd_client *client = set->pool->client;
    uint64_t offset = clip_frame_offset(&clip->file.header, clip->uploaded);
    size_t frame_bytes = (size_t)set->frame_texels * POOL_TEXEL_BYTES;
    streamd_span span;
    if (streamd_pin(client, clip->handle, 0, &span) == STREAMD_OK) {
        set->pinned = clip->handle;
        if (offset + *frames * frame_bytes <= span.bytes)
            return (const void *)((const char *)span.data + offset);
    }
    size_t got = 0;
    *frames = *frames < set->frames_per_page ? *frames : set->frames_per_page;
    streamd_read(client, clip->handle, offset, set->spare, *frames * frame_bytes, &got);
    return got == *frames * frame_bytes ? set->spare : NULL;
}

/* The clip's next frames that lie side by side. */
static bool take_frames(clip_set_t *set, pool_clip_t *clip, streamd_crowd_texels *texels)
{
    const uint32_t *places = clip->places + clip->uploaded;
    uint32_t frames = 1;
    while (clip->uploaded + frames < clip->checked &&
           places[frames] == places[frames - 1] + set->frame_texels)
        frames++;
    const uint16_t *halves = pool_is_shared(set->pool) ? find_in_heap(set, clip, &frames)
                                                       : pool_texels(set->pool, *places);
    if (!halves)
        return false;
    *texels = texels_at(*places, frames * set->frame_texels, halves);
    clip->uploaded += frames;
    return true;
}

static bool take_upload(clip_set_t *set, streamd_crowd_texels *texels)
{
    clip_set_unpin(set);
    if (pool_is_shared(set->pool) && !set->skeleton_uploaded) {
        character_write_skeleton(set->character, set->spare);
        *texels = texels_at(set->skeleton, set->frame_texels, set->spare);
        set->skeleton_uploaded = true;
        return true;
    }
    for (; set->next_upload < set->count; set->next_upload++) {
        pool_clip_t *clip = &set->clips[set->next_upload];
        if (clip->uploaded < clip->checked && clip->stage != CLIP_PARKED &&
            take_frames(set, clip, texels))
            return true;
    }
    return false;
}

bool streamd_crowd_next_upload(streamd_crowd *crowd, streamd_crowd_texels *texels)
{
    streamd_crowd_texels result;
    if (!take_upload(crowd->bake.clips, &result))
        return false;
    SIZED_GIVE(texels, result, halves);
    return true;
}

void streamd_crowd_restart_uploads(streamd_crowd *crowd)
{
    clip_set_t *set = crowd->bake.clips;
    set->skeleton_uploaded = false;
    set->next_upload = 0;
    for (uint32_t i = 0; i < set->count; i++)
        set->clips[i].uploaded = 0;
}

void streamd_crowd_get_poses(const streamd_crowd *crowd, streamd_crowd_texels *texels)
{
    const streamd_crowd_pool *pool = crowd->pool;
    streamd_crowd_texels result = {
        .width = pool->width, .height = pool->height, .halves = pool->halves};
    SIZED_GIVE(texels, result, halves);
}

void streamd_crowd_get_source(const streamd_crowd *crowd, streamd_crowd_source *source)
{
    streamd_crowd_source result = {.bakes = crowd->reload.bakes,
                                   .skeleton = crowd->bake.clips->skeleton,
                                   .client = crowd->pool->client,
                                   .pool = pool_is_shared(crowd->pool) ? crowd->pool : NULL};
    SIZED_GIVE(source, result, pool);
}
