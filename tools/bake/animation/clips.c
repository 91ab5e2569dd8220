#include "tools/bake/animation/clips.h"

#include "schema/digest.h"
#include "tools/bake/animation/root_motion.h"
#include "tools/bake/animation/rounding.h"

/* How many times the first rate a clip may get. */
#define MAX_FACTOR 16
#define MAX_AUTOMATIC_FACTOR 8
#define MAX_AUTOMATIC_FACTOR_FOR_MATRICES 4
/* A key is on a frame if it is within this share of the way to the next. */
#define ON_FRAME 0.01

/* The times of the source's keys. Its curves bend there, so frames that miss them stray most. */
typedef struct keys {
    double *times;
    size_t count;
} keys_t;

/* Two neighbouring frames as they are stored. */
typedef struct gap {
    uint32_t first;
    mat4 *from;
    mat4 *to;
} gap_t;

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

static void measure_between(const clip_baker_t *baker, const motion_t *motion,
                            const clip_root_t *roots, gap_t gap, float share, baked_clip_t *clip)
{
    const probes_t *probes = &baker->probes;
    mat4 exact[CHARACTER_MAX_BONES];
    mat4 blended[CHARACTER_MAX_BONES];
    exact_skin(baker, motion, roots, gap.first + (double)share, exact);
    probes_blend(probes, gap.from, gap.to, share, blended);
    clip->error_between = fmaxf(clip->error_between, probes_error(probes, blended, exact).worst);
    for (size_t bone = 0; bone < probes->bones; bone++)
        for (int column = 0; column < 4; column++)
            glm_vec4_lerp(gap.from[bone][column], gap.to[bone][column], share,
                          blended[bone][column]);
    float error = probes_error(probes, blended, exact).worst;
    clip->matrix_error = fmaxf(clip->matrix_error, error);
    if (error > baker->gentle_error)
        clip->sharp_spans |= character_span_bit(gap.first, character_span_scale(motion->frames));
    else
        clip->error_between = fmaxf(clip->error_between, error);
}

static bool append_frames(clip_baker_t *baker, const motion_t *motion, const clip_root_t *roots,
                          keys_t keys, baked_clip_t *clip, reach_t *reach)
{
    probes_t *probes = &baker->probes;
    mat4 exact[CHARACTER_MAX_BONES];
    mat4 rounded[2][CHARACTER_MAX_BONES];
    size_t key = 0;
    for (uint32_t frame = 0; frame < motion->frames; frame++) {
        gap_t gap = {frame - 1, rounded[(frame + 1) % 2], rounded[frame % 2]};
        exact_skin(baker, motion, roots, frame, exact);
        clip->error = fmaxf(clip->error, round_frame(probes, exact, gap.to));
        if (!append_halves(gap.to, probes->bones, &clip->file))
            return false;
        probes_reach(probes, gap.to, reach);
        if (frame == 0)
            continue;
        measure_between(baker, motion, roots, gap, 0.5F, clip);
        for (; key < keys.count; key++) {
            double share =
                keys.times[key] / motion->take->duration * (motion->frames - 1) - gap.first;
            if (share > 1 - ON_FRAME)
                break;
            if (share > ON_FRAME)
                measure_between(baker, motion, roots, gap, (float)share, clip);
        }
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

static bool sample(clip_baker_t *baker, const motion_t *motion, keys_t keys, baked_clip_t *clip,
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
    bool fits = append_frames(baker, motion, roots, keys, clip, &reach);
    clip_root_t last = roots[header.frames - 1];
    free(events);
    free(roots);

    finish_header(&header, &reach, &clip->file);
    *row = (character_clip_t){.stamp = header.stamp,
                              .frames = header.frames,
                              .duration = header.duration,
                              .radius = reach.radius,
                              .stretch = reach.stretch,
                              .travel = {last.x, last.z, last.yaw},
                              .gentle_spans = ~clip->sharp_spans};
    return fits;
}

/* The fewest equal gaps, up to `most`, that put a frame on every key; zero if there are none. */
static uint32_t gaps_on_keys(keys_t keys, double duration, uint32_t most)
{
    for (uint32_t gaps = 1; gaps <= most && keys.count > 2; gaps++) {
        size_t key = 0;
        while (key < keys.count &&
               fabs(remainder(keys.times[key] / duration * gaps, 1)) <= ON_FRAME)
            key++;
        if (key == keys.count)
            return gaps;
    }
    return 0;
}

/* The next rate to try, as gaps between frames: a multiple of the keys' own if there is one. */
static uint32_t more_gaps(uint32_t gaps, uint32_t on_keys)
{
    uint32_t more = on_keys ? on_keys : gaps;
    while (more <= gaps)
        more *= 2;
    return more;
}

static uint32_t most_gaps(const clip_baker_t *baker, const motion_t *motion)
{
    uint32_t factor = !baker->automatic_rate     ? MAX_FACTOR
                      : take_jumps(motion->take) ? 1
                                                 : MAX_AUTOMATIC_FACTOR;
    uint32_t gaps = (motion->frames - 1) * factor;
    return gaps < CLIP_MAX_FRAMES ? gaps : CLIP_MAX_FRAMES - 1;
}

/* Leaves the last try in `clip` and `row`. */
static bool sample_finely(clip_baker_t *baker, const motion_t *motion, keys_t keys,
                          baked_clip_t *clip, character_clip_t *row)
{
    uint32_t most = most_gaps(baker, motion);
    uint32_t most_for_matrices =
        baker->automatic_rate ? (motion->frames - 1) * MAX_AUTOMATIC_FACTOR_FOR_MATRICES : most;
    uint32_t on_keys = gaps_on_keys(keys, motion->take->duration, most);
    motion_t finer = *motion;
    while (sample(baker, &finer, keys, clip, row)) {
        uint32_t gaps = finer.frames > 1 ? more_gaps(finer.frames - 1, on_keys) : UINT32_MAX;
        bool needs_more =
            clip->error_between > baker->max_error ||
            (clip->matrix_error > baker->max_matrix_error && gaps <= most_for_matrices);
        if (!needs_more || gaps > most)
            return true;
        free(clip->file.data);
        finer.frames = gaps + 1;
    }
    return false;
}

bool clip_bake(clip_baker_t *baker, const motion_t *motion, const char *file_name,
               baked_clip_t *clip, failure_t *failure)
{
    character_clip_t row;
    keys_t keys;
    keys.times = take_key_times(motion->take, &keys.count);
    bool fits = sample_finely(baker, motion, keys, clip, &row);
    free(keys.times);
    if (!fits)
        return FAIL(failure,
                    "clip \"%s\" moves a bone beyond the 65,504 units that a half float holds; "
                    "shrink the model with --scale",
                    motion->name);
    if (fmaxf(clip->error_between, clip->matrix_error) > baker->max_error && !baker->automatic_rate)
        log_line(NULL, "clip \"%s\" jumps, and misses --max-error even with %u frames",
                 motion->name, row.frames);
    row.name = baked_add_text(baker->baked, motion->name);
    row.file = baked_add_text(baker->baked, file_name);
    baked_add(baker->baked, CHARACTER_CLIPS, &row, 1);
    return true;
}
