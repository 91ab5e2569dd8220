/* What a game asks of one member. Clips are only requested here: playback.c begins them. */
#include "client/gl/crowd/crowd.h"
#include "schema/sized.h"

#define MAX_SPEED 1000

static bool placement_is_valid(const streamd_placement *placement)
{
    return placement && floats_are_finite(placement->position, 3) && isfinite(placement->heading) &&
           isfinite(placement->scale) && placement->scale >= 0 &&
           floats_are_finite(placement->rotation, 4);
}

/* Returns whether it turns at all. */
static bool normalize_rotation(const float given[4], float rotation[4])
{
    bool turns = given[0] != 0 || given[1] != 0 || given[2] != 0;
    double squares = 0;
    for (int i = 0; i < 4; i++)
        squares += (double)given[i] * given[i];
    for (int i = 0; i < 4; i++)
        rotation[i] = turns ? (float)(given[i] / sqrt(squares)) : (float)(i == 3);
    return turns;
}

void streamd_crowd_lean(const float up[3], float rotation[4])
{
    float halfway[4] = {up[2], 0, -up[0], up[1] + hypotf(hypotf(up[0], up[1]), up[2])};
    if (up[0] == 0 && up[2] == 0 && up[1] < 0)
        halfway[2] = 1;
    normalize_rotation(halfway, rotation);
}

static void place(streamd_crowd *crowd, member_t *member, const streamd_placement *placement)
{
    footing_t *footing = &member->footing;
    /* A game that reads a position and changes only its height keeps the finer one. */
    for (int axis = 0; axis < 3; axis++)
        if ((float)footing->at[axis] != placement->position[axis])
            footing->at[axis] = placement->position[axis];
    footing->rotated =
        normalize_rotation(placement->rotation, member_extras(crowd, member)->rotation);
    footing->scale = placement->scale > 0 ? placement->scale : 1;
    if ((float)footing->heading != placement->heading)
        footing_turn_to(footing, placement->heading);
    member_set_sphere(crowd, (uint32_t)(member - crowd->members));
}

streamd_status streamd_crowd_add(streamd_crowd *crowd, const streamd_placement *placement,
                                 streamd_member *member)
{
    placement = placement ? placement : &(streamd_placement){0};
    placement = SIZED_TAKE(streamd_placement, placement, scale);
    if (!member || !placement_is_valid(placement))
        return STREAMD_ERROR_ARGUMENT;
    if (crowd->member_count == crowd->max_members)
        return STREAMD_ERROR_NO_ROOM;

    uint32_t slot = crowd->free_slot ? crowd->free_slot - 1 : crowd->slots_used++;
    if (crowd->free_slot)
        crowd->free_slot = crowd->extras[slot].next_free;
    member_t *added = &crowd->members[slot];
    *added = (member_t){
        .footing.cosine = 1, .generation = added->generation + 1, .tint = {255, 255, 255, 255}};
    crowd->extras[slot] = (member_extras_t){.parts = crowd->bake.parts};
    crowd->member_count++;
    place(crowd, added, placement);
    *member = member_handle(crowd, added);
    return STREAMD_OK;
}

streamd_status streamd_crowd_remove(streamd_crowd *crowd, streamd_member member)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    member_extras_t *extras = member_extras(crowd, found);
    track_clear(crowd, &found->base);
    track_clear(crowd, &found->fading);
    track_clear(crowd, &found->layer);
    track_clear(crowd, &extras->base.track);
    track_clear(crowd, &extras->layer.track);
    *found = (member_t){.footing.scale = 1, .generation = found->generation + 1};
    member_set_sphere(crowd, (uint32_t)(found - crowd->members));
    extras->next_free = crowd->free_slot;
    crowd->free_slot = (uint32_t)(found - crowd->members) + 1;
    crowd->member_count--;
    return STREAMD_OK;
}

streamd_status streamd_crowd_place(streamd_crowd *crowd, streamd_member member,
                                   const streamd_placement *placement)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    placement = SIZED_TAKE(streamd_placement, placement, scale);
    if (!placement_is_valid(placement))
        return STREAMD_ERROR_ARGUMENT;
    place(crowd, found, placement);
    return STREAMD_OK;
}

streamd_status streamd_crowd_get_state(const streamd_crowd *crowd, streamd_member member,
                                       streamd_member_state *state)
{
    const member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    const footing_t *footing = &found->footing;
    const track_t *base = &found->base;
    streamd_member_state result = {
        .position = {(float)footing->at[0], (float)footing->at[1], (float)footing->at[2]},
        .heading = (float)footing->heading,
        .scale = footing->scale,
        .clip = base->clip ? base->clip->index : -1,
        .time = (float)base->time,
        .layer_clip = found->layer.clip ? found->layer.clip->index : -1,
        .finished = base->clip && track_has_finished(base),
        .waiting = found->waiting,
    };
    memcpy(result.rotation, member_extras(crowd, found)->rotation, sizeof result.rotation);
    SIZED_GIVE(state, result, waiting);
    return STREAMD_OK;
}

