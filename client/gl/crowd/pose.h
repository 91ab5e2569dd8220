/* A member as the shader sees it. Inline, because batching does this for every member in view. */
#ifndef STREAMD_CROWD_POSE_H
#define STREAMD_CROWD_POSE_H

#include "client/gl/crowd/crowd.h"

enum {
    TRACK_BASE,
    TRACK_FADING,
    TRACK_LAYER
};

/* Both frames are always the clip's own: at its end they are the same one. */
static inline void pose_track(const track_t *track, int index, streamd_crowd_instance *instance)
{
    /* Keeps rounding from showing the frame before, at a time that is exactly on a frame. */
    const float nudge = 1e-3F;
    const pool_clip_t *clip = track->clip;
    float position = (float)track->time * clip->frame_rate;
    int frame = (int)(track->stepped ? position + nudge : position);
    memcpy(instance->frames[index], &clip->places[frame], sizeof instance->frames[index]);
    instance->between[index] = track->stepped ? 0 : position - (float)frame;
}

/* `at` is from footing_center. */
static inline void pose_member(const member_t *member, const float at[3],
                               streamd_crowd_instance *restrict instance)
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
    memcpy(instance->tint, member->tint, sizeof instance->tint);
    instance->layer_bones = member->layer_bones;
    instance->fade = member->fade;
    instance->layer = member->layer_weight;

    memset(instance->frames, 0, sizeof instance->frames);
    memset(instance->between, 0, sizeof instance->between);
    pose_track(&member->base, TRACK_BASE, instance);
    if (member->fade > 0)
        pose_track(&member->fading, TRACK_FADING, instance);
    if (member->layer_weight > 0)
        pose_track(&member->layer, TRACK_LAYER, instance);
}

#endif
