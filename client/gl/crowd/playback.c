/* Advances members. A step is cut into stretches that end where the clip does, and events and root
 * motion are taken from each stretch, so neither depends on how time is divided into steps. */
#include "client/gl/crowd/crowd.h"

#define MAX_STEP_SECONDS 3600
#define MAX_EVENTS (1U << 20)
/* The shader blends two clips at most, so a third waits, and hurries the fade in its way. */
#define HURRIED_FADE_SECONDS 0.05F

/* What a track's progress does to its member. */
typedef struct effects {
    bool events;
    float root_motion; /* its weight */
} effects_t;

static void fire(streamd_crowd *crowd, const member_t *member, int clip, uint32_t event)
{
    if (crowd->event_count == crowd->event_capacity) {
        size_t capacity = crowd->event_capacity ? 2 * crowd->event_capacity : 256;
        fired_event_t *events =
            capacity <= MAX_EVENTS
                ? account_resize(&crowd->account, crowd->events, capacity, sizeof *events)
                : NULL;
        if (!events) {
            crowd->dropped_events++;
            return;
        }
        crowd->events = events;
        crowd->event_capacity = capacity;
    }
    const footing_t *footing = &member->footing;
    crowd->events[crowd->event_count++] =
        (fired_event_t){member_handle(crowd, member),
                        clip,
                        event,
                        {(float)footing->at[0], (float)footing->at[1], (float)footing->at[2]}};
}

static void fire_events(streamd_crowd *crowd, const member_t *member, const track_t *track,
                        double to)
{
    const clip_file_t *file = &track->clip->file;
    double from = track->time;
    for (uint32_t i = 0; i < file->header.events; i++) {
        const clip_event_t *event = &file->events[to < from ? file->header.events - 1 - i : i];
        double at = event->time;
        /* One test, which nearly always fails, instead of two that cannot be predicted. */
        bool within = (at - from) * (at - to) <= 0;
        if (within && (at != from || track->fresh))
            fire(crowd, member, track->clip->index, event->event);
    }
}

typedef struct root {
    double x;
    double z;
    double yaw;
} root_t;

static inline root_t root_at(const pool_clip_t *clip, double time)
{
    double position = time * clip->frame_rate;
    int last = (int)clip->frames - 2;
    int frame = (int)position < last ? (int)position : last;
    double share = position - frame;
    const clip_root_t *a = &clip->file.roots[frame];
    const clip_root_t *b = a + 1;
    return (root_t){a->x + ((double)b->x - a->x) * share, a->z + ((double)b->z - a->z) * share,
                    a->yaw + ((double)b->yaw - a->yaw) * share};
}

static void move(const streamd_crowd *crowd, member_t *member, const track_t *track, double to,
                 float weight)
{
    footing_t *footing = &member->footing;
    root_t before = root_at(track->clip, track->time);
    root_t after = root_at(track->clip, to);
    double right = (after.x - before.x) * weight * footing->scale;
    double ahead = (after.z - before.z) * weight * footing->scale;

    /* The path is measured along the axes that the member had when the clip began. */
    double sine = before.yaw == 0 ? footing->sine : sin(footing->heading - before.yaw);
    double cosine = before.yaw == 0 ? footing->cosine : cos(footing->heading - before.yaw);
    member_step(crowd, member, cosine * right + sine * ahead, 0, cosine * ahead - sine * right,
                footing->at);
    if (after.yaw != before.yaw)
        footing_turn_to(footing, footing->heading + (after.yaw - before.yaw) * weight);
}

static inline void run_to(streamd_crowd *crowd, member_t *member, track_t *track, double to,
                          effects_t effects)
{
    const clip_file_t *file = &track->clip->file;
    if (file->moves && !track->in_place && effects.root_motion > 0 && to != track->time)
        move(crowd, member, track, to, effects.root_motion);
    if (file->header.events && effects.events)
        fire_events(crowd, member, track, to);
    track->time = to;
    track->fresh = false;
}

static void run_past_end(streamd_crowd *crowd, member_t *member, track_t *track, double left,
                         effects_t effects)
{
    double duration = track->clip->duration;
    for (;;) {
        bool backward = (track->speed < 0) != track->returning;
        double room = backward ? track->time : duration - track->time;
        if (left < room) {
            run_to(crowd, member, track, track->time + (backward ? -left : left), effects);
            return;
        }
        run_to(crowd, member, track, backward ? 0 : duration, effects);
        left -= room;
        if (left == 0 || duration == 0 || track->mode == STREAMD_CLIP_ONCE)
            return;
        if (track->mode == STREAMD_CLIP_PING_PONG) {
            track->returning = !track->returning;
        } else {
            track->time = backward ? duration : 0;
            track->fresh = true;
        }
    }
}

static inline void advance(streamd_crowd *crowd, member_t *member, track_t *track, float seconds,
                           effects_t effects)
{
    double step = (double)seconds * track->speed;
    double to = track->returning ? track->time - step : track->time + step;
    if (to > 0 && to < track->clip->duration)
        run_to(crowd, member, track, to, effects);
    else
        run_past_end(crowd, member, track, fabs(step), effects);
}