streamd_status streamd_crowd_show(streamd_crowd *crowd, streamd_member member, const char *part,
                                  bool shown)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!part)
        return STREAMD_ERROR_ARGUMENT;
    const character_file_t *file = &crowd->bake.character->file;
    part_set_t *parts = &member_extras(crowd, found)->parts;
    streamd_status status = STREAMD_ERROR_NOT_FOUND;
    for (uint32_t i = 0; i < character_rows(file, CHARACTER_PARTS); i++)
        if (strcmp(file->text + file->parts[i].name, part) == 0) {
            part_set_put(parts, i, shown);
            status = STREAMD_OK;
        }
    found->dressed = memcmp(parts, &crowd->bake.parts, sizeof *parts) != 0;
    return status;
}

streamd_status streamd_crowd_tint(streamd_crowd *crowd, streamd_member member, const float color[4])
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!color)
        return STREAMD_ERROR_ARGUMENT;
    for (int i = 0; i < 4; i++)
        found->tint[i] = (uint8_t)lrintf(fminf(fmaxf(color[i], 0), 1) * 255);
    return STREAMD_OK;
}

static bool is_span_of_time(float seconds)
{
    return isfinite(seconds) && seconds >= 0;
}

static bool play_is_valid(const streamd_crowd *crowd, const streamd_clip_play *play)
{
    return play && character_has(crowd->bake.character, CHARACTER_CLIPS, play->clip) &&
           (unsigned)play->mode <= STREAMD_CLIP_PING_PONG &&
           (unsigned)play->latency <= STREAMD_LATENCY_HIGH && fabsf(play->speed) <= MAX_SPEED &&
           is_span_of_time(play->start) && is_span_of_time(play->fade);
}

static track_t first_track(pool_clip_t *clip, const streamd_clip_play *play)
{
    double start = play->start;
    bool returning = false;
    if (play->mode == STREAMD_CLIP_ONCE || clip->duration == 0) {
        start = fmin(start, clip->duration);
    } else if (start >= clip->duration) {
        returning = play->mode == STREAMD_CLIP_PING_PONG &&
                    fmod(start, 2.0 * clip->duration) >= clip->duration;
        start = fmod(start, clip->duration);
    }
    return (track_t){
        .clip = clip,
        .time = (play->speed < 0) != returning ? clip->duration - start : start,
        .speed = play->speed != 0 ? play->speed : 1,
        .mode = (uint8_t)play->mode,
        .returning = returning,
        .fresh = true,
        .in_place = play->in_place,
        .stepped = play->stepped,
    };
}

static void request_clip(streamd_crowd *crowd, member_t *member, request_t *request,
                         const streamd_clip_play *play)
{
    pool_clip_t *clip = &crowd->bake.clips->clips[play->clip];
    streamd_box box;
    member_center(crowd, member, box.min);
    for (int axis = 0; axis < 3; axis++) {
        box.max[axis] = box.min[axis] + clip->radius * member->footing.scale;
        box.min[axis] -= clip->radius * member->footing.scale;
    }
    clip_set_want(crowd->bake.clips, clip, play, &box);
    track_clear(crowd, &request->track);
    *request = (request_t){first_track(clip, play), play->fade};
    member->waiting = true;
}

streamd_status streamd_crowd_play(streamd_crowd *crowd, streamd_member member,
                                  const streamd_clip_play *play)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    play = SIZED_TAKE(streamd_clip_play, play, context);
    if (!play_is_valid(crowd, play))
        return STREAMD_ERROR_ARGUMENT;
    request_clip(crowd, found, &member_extras(crowd, found)->base, play);
    return STREAMD_OK;
}

streamd_status streamd_crowd_play_layer(streamd_crowd *crowd, streamd_member member,
                                        const streamd_clip_play *play, int socket, float weight)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    play = SIZED_TAKE(streamd_clip_play, play, context);
    if (!play_is_valid(crowd, play) ||
        !character_has(crowd->bake.character, CHARACTER_SOCKETS, socket) ||
        !(weight > 0 && weight <= 1))
        return STREAMD_ERROR_ARGUMENT;

    const character_file_t *file = &crowd->bake.character->file;
    member_extras_t *extras = member_extras(crowd, found);
    extras->layer_bones = character_layer_bones(file, file->sockets[socket].bone);
    extras->layer_weight = weight;
    request_clip(crowd, found, &extras->layer, play);
    return STREAMD_OK;
}

streamd_status streamd_crowd_stop_layer(streamd_crowd *crowd, streamd_member member, float fade)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!is_span_of_time(fade))
        return STREAMD_ERROR_ARGUMENT;
    member_extras_t *extras = member_extras(crowd, found);
    track_clear(crowd, &extras->layer.track);
    found->waiting = extras->base.track.clip != NULL;
    member_fade_layer_out(crowd, found, fade);
    member_set_sphere(crowd, (uint32_t)(found - crowd->members));
    return STREAMD_OK;
}

streamd_status streamd_crowd_set_speed(streamd_crowd *crowd, streamd_member member, float speed)
{
    member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!(fabsf(speed) <= MAX_SPEED))
        return STREAMD_ERROR_ARGUMENT;
    track_t *requested = &member_extras(crowd, found)->base.track;
    track_t *track = requested->clip ? requested : &found->base;
    track->speed = speed;
    return STREAMD_OK;
}
