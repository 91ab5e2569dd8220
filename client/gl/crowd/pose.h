/* A member as the shader sees it. Inline, because batching does this for every member in view. */
#ifndef STREAMD_CROWD_POSE_H
#define STREAMD_CROWD_POSE_H

#include "client/gl/crowd/crowd.h"

enum {
    TRACK_BASE,
    TRACK_FADING,
    TRACK_LAYER
};

static inline int track_frame(const track_t *track, float *between)
{
    /* Keeps rounding from showing the frame before, at a time that is exactly on a frame. */
    const float nudge = 1e-3F;
    float position = (float)track->time * track->clip->frame_rate;
    int frame = (int)(track->stepped ? position + nudge : position);
    *between = track->stepped ? 0 : position - (float)frame;
    return frame;
}

/* Both frames are always the clip's own: at its end they are the same one. */
static inline int pose_track(const track_t *track, int index, streamd_crowd_instance *instance)
{
    int frame = track_frame(track, &instance->between[index]);
    memcpy(instance->frames[index], &track->clip->places[frame], sizeof instance->frames[index]);
    return frame;
}

static inline bool turns_sharply(const track_t *track, int frame)
{
    const pool_clip_t *clip = track->clip;
    return !(clip->gentle_spans & character_span_bit((uint32_t)frame, clip->span_scale));
}

static inline void pose_rotate(const float rotation[4], streamd_crowd_instance *instance)
{
    affine_t turned =
        affine_multiply(affine_from_quaternion(rotation), affine_from_rows(instance->transform));
    for (int row = 0; row < 3; row++)
        memcpy(instance->transform[row], turned.m[row], 3 * sizeof(float));
}

/* `at` is from member_center. */
static inline void pose_member(const streamd_crowd *crowd, const member_t *member,
                               const float at[3], streamd_crowd_instance *restrict instance)
{
    const footing_t *footing = &member->footing;
    float sine = footing->sine * footing->scale;
    float cosine = footing->cosine * footing->scale;
    /* Put together in registers, the rows are stored without a stall. */
    const float4_t rows[3] = {
        {cosine, 0, sine, at[0]}, {0, footing->scale, 0, at[1]}, {-sine, 0, cosine, at[2]}};
    memcpy(instance->transform[0], &rows[0], sizeof *rows);
    memcpy(instance->transform[1], &rows[1], sizeof *rows);
    memcpy(instance->transform[2], &rows[2], sizeof *rows);
    if (footing->rotated)
        pose_rotate(member_extras(crowd, member)->rotation, instance);
    memcpy(instance->tint, member->tint, sizeof instance->tint);
    instance->layer_bones = member->layer_bones;
    instance->fade = member->fade;
    instance->layer = member->layer_weight;

    memset(instance->frames, 0, sizeof instance->frames);
    memset(instance->between, 0, sizeof instance->between);
    int frame = pose_track(&member->base, TRACK_BASE, instance);
    instance->between[TRACK_FADING] = turns_sharply(&member->base, frame) & !member->base.stepped;
    if (member->fade > 0)
        pose_track(&member->fading, TRACK_FADING, instance);
    if (member->layer_weight > 0)
        pose_track(&member->layer, TRACK_LAYER, instance);
}

#endif
