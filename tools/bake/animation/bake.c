#include "tools/bake/animation/bake.h"

#include "base/memory.h"
#include "client/gl/crowd/character_file.h"
#include "schema/names.h"
#include "tools/bake/animation/parts.h"
#include "tools/bake/animation/root_motion.h"
#include "tools/bake/output.h"

#include <ctype.h>

/* The promise is 0.25 at any time, and the baker measures only some. */
#define AUTOMATIC_ERROR_PERCENT 0.22F
#define AUTOMATIC_MATRIX_ERROR_PERCENT 2
#define MAX_FILE_NAME 120
#define MAX_TEXTURE_BYTES (2ULL << 30)

static const source_t *load(bake_t *bake, const char *path, float scale, failure_t *failure)
{
    source_t *source = &bake->sources[bake->source_count++];
    return source_load(source, path, scale, failure) ? source : NULL;
}

static bool attach(bake_t *bake, const char *pair, failure_t *failure)
{
    /* The socket carries --scale already. */
    const char *path = strchr(pair, '=') + 1;
    const source_t *prop = load(bake, path, 1, failure);
    if (!prop)
        return false;
    char *name = path_stem(path);
    words_add(&bake->attachment_names, name);
    char *socket = text_format("%.*s", (int)(path - 1 - pair), pair);
    bool attached = rig_attach(&bake->rig, &bake->baked, socket, prop, name, failure);
    free(socket);
    return attached;
}

static bool name_is_taken(const bake_t *bake, const char *name)
{
    for (size_t i = 0; i < bake->motion_count; i++)
        if (strcmp(bake->motions[i].name, name) == 0)
            return true;
    return false;
}

/* Libraries that ship one clip a file give them all the same name, so there the file's counts. */
static char *name_clip(const bake_t *bake, const source_t *source, const take_t *take)
{
    bool after_file = !*take->name || (source->take_count == 1 && name_is_taken(bake, take->name));
    char *base = after_file ? path_stem(source->path) : text_copy(take->name);
    char *name = text_copy(base);
    for (unsigned number = 2; name_is_taken(bake, name); number++) {
        free(name);
        name = text_format("%s.%u", base, number);
    }
    free(base);
    return name;
}

static bool add_motion(bake_t *bake, const source_t *source, const take_t *take, units_t units,
                       failure_t *failure)
{
    if (bake->motion_count == CHARACTER_MAX_CLIPS)
        return FAIL(failure, "there are more than %d clips; bake fewer files", CHARACTER_MAX_CLIPS);
    motion_t motion = {&bake->rig, source, take, name_clip(bake, source, take), 0, 0, units};
    RESERVE(bake->motions, bake->motion_capacity, bake->motion_count + 1);
    bake->motions[bake->motion_count++] = motion;
    return motion_set_rate(&bake->motions[bake->motion_count - 1], bake->options->fps, failure);
}

static bool add_motions(bake_t *bake, const source_t *source, failure_t *failure)
{
    if (source != bake->rig.source && source->take_count == 0)
        return FAIL(failure, "%s has no clips; export it with its animation", source->path);
    bool added = motion_check_skeleton(&bake->rig, source, failure);
    units_t units = added ? motion_find_units(&bake->rig, source) : (units_t){0};
    for (size_t i = 0; i < source->take_count && added; i++)
        added = add_motion(bake, source, &source->takes[i], units, failure);
    return added;
}

static bool read_inputs(bake_t *bake, failure_t *failure)
{
    const animation_options_t *options = bake->options;
    for (size_t i = 0; i < options->files.count; i++) {
        const source_t *source = load(bake, options->files.items[i], options->scale, failure);
        if (!source || (i == 0 && !rig_build(&bake->rig, source, &bake->baked, failure)) ||
            !add_motions(bake, source, failure))
            return false;
    }
    for (size_t i = 0; i < options->attach.count; i++)
        if (!attach(bake, options->attach.items[i], failure))
            return false;

    static const take_t rest_pose = {.name = "rest"};
    if (bake->motion_count == 0) {
        log_line(NULL, "%s has no clips, so its rest pose becomes the clip \"%s\"",
                 bake->sources->path, rest_pose.name);
        add_motion(bake, bake->sources, &rest_pose, (units_t){1, 1}, failure);
    }
    return !options->events ||
           events_load(&bake->events, options->events, bake->motions, bake->motion_count, failure);
}

static bool choose_root(bake_t *bake, failure_t *failure)
{
    const char *name = bake->options->root;
    bake->root_bone =
        name ? rig_find_bone(&bake->rig, name)
             : root_motion_find_bone(bake->motions, bake->motion_count, baked_size(&bake->baked));
    if (!name || bake->root_bone != NO_BONE || strcmp(name, "none") == 0)
        return true;
    nearest_t nearest = {.typed = name};
    for (size_t i = 0; i < bake->rig.bone_count; i++)
        nearest_offer(&nearest, rig_bone_name(&bake->rig, i));
    fail_unknown(failure, "--root", "bone", &nearest);
    return false;
}

static bool is_chosen(const bake_t *bake, const motion_t *motion)
{
    return bake->options->only.count == 0 || words_match(&bake->options->only, motion->name);
}

