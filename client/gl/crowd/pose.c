/* Poses one bone on the CPU, by the same steps as shaders/skinning.glsl. */
#include "client/gl/crowd/pose.h"

#include "client/gl/crowd/blend.h"

typedef struct poser {
    const clip_set_t *set;
    streamd_status status;
} poser_t;

static affine_t stored_bone(poser_t *poser, const pool_clip_t *clip, uint32_t frame, uint32_t bone)
{
    if (bone == CHARACTER_NONE)
        return AFFINE_IDENTITY;
    uint16_t halves[CLIP_HALVES_PER_BONE] = {0};
    if (poser->status == STREAMD_OK)
        poser->status = clip_set_read_bone(poser->set, clip, frame, bone, halves);
    affine_t matrix;
    for (int i = 0; i < CLIP_HALVES_PER_BONE; i++)
        matrix.m[i / 4][i % 4] = half_to_float(halves[i]);
    return matrix;
}

static affine_t stored_local(poser_t *poser, const pool_clip_t *clip, uint32_t frame, uint32_t bone)
{
    uint32_t parent = poser->set->character->file.bones[bone].parent;
    return blend_local(stored_bone(poser, clip, frame, parent),
                       stored_bone(poser, clip, frame, bone));
}

static affine_t track_local(poser_t *poser, const track_t *track, uint32_t bone)
{
    float between;
    uint32_t frame = (uint32_t)track_frame(track, &between);
    affine_t local = stored_local(poser, track->clip, frame, bone);
    if (between == 0 || frame + 1 == track->clip->frames)
        return local;
    return blend_turning(local, stored_local(poser, track->clip, frame + 1, bone),
                         poser->set->character->pivots[bone], between);
}

static affine_t posed_bone(poser_t *poser, const member_t *member, uint32_t bone)
{
    const streamd_character *character = poser->set->character;
    uint32_t mask = member->layer_bones;
    affine_t skin = AFFINE_IDENTITY;
    for (; bone != CHARACTER_NONE; bone = character->file.bones[bone].parent) {
        const float *pivot = character->pivots[bone];
        affine_t local = track_local(poser, &member->base, bone);
        if (member->fade > 0)
            local = blend_turning(local, track_local(poser, &member->fading, bone), pivot,
                                  member->fade);
        if (member->layer_weight > 0 && bone >= (mask & 0xff) && bone <= (mask >> 8 & 0xff))
            local = blend_turning(local, track_local(poser, &member->layer, bone), pivot,
                                  member->layer_weight);
        skin = affine_multiply(local, skin);
    }
    return skin;
}

streamd_status streamd_crowd_get_socket(const streamd_crowd *crowd, streamd_member member,
                                        int socket, float matrix[16])
{
    const member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!character_has(crowd->bake.character, CHARACTER_SOCKETS, socket))
        return STREAMD_ERROR_ARGUMENT;
    if (!found->base.clip)
        return STREAMD_PENDING;

    const character_socket_t *stored = &crowd->bake.character->file.sockets[socket];
    poser_t poser = {crowd->bake.clips, STREAMD_OK};
    affine_t local =
        affine_multiply(posed_bone(&poser, found, stored->bone), affine_from_rows(stored->bind));
    if (poser.status != STREAMD_OK)
        return poser.status;
    streamd_crowd_instance instance;
    float at[3];
    member_center(crowd, found, at);
    pose_member(crowd, found, at, &instance);
    affine_t world = affine_multiply(affine_from_rows(instance.transform), local);
    for (int i = 0; i < 16; i++)
        matrix[i] = i % 4 < 3 ? world.m[i % 4][i / 4] : (float)(i == 15);
    return STREAMD_OK;
}