/* The two clips share the root motion for as long as the fade lasts. Returns the time left. */
static float advance_fade(streamd_crowd *crowd, member_t *member, float seconds)
{
    float remaining = member->fade / member->fade_rate;
    float spent = seconds < remaining ? seconds : remaining;
    float fade = seconds < remaining ? member->fade - spent * member->fade_rate : 0;
    float mean = (member->fade + fade) / 2;
    advance(crowd, member, &member->fading, spent, (effects_t){.root_motion = mean});
    advance(crowd, member, &member->base, spent, (effects_t){true, 1 - mean});
    member->fade = fade > 0 ? fade : 0;
    if (member->fade == 0)
        track_clear(crowd, &member->fading);
    return seconds - spent;
}

void member_fade_layer_out(streamd_crowd *crowd, member_t *member, float seconds)
{
    if (seconds > 0 && member->layer_weight > 0) {
        member->layer_rate = fminf(member->layer_rate, -member->layer_weight / seconds);
    } else {
        track_clear(crowd, &member->layer);
        member->layer_weight = 0;
    }
}

static void advance_layer(streamd_crowd *crowd, member_t *member, float seconds)
{
    bool leaving = member->layer_rate < 0;
    advance(crowd, member, &member->layer, seconds, (effects_t){.events = !leaving});
    float weight = member->layer_weight + (seconds > 0 ? member->layer_rate * seconds : 0);
    member->layer_weight = weight < member->layer_goal ? weight : member->layer_goal;
    if (leaving ? weight <= 0 : track_has_finished(&member->layer))
        member_fade_layer_out(crowd, member, member->layer_fade);
}

static bool has_arrived(const request_t *request)
{
    return request->track.clip && request->track.clip->stage == CLIP_RESIDENT;
}

static void begin_base(streamd_crowd *crowd, member_t *member, request_t *request)
{
    if (request->fade > 0 && member->fading.clip) {
        member->fade_rate = fmaxf(member->fade_rate, member->fade / HURRIED_FADE_SECONDS);
        return;
    }
    if (request->fade > 0 && member->base.clip) {
        member->fading = member->base;
        member->fade = 1;
        member->fade_rate = 1 / fmaxf(request->fade, CLIP_MIN_DURATION);
    } else {
        track_clear(crowd, &member->fading);
        track_clear(crowd, &member->base);
        member->fade = 0;
    }
    member->base = request->track;
    request->track.clip = NULL;
}

static void begin_layer(streamd_crowd *crowd, member_t *member, member_extras_t *extras)
{
    float fade = extras->layer.fade;
    member_fade_layer_out(crowd, member, fminf(fade, HURRIED_FADE_SECONDS));
    if (member->layer.clip)
        return;
    member->layer = extras->layer.track;
    member->layer_bones = extras->layer_bones;
    member->layer_goal = extras->layer_weight;
    member->layer_fade = fade;
    member->layer_weight = fade > 0 ? 0 : member->layer_goal;
    member->layer_rate = fade > 0 ? member->layer_goal / fade : 0;
    extras->layer.track.clip = NULL;
}

static void begin_requests(streamd_crowd *crowd, member_t *member)
{
    member_extras_t *extras = member_extras(crowd, member);
    if (has_arrived(&extras->base))
        begin_base(crowd, member, &extras->base);
    if (has_arrived(&extras->layer) && member->base.clip)
        begin_layer(crowd, member, extras);
    member->waiting = extras->base.track.clip || extras->layer.track.clip;
    crowd->waiting_count += member->waiting;
}

streamd_status streamd_crowd_update(streamd_crowd *crowd, float seconds)
{
    if (!(seconds >= 0 && seconds <= MAX_STEP_SECONDS))
        return STREAMD_ERROR_ARGUMENT;
    clip_set_update(crowd->bake.clips);
    if (pool_is_shared(crowd->pool) && reload_update(&crowd->reload, &crowd->bake, &crowd->options))
        crowd_take_bake(crowd, &crowd->reload.next);
    crowd->event_count = 0;
    crowd->events_taken = 0;
    crowd->waiting_count = 0;

    for (uint32_t slot = 0; slot < crowd->slots_used; slot++) {
        member_t *member = &crowd->members[slot];
        if (slot + LOOK_AHEAD < crowd->slots_used) {
            prefetch(member + LOOK_AHEAD, sizeof *member);
            prefetch(&crowd->spheres[(slot + LOOK_AHEAD) / 4], 1);
        }
        bool sphere_changes = member->waiting;
        if (member->waiting)
            begin_requests(crowd, member);
        if (!member->base.clip)
            continue;
        sphere_changes |= member->fade > 0 || member->layer.clip || member->base.clip->file.moves;
        float left = member->fade > 0 ? advance_fade(crowd, member, seconds) : seconds;
        advance(crowd, member, &member->base, left, (effects_t){true, 1});
        if (member->layer.clip)
            advance_layer(crowd, member, seconds);
        if (sphere_changes)
            member_set_sphere(crowd, slot);
    }
    crowd_report_memory(crowd);
    return STREAMD_OK;
}
