/* Turns the members in view into instances and draws. Each LOD's instances lie together, and all
 * parts that the whole LOD shows share them. A part that only some show gets copies of those. */
#include "client/gl/common/frustum.h"
#include "client/gl/crowd/pose.h"

#include <stdlib.h>

/* Covers vertices that move when a pass uses fewer bones than were baked. */
#define RADIUS_MARGIN 1.05F

typedef struct lod_group {
    uint32_t count;
    uint32_t dressed; /* how many of them differ from the crowd */
    part_set_t shown_by_all;
    part_set_t shown_by_any;
} lod_group_t;

static float member_radius(const member_t *member)
{
    float radius = member->base.clip->radius;
    if (member->fade > 0 && member->fading.clip->radius > radius)
        radius = member->fading.clip->radius;
    /* A layer hangs from a joint inside that sphere, and reaches no further than its own width. */
    if (member->layer_weight > 0)
        radius += 2 * member->layer.clip->radius;
    return radius * member->footing.scale * RADIUS_MARGIN;
}

static void note_parts(lod_group_t *group, const part_set_t *parts)
{
    for (int word = 0; word < PART_WORDS; word++) {
        group->shown_by_all.words[word] &= parts->words[word];
        group->shown_by_any.words[word] |= parts->words[word];
    }
}

static void select_members(streamd_crowd *crowd, const streamd_crowd_view *view,
                           lod_group_t *groups)
{
    const frustum_t frustum = frustum_from_matrix(view->view_projection);
    const float *center = crowd->character->file.header.center;
    float limits[STREAMD_CROWD_LODS - 1];
    for (int i = 0; i < STREAMD_CROWD_LODS - 1; i++) {
        limits[i] = crowd->lod_distances[i] * (view->lod_scale > 0 ? view->lod_scale : 1);
        limits[i] *= limits[i];
    }

    for (uint32_t slot = 0; slot < crowd->slots_used; slot++) {
        const member_t *member = &crowd->members[slot];
        if (!member->base.clip)
            continue;
        float at[3];
        footing_center(&member->footing, center, at);
        if (!frustum_sees_sphere(&frustum, at, member_radius(member)))
            continue;

        float x = at[0] - view->eye[0];
        float y = at[1] - view->eye[1];
        float z = at[2] - view->eye[2];
        float far = (x * x + y * y + z * z) / (member->footing.scale * member->footing.scale);
        int lod = 0;
        for (int i = 0; i < STREAMD_CROWD_LODS - 1; i++)
            lod += far > limits[i];
        crowd->seen[lod][groups[lod].count++] = slot;
        if (member->dressed) {
            groups[lod].dressed++;
            note_parts(&groups[lod], &crowd->extras[slot].parts);
        }
    }
}

static bool reserve_instances(streamd_crowd *crowd, size_t needed)
{
    if (needed <= crowd->instance_capacity)
        return true;
    size_t capacity = needed + needed / 2;
    streamd_crowd_instance *grown = reallocarray(crowd->instances, capacity, sizeof *grown);
    if (grown) {
        crowd->instances = grown;
        crowd->instance_capacity = capacity;
    }
    return grown;
}

static bool copy_wearers(streamd_crowd *crowd, streamd_crowd_draw *draw, streamd_crowd_batch *batch)
{
    if (!reserve_instances(crowd, (size_t)batch->instance_count + draw->instance_count))
        return false;
    uint32_t first = batch->instance_count;
    for (uint32_t i = 0; i < draw->instance_count; i++)
        if (part_set_has(&crowd->extras[crowd->seen[draw->lod][i]].parts, (uint32_t)draw->part))
            crowd->instances[batch->instance_count++] = crowd->instances[draw->first_instance + i];
    draw->first_instance = first;
    draw->instance_count = batch->instance_count - first;
    return true;
}

static bool batch_lod(streamd_crowd *crowd, uint32_t lod, lod_group_t *group,
                      streamd_crowd_batch *batch)
{
    const character_file_t *file = &crowd->character->file;
    uint32_t first = batch->instance_count;
    if (!reserve_instances(crowd, (size_t)first + group->count))
        return false;
    for (uint32_t i = 0; i < group->count; i++)
        pose_member(&crowd->members[crowd->seen[lod][i]], file->header.center,
                    &crowd->instances[first + i]);
    batch->instance_count += group->count;
    batch->visible += group->count;
    if (group->dressed < group->count)
        note_parts(group, &crowd->parts);

    for (uint32_t part = 0; part < character_rows(file, CHARACTER_PARTS); part++) {
        character_range_t indices = file->parts[part].lods[lod];
        if (indices.count == 0 || !part_set_has(&group->shown_by_any, part))
            continue;
        streamd_crowd_draw draw = {(int)part,     lod,   indices.first,
                                   indices.count, first, group->count};
        if (!part_set_has(&group->shown_by_all, part) && !copy_wearers(crowd, &draw, batch))
            return false;
        crowd->draws[batch->draw_count++] = draw;
        batch->triangles += (uint64_t)draw.instance_count * draw.index_count / 3;
    }
    return true;
}

streamd_status streamd_crowd_batch_view(streamd_crowd *crowd, const streamd_crowd_view *view,
                                        streamd_crowd_batch *batch)
{
    if (!view || !batch)
        return STREAMD_ERROR_ARGUMENT;
    lod_group_t groups[STREAMD_CROWD_LODS] = {0};
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++)
        memset(&groups[lod].shown_by_all, 0xff, sizeof(part_set_t));
    select_members(crowd, view, groups);

    bool fits = true;
    *batch = (streamd_crowd_batch){.size = batch->size, .draws = crowd->draws};
    for (uint32_t lod = 0; lod < STREAMD_CROWD_LODS && fits; lod++)
        fits = groups[lod].count == 0 || batch_lod(crowd, lod, &groups[lod], batch);
    batch->instances = crowd->instances;
    return fits ? STREAMD_OK : STREAMD_ERROR_SYSTEM;
}
