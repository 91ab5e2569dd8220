/* Poses one bone on the CPU, by the same steps as shaders/skinning.glsl. */
#include "client/gl/crowd/pose.h"

#include "client/gl/crowd/affine.h"

static affine_t stored_bone(const pool_t *pool, uint32_t place, uint32_t bone)
{
    const uint16_t *halves = pool_frame(pool, place) + bone * CLIP_HALVES_PER_BONE;
    affine_t matrix;
    for (int i = 0; i < CLIP_HALVES_PER_BONE; i++)
        matrix.m[i / 4][i % 4] = half_to_float(halves[i]);
    return matrix;
}

static affine_t track_bone(const pool_t *pool, const streamd_crowd_instance *instance, int track,
                           uint32_t bone)
{
    return affine_mix(stored_bone(pool, instance->frames[track][0], bone),
                      stored_bone(pool, instance->frames[track][1], bone),
                      instance->between[track]);
}

static affine_t body_bone(const pool_t *pool, const streamd_crowd_instance *instance, uint32_t bone)
{
    affine_t base = track_bone(pool, instance, TRACK_BASE, bone);
    if (instance->fade == 0)
        return base;
    return affine_mix(base, track_bone(pool, instance, TRACK_FADING, bone), instance->fade);
}

static affine_t posed_bone(const pool_t *pool, const streamd_crowd_instance *instance,
                           uint32_t bone)
{
    affine_t body = body_bone(pool, instance, bone);
    uint32_t mask = instance->layer_bones;
    if (instance->layer == 0 || bone < (mask & 0xff) || bone > (mask >> 8 & 0xff))
        return body;

    affine_t layer = track_bone(pool, instance, TRACK_LAYER, bone);
    if (mask >> 16) {
        uint32_t anchor = (mask >> 16) - 1;
        affine_t from_anchor = affine_inverse(track_bone(pool, instance, TRACK_LAYER, anchor));
        layer =
            affine_multiply(body_bone(pool, instance, anchor), affine_multiply(from_anchor, layer));
    }
    return affine_mix(body, layer, instance->layer);
}

streamd_status streamd_crowd_get_socket(const streamd_crowd *crowd, streamd_member member,
                                        int socket, float matrix[16])
{
    const member_t *found = member_find(crowd, member);
    if (!found)
        return STREAMD_ERROR_STALE_HANDLE;
    if (!character_has(crowd->character, CHARACTER_SOCKETS, socket))
        return STREAMD_ERROR_ARGUMENT;
    if (!found->base.clip)
        return STREAMD_PENDING;

    const character_file_t *file = &crowd->character->file;
    streamd_crowd_instance instance;
    float at[3];
    footing_center(&found->footing, file->header.center, at);
    pose_member(found, at, &instance);
    affine_t local =
        affine_multiply(posed_bone(&crowd->pool, &instance, file->sockets[socket].bone),
                        affine_from_rows(file->sockets[socket].bind));
    affine_t world = affine_multiply(affine_from_rows(instance.transform), local);
    for (int i = 0; i < 16; i++)
        matrix[i] = i % 4 < 3 ? world.m[i % 4][i / 4] : (float)(i == 15);
    return STREAMD_OK;
}
