#include "tools/bake/animation/clips.h"

#include "schema/digest.h"
#include "tools/bake/animation/root_motion.h"
#include "tools/bake/animation/rounding.h"

#define MAX_DOUBLINGS 4
#define MAX_AUTOMATIC_DOUBLINGS 2

static void exact_skin(const clip_baker_t *baker, const motion_t *motion, const clip_root_t *roots,
                       double frame, mat4 *skin)
{
    mat4 undo;
    root_motion_undo(roots, frame, undo);
    glm_vec3_sub(undo[3], baker->baked->header.center, undo[3]);
    motion_pose(motion, frame, skin);
    for (size_t bone = 0; bone < motion->rig->bone_count; bone++) {
        glm_mat4_mul(undo, skin[bone], skin[bone]);
        glm_mat4_mul(skin[bone], motion->rig->bones[bone].from_bind, skin[bone]);
    }
}

static bool append_halves(mat4 *skin, size_t bones, bytes_t *file)
{
    bool finite = true;
    for (size_t bone = 0; bone < bones; bone++)
        for (int i = 0; i < CLIP_HALVES_PER_BONE; i++) {
            uint16_t half = half_from_float(skin[bone][i % 4][i / 4]);
            finite &= half_is_finite(half);
            bytes_append(file, &half, sizeof half);
        }
    return finite;
}

static bool append_frames(clip_baker_t *baker, const motion_t *motion, const clip_root_t *roots,
                          baked_clip_t *clip, reach_t *reach)
{
    probes_t *probes = &baker->probes;
    mat4 exact[CHARACTER_MAX_BONES];
    mat4 rounded[CHARACTER_MAX_BONES];
    mat4 blended[CHARACTER_MAX_BONES] = {0};
    for (uint32_t frame = 0; frame < motion->frames; frame++) {
        exact_skin(baker, motion, roots, frame, exact);
        clip->error = fmaxf(clip->error, round_frame(probes, exact, rounded));
        if (!append_halves(rounded, probes->bones, &clip->file))
            return false;
        for (size_t bone = 0; bone < probes->bones; bone++)
            for (int column = 0; column < 4; column++)
                glm_vec4_lerp(blended[bone][column], rounded[bone][column], 0.5F,
                              blended[bone][column]);
        probes_reach(probes, rounded, reach);
        if (frame > 0) {
            exact_skin(baker, motion, roots, frame - 0.5, exact);
            clip->error_between =
                fmaxf(clip->error_between, probes_error(probes, blended, exact).worst);
        }
        memcpy(blended, rounded, probes->bones * sizeof(mat4));
    }
    return true;
}

static void finish_header(clip_header_t *header, reach_t *reach, bytes_t *file)
{
    glm_vec3_copy(reach->box[0], header->min);
    glm_vec3_copy(reach->box[1], header->max);
    memcpy(file->data, header, sizeof *header);
    for (size_t offset = 0; offset < file->size; offset += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, file->data + offset, sizeof word);
        header->stamp = digest_add(header->stamp, word);
    }
    memcpy(file->data, header, sizeof *header);
}

static bool sample(clip_baker_t *baker, const motion_t *motion, baked_clip_t *clip,
                   character_clip_t *row)
{
    clip_header_t header = {.magic = CLIP_MAGIC,
                            .version = CLIP_VERSION,
                            .bones = (uint32_t)baker->probes.bones,
                            .frames = motion->frames,
                            .duration = motion->duration};
    clip_root_t *roots = root_motion_extract(motion, baker->root_bone, baked_size(baker->baked));
    clip_event_t *events = events_of_clip(baker->events, motion, baker->baked, &header.events);
    *clip = (baked_clip_t){0};
    bytes_append(&clip->file, &header, sizeof header);
    bytes_append(&clip->file, roots, header.frames * sizeof *roots);
    bytes_append(&clip->file, events, header.events * sizeof *events);

    reach_t reach = {0};
    glm_aabb_invalidate(reach.box);
    bool fits = append_frames(baker, motion, roots, clip, &reach);
    clip_root_t last = roots[header.frames - 1];
    free(events);
    free(roots);

    finish_header(&header, &reach, &clip->file);
    *row = (character_clip_t){.stamp = header.stamp,
                              .frames = header.frames,
                              .duration = header.duration,
                              .radius = reach.radius,
                              .stretch = reach.stretch,
                              .travel = {last.x, last.z, last.yaw}};
    return fits;
}

static int most_doublings(const clip_baker_t *baker, const motion_t *motion)
{
    if (!baker->automatic_rate)
        return MAX_DOUBLINGS;
    return take_jumps(motion->take) ? 0 : MAX_AUTOMATIC_DOUBLINGS;
}

bool clip_bake(clip_baker_t *baker, const motion_t *motion, const char *file_name,
               baked_clip_t *clip, failure_t *failure)
{
    character_clip_t row;
    motion_t finer = *motion;
    for (int doublings = 0;; doublings++) {
        if (!sample(baker, &finer, clip, &row))
            return FAIL(failure,
                        "clip \"%s\" moves a bone beyond the 65,504 units that a half float holds; "
                        "shrink the model with --scale",
                        motion->name);
        finer.frames = 2 * finer.frames - 1;
        if (clip->error_between <= baker->max_error || doublings == most_doublings(baker, motion) ||
            finer.frames > CLIP_MAX_FRAMES)
            break;
        free(clip->file.data);
    }
    if (clip->error_between > baker->max_error && !baker->automatic_rate)
        log_line(NULL, "clip \"%s\" jumps, and misses --max-error even with %u frames",
                 motion->name, row.frames);
    row.name = baked_add_text(baker->baked, motion->name);
    row.file = baked_add_text(baker->baked, file_name);
    baked_add(baker->baked, CHARACTER_CLIPS, &row, 1);
    return true;
}