static bool check_choice(const bake_t *bake, failure_t *failure)
{
    const words_t *only = &bake->options->only;
    for (size_t i = 0; i < only->count; i++) {
        nearest_t nearest = {.typed = only->items[i]};
        bool matched = false;
        for (size_t m = 0; m < bake->motion_count; m++) {
            matched |= words_match(&(words_t){only->items + i, 1, 0}, bake->motions[m].name);
            nearest_offer(&nearest, bake->motions[m].name);
        }
        if (!matched) {
            fail_unknown(failure, "--only", "clip", &nearest);
            return false;
        }
    }
    uint64_t frames = 0;
    for (size_t m = 0; m < bake->motion_count; m++)
        frames += is_chosen(bake, &bake->motions[m]) ? bake->motions[m].frames : 0;
    return frames * bake->rig.bone_count * CLIP_BYTES_PER_BONE <= MAX_TEXTURE_BYTES ||
           FAIL(failure, "the clips would take more than 2 GiB; lower --fps, or use --only");
}

static bool file_is_taken(const baked_t *baked, const char *file)
{
    for (uint32_t i = 0; i < baked_count(baked, CHARACTER_CLIPS); i++) {
        const character_clip_t *clip = baked_row(baked, CHARACTER_CLIPS, i);
        if (names_equal(baked_text(baked, clip->file), file))
            return true;
    }
    return false;
}

/* Safe on any file system, and distinct as an asset's name, where letter case does not count. */
static char *name_clip_file(const bake_t *bake, const char *clip)
{
    char *safe = text_format("%.*s", MAX_FILE_NAME, clip);
    for (char *c = safe; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    char *file = text_format("%s.clips/%s.clip", bake->name, safe);
    for (unsigned number = 2; file_is_taken(&bake->baked, file); number++) {
        free(file);
        file = text_format("%s.clips/%s.%u.clip", bake->name, safe, number);
    }
    free(safe);
    return file;
}

static bool bake_clips(bake_t *bake, failure_t *failure)
{
    clip_baker_t baker = {.baked = &bake->baked,
                          .events = &bake->events,
                          .root_bone = bake->root_bone,
                          .automatic_rate = bake->options->automatic_rate};
    float percent = fmaxf(bake->baked.header.extent[1], FLT_MIN) / 100;
    float chosen = bake->options->max_error;
    baker.max_error = percent * (baker.automatic_rate ? AUTOMATIC_ERROR_PERCENT : chosen);
    baker.max_matrix_error =
        percent * (baker.automatic_rate ? AUTOMATIC_MATRIX_ERROR_PERCENT : chosen);
    baker.gentle_error = percent * fminf(AUTOMATIC_ERROR_PERCENT, chosen);
    probes_init(&baker.probes, &bake->baked);
    bake->clips = NEW_ARRAY(baked_clip_t, bake->motion_count);
    bool done = true;
    for (size_t i = 0; i < bake->motion_count && done; i++) {
        const motion_t *motion = &bake->motions[i];
        if (!is_chosen(bake, motion))
            continue;
        if (take_jumps(motion->take))
            log_line(NULL,
                     "clip \"%s\" has STEP keys: each jump is spread over one frame unless the "
                     "clip is played `stepped`",
                     motion->name);
        char *file = name_clip_file(bake, motion->name);
        done = clip_bake(&baker, motion, file, &bake->clips[bake->clip_count++], failure);
        free(file);
    }
    probes_free(&baker.probes);
    return done;
}

/* By the rules of the library that will load it. */
static bool pack_character(bake_t *bake, failure_t *failure)
{
    bake->character = baked_pack(&bake->baked);
    if (bake->character.size > CHARACTER_MAX_BYTES)
        return FAIL(failure, "the character would take more than 1 GiB; lower --image-size");
    character_file_t file;
    if (character_file_parse(bake->character.data, bake->character.size, &file))
        return FAIL(failure, "%s has transforms or colours that are not numbers; export it again",
                    bake->sources->path);
    character_file_free(&file);
    return true;
}

/* The character comes last, so that it never names a clip that is not there yet. */
static bool write_files(bake_t *bake, failure_t *failure)
{
    const char *folder = bake->options->output;
    bool written = true;
    for (uint32_t i = 0; i < bake->clip_count && written; i++) {
        const character_clip_t *row = baked_row(&bake->baked, CHARACTER_CLIPS, i);
        char *path = text_format("%s/%s", folder, baked_text(&bake->baked, row->file));
        written = output_write(path, bake->clips[i].file.data, bake->clips[i].file.size, failure);
        free(path);
    }
    bake->character_path = text_format("%s/%s.character", folder, bake->name);
    return written &&
           output_write(bake->character_path, bake->character.data, bake->character.size, failure);
}

bool bake_run(bake_t *bake, const animation_options_t *options, failure_t *failure)
{
    *bake = (bake_t){
        .options = options,
        .name = options->name ? text_copy(options->name) : path_stem(options->files.items[0]),
        .sources = NEW_ARRAY(source_t, options->files.count + options->attach.count),
    };
    return read_inputs(bake, failure) && check_choice(bake, failure) &&
           choose_root(bake, failure) && parts_bake(&bake->rig, options, &bake->baked, failure) &&
           bake_clips(bake, failure) && pack_character(bake, failure) && write_files(bake, failure);
}

void bake_free(bake_t *bake)
{
    for (size_t i = 0; i < bake->clip_count; i++)
        free(bake->clips[i].file.data);
    for (size_t i = 0; i < bake->motion_count; i++)
        free(bake->motions[i].name);
    for (size_t i = 0; i < bake->attachment_names.count; i++)
        free(bake->attachment_names.items[i]);
    rig_free(&bake->rig);
    for (size_t i = 0; i < bake->source_count; i++)
        source_free(&bake->sources[i]);
    json_decref(bake->events.json);
    baked_free(&bake->baked);
    free(bake->attachment_names.items);
    free(bake->clips);
    free(bake->motions);
    free(bake->sources);
    free(bake->character.data);
    free(bake->character_path);
    free(bake->name);
}
