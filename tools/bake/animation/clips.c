#include "tools/bake/animation/clips.h"

#include "base/digest.h"
#include "tools/bake/animation/root_motion.h"

#define MAX_DOUBLINGS 4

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

/* Tries each factor rounded up and down, lets the translation make up for them in the middle of
 * what the bone moves, and keeps the choice that does best over that whole box. */
static void round_row(const float exact[4], vec3 box[2], uint16_t best[4])
{
    uint16_t choices[3][2];
    for (int i = 0; i < 3; i++) {
        uint16_t nearest = half_from_float(exact[i]);
        float rounded = fabsf(half_to_float(nearest));
        choices[i][0] = nearest;
        choices[i][1] =
            (uint16_t)(nearest + (rounded < fabsf(exact[i])) - (rounded > fabsf(exact[i])));
    }
    float least = INFINITY;
    for (unsigned pick = 0; pick < 8; pick++) {
        uint16_t row[4];
        float shift = exact[3];
        float error = 0;
        for (int i = 0; i < 3; i++) {
            row[i] = choices[i][pick >> i & 1];
            float lost = exact[i] - half_to_float(row[i]);
            shift += lost * (box[0][i] + box[1][i]) / 2;
            error += fabsf(lost) * (box[1][i] - box[0][i]) / 2;
        }
        row[3] = half_from_float(shift);
        error += fabsf(shift - half_to_float(row[3]));
        if (pick == 0 || error < least) {
            least = error;
            memcpy(best, row, sizeof row);
        }
    }
}

static bool round_to_halves(mat4 exact, vec3 box[2], mat4 rounded, bytes_t *file)
{
    bool finite = true;
    glm_mat4_identity(rounded);
    for (int row = 0; row < 3; row++) {
        uint16_t halves[4];
        round_row((float[]){exact[0][row], exact[1][row], exact[2][row], exact[3][row]}, box,
                  halves);
        bytes_append(file, halves, sizeof halves);
        for (int column = 0; column < 4; column++) {
            finite &= half_is_finite(halves[column]);
            rounded[column][row] = half_to_float(halves[column]);
        }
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
        for (size_t bone = 0; bone < probes->bones; bone++) {
            if (!round_to_halves(exact[bone], probes->boxes[bone], rounded[bone], &clip->file))
                return false;
            for (int column = 0; column < 4; column++)
                glm_vec4_lerp(blended[bone][column], rounded[bone][column], 0.5F,
                              blended[bone][column]);
        }
        probes_reach(probes, rounded, reach);
        clip->error = fmaxf(clip->error, probes_error(probes, rounded, exact));
        if (frame > 0) {
            exact_skin(baker, motion, roots, frame - 0.5, exact);
            clip->error_between = fmaxf(clip->error_between, probes_error(probes, blended, exact));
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
        if (clip->error_between <= baker->max_error || doublings == MAX_DOUBLINGS ||
            finer.frames > CLIP_MAX_FRAMES)
            break;
        free(clip->file.data);
    }
    if (clip->error_between > baker->max_error)
        log_line(NULL, "clip \"%s\" jumps, and misses --max-error even with %u frames",
                 motion->name, row.frames);
    row.name = baked_add_text(baker->baked, motion->name);
    row.file = baked_add_text(baker->baked, file_name);
    baked_add(baker->baked, CHARACTER_CLIPS, &row, 1);
    return true;
}
