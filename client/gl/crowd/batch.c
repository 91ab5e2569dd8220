/* Turns the members in view into instances and draws. Each LOD's instances lie together, and all
 * parts that the whole LOD shows share them. A part that only some show gets copies of those. */
#include "client/gl/common/frustum.h"
#include "client/gl/crowd/pose.h"
#include "schema/sized.h"

typedef int int4_t __attribute__((vector_size(16)));

typedef struct lod_group {
    uint32_t count;
    part_set_t shown_by_all;
    part_set_t shown_by_any;
} lod_group_t;

static void note_parts(lod_group_t *group, const part_set_t *parts)
{
    for (int word = 0; word < PART_WORDS; word++) {
        group->shown_by_all.words[word] &= parts->words[word];
        group->shown_by_any.words[word] |= parts->words[word];
    }
}

/* A view with each number in all four lanes. */
typedef struct wide_view {
    float4_t planes[6][4];
    float4_t eye[3];
    float4_t limits[STREAMD_CROWD_LODS - 1];
} wide_view_t;

static float4_t splat(float value)
{
    return (float4_t){value, value, value, value};
}

static wide_view_t widen_view(const streamd_crowd *crowd, const streamd_crowd_view *view)
{
    const frustum_t frustum = frustum_from_matrix(view->view_projection);
    wide_view_t wide;
    for (int i = 0; i < 6 * 4; i++)
        wide.planes[i / 4][i % 4] = splat(frustum.planes[i / 4][i % 4]);
    for (int axis = 0; axis < 3; axis++)
        wide.eye[axis] = splat(view->eye[axis]);
    for (int i = 0; i < STREAMD_CROWD_LODS - 1; i++)
        wide.limits[i] =
            splat(crowd->bake.lod_distances[i] * (view->lod_scale > 0 ? view->lod_scale : 1));
    return wide;
}

/* A comparison of vectors gives -1 in each lane where it holds. Returns -1 for what is culled. */
static inline int4_t choose_lods(const spheres_t *spheres, const wide_view_t *view)
{
    int4_t outside = {0};
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++) {
        const float4_t *plane = view->planes[i];
        outside |=
            plane[0] * spheres->x + plane[1] * spheres->y + plane[2] * spheres->z + plane[3] <
            -spheres->radius;
    }
    float4_t x = spheres->x - view->eye[0];
    float4_t y = spheres->y - view->eye[1];
    float4_t z = spheres->z - view->eye[2];
    float4_t far = x * x + y * y + z * z;
    int4_t lods = {0};
#pragma GCC unroll 3
    for (int i = 0; i < STREAMD_CROWD_LODS - 1; i++) {
        float4_t limit = view->limits[i] * spheres->scale;
        lods -= far > limit * limit;
    }
    return lods | outside | (spheres->radius < 0);
}

static void select_members(streamd_crowd *crowd, const streamd_crowd_view *view,
                           lod_group_t *groups)
{
    const wide_view_t wide = widen_view(crowd, view);
    uint32_t end = crowd->slots_used;
    for (uint32_t first = 0; first < end; first += 4) {
        if (first + 4 * LOOK_AHEAD < end)
            prefetch(&crowd->spheres[first / 4 + LOOK_AHEAD], sizeof(spheres_t));
        int4_t lods = choose_lods(&crowd->spheres[first / 4], &wide);
        int lod = lods[0];
        /* Members that were added together mostly stand together. */
        if (first + 4 > end || ((lods[1] ^ lod) | (lods[2] ^ lod) | (lods[3] ^ lod))) {
            for (uint32_t lane = 0; lane < 4 && first + lane < end; lane++)
                if (lods[lane] >= 0)
                    crowd->seen[lods[lane]][groups[lods[lane]].count++] = first + lane;
        } else if (lod >= 0) {
            int4_t slots = (int)first + (int4_t){0, 1, 2, 3};
            memcpy(crowd->seen[lod] + groups[lod].count, &slots, sizeof slots);
            groups[lod].count += 4;
        }
    }
}

static bool reserve_instances(streamd_crowd *crowd, size_t needed)
{
    if (needed <= crowd->instance_capacity)
        return true;
    size_t capacity = needed + needed / 2;
    streamd_crowd_instance *grown =
        account_resize(&crowd->account, crowd->instances, capacity, sizeof *grown);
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

static void pose_members(const streamd_crowd *crowd, const uint32_t *slots, lod_group_t *group,
                         streamd_crowd_instance *restrict instances)
{
    bool any_plain = false;
    for (uint32_t i = 0, count = group->count; i < count; i++) {
        if (i + LOOK_AHEAD < count) {
            prefetch(&crowd->members[slots[i + LOOK_AHEAD]], offsetof(member_t, fading));
            prefetch(&instances[i + LOOK_AHEAD], sizeof *instances);
        }
        const member_t *member = &crowd->members[slots[i]];
        const spheres_t *spheres = &crowd->spheres[slots[i] / 4];
        uint32_t lane = slots[i] % 4;
        pose_member(crowd, member, (float[]){spheres->x[lane], spheres->y[lane], spheres->z[lane]},
                    &instances[i]);
        if (member->dressed)
            note_parts(group, &crowd->extras[slots[i]].parts);
        else
            any_plain = true;
    }
    if (any_plain)
        note_parts(group, &crowd->bake.parts);
}

static bool batch_lod(streamd_crowd *crowd, uint32_t lod, lod_group_t *group,
                      streamd_crowd_batch *batch)
{
    const character_file_t *file = &crowd->bake.character->file;
    uint32_t first = batch->instance_count;
    if (!reserve_instances(crowd, (size_t)first + group->count))
        return false;
    pose_members(crowd, crowd->seen[lod], group, crowd->instances + first);
    batch->instance_count += group->count;
    batch->visible += group->count;

    for (uint32_t part = 0; part < character_rows(file, CHARACTER_PARTS); part++) {
        character_range_t indices = file->parts[part].lods[lod];
        if (indices.count == 0 || !part_set_has(&group->shown_by_any, part))
            continue;
        streamd_crowd_draw draw = {(int)part,     lod,   indices.first,
                                   indices.count, first, group->count};
        if (!part_set_has(&group->shown_by_all, part) && !copy_wearers(crowd, &draw, batch))
            return false;
        crowd->bake.draws[batch->draw_count++] = draw;
        batch->triangles += (uint64_t)draw.instance_count * draw.index_count / 3;
    }
    return true;
}

streamd_status streamd_crowd_batch_view(streamd_crowd *crowd, const streamd_crowd_view *view,
                                        streamd_crowd_batch *batch)
{
    view = SIZED_TAKE(streamd_crowd_view, view, lod_scale);
    if (!view || !batch)
        return STREAMD_ERROR_ARGUMENT;
    lod_group_t groups[STREAMD_CROWD_LODS] = {0};
    for (int lod = 0; lod < STREAMD_CROWD_LODS; lod++)
        memset(&groups[lod].shown_by_all, 0xff, sizeof(part_set_t));
    select_members(crowd, view, groups);

    bool fits = true;
    streamd_crowd_batch result = {.draws = crowd->bake.draws};
    for (uint32_t lod = 0; lod < STREAMD_CROWD_LODS && fits; lod++)
        fits = groups[lod].count == 0 || batch_lod(crowd, lod, &groups[lod], &result);
    result.instances = crowd->instances;
    crowd_report_memory(crowd);
    SIZED_GIVE(batch, result, draws);
    return fits ? STREAMD_OK : STREAMD_ERROR_NO_MEMORY;
}
