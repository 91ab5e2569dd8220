/* The baked formats: files of version 1 keep loading, and no damage gets past the parsers. */
#include "client/gl/crowd/clip_file.h"
#include "tests/crowd/fixture.h"

#include <criterion/criterion.h>

#define VERSION1 STREAMD_SOURCE_DIR "/tests/crowd/version1/"

typedef struct file {
    char *bytes;
    size_t size;
} file_t;

static file_t read_whole(const char *path)
{
    file_t file;
    file.bytes = scratch_keep(file_read(path, &file.size));
    return file;
}

/* The pole of pole.h. In the one second of its clip, "slide", the root travels 3 along X and joint1
 * moves 1 further; "step" is at 0.5 s. */
Test(formats, version_1_loads_and_poses)
{
    file_t character = read_whole(VERSION1 "model.character");
    file_t clip = read_whole(VERSION1 "model.clips/slide.clip");
    scratch_write("assets/model.character", character.bytes, character.size);
    scratch_write("assets/model.clips/slide.clip", clip.bytes, clip.size);

    fixture_t fixture = fixture_open(NULL);
    streamd_member member =
        add_playing(&fixture, NULL, (streamd_clip_play){.clip = clip_named(&fixture, "slide")});
    advance(&fixture, 0.625F);
    float matrix[16];
    streamd_crowd_get_socket(fixture.crowd, member, socket_named(&fixture, "joint1"), matrix);
    for (int i = 0; i < 16; i++)
        cr_assert_float_eq(matrix[i], i == 12 ? 2.5 : i % 5 == 0, 1e-3);
    cr_assert_float_eq(state_of(&fixture, member).position[0], 1.875, 1e-5);
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(fixture.crowd, &(streamd_crowd_view){0}, &batch);
    cr_assert_eq(batch.instances->between[1], 1, "nothing says that matrices would do");

    streamd_crowd_event event = {0};
    cr_assert(streamd_crowd_next_event(fixture.crowd, &event));
    cr_assert_str_eq(event.name, "step");
    cr_assert_eq(event.sound.id, streamd_asset_id("step.wav").id);

    streamd_character_info info = {0};
    streamd_character_get_info(fixture.character, &info);
    const streamd_character_vertex *tip = &info.vertices[info.indices[2]];
    cr_assert(tip->position[1] == 1 && tip->bones[0] == 1 && tip->normal[2] == INT16_MAX);
    fixture_close(&fixture);
}

static const char *character_problem(const void *bytes, size_t size)
{
    streamd_character *character;
    const char *problem = "";
    streamd_status status =
        streamd_character_parse("a.character", bytes, size, &character, &problem);
    cr_assert_eq(status, *problem ? STREAMD_ERROR_BAD_FILE : STREAMD_OK);
    streamd_character_destroy(character);
    return problem;
}

static const char *clip_problem(const character_file_t *character, const void *bytes, size_t size)
{
    clip_file_t clip;
    uint16_t halves[CHARACTER_MAX_BONES * CLIP_HALVES_PER_BONE];
    account_t account = {0};
    const char *problem = clip_file_parse(bytes, size, character, 0, &account, &clip);
    for (uint32_t frame = 0; !problem && frame < clip.header.frames; frame++)
        problem = clip_file_read_frame(&clip, bytes, frame, halves);
    clip_file_free(&clip);
    return problem ? problem : "";
}

Test(formats, cut_foreign_and_newer_files_are_named_as_such)
{
    file_t character = read_whole(VERSION1 "model.character");
    file_t clip = read_whole(VERSION1 "model.clips/slide.clip");
    character_file_t parsed;
    cr_assert_null(character_file_parse(character.bytes, character.size, &parsed));

    for (size_t size = 0; size < character.size; size++)
        cr_assert(strstr(character_problem(character.bytes, size), "cut short"));
    for (size_t size = 0; size < clip.size; size++)
        cr_assert(strstr(clip_problem(&parsed, clip.bytes, size), "cut short"));
    cr_assert(strstr(character_problem("glTF and so on", 14), "not a baked character"));
    cr_assert(strstr(character_problem(clip.bytes, clip.size), "is a clip"));
    cr_assert(strstr(clip_problem(&parsed, character.bytes, character.size), "not a baked clip"));

    memcpy(clip.bytes + clip.size - 2, &(uint16_t){0x7e00}, 2);
    cr_assert(strstr(clip_problem(&parsed, clip.bytes, clip.size), "damaged"));
    clip.bytes[offsetof(clip_header_t, stamp)]++;
    cr_assert(strstr(clip_problem(&parsed, clip.bytes, clip.size), "same bake"));
    clip.bytes[offsetof(clip_header_t, version)]++;
    character.bytes[offsetof(character_header_t, version)]++;
    cr_assert(strstr(clip_problem(&parsed, clip.bytes, clip.size), "another version"));
    cr_assert(strstr(character_problem(character.bytes, character.size), "another version"));
    character_file_free(&parsed);
}

static char *damaged_copy(file_t file, uint64_t *seed)
{
    char *copy = memcpy(malloc(file.size), file.bytes, file.size);
    for (uint64_t hits = random_below(seed, 3); hits > 0; hits--)
        copy[random_below(seed, file.size)] = (char)random_next(seed);
    return copy;
}

/* The sanitizers judge what is accepted. */
Test(formats, damage_is_refused_or_harmless)
{
    file_t character = read_whole(VERSION1 "model.character");
    file_t clip = read_whole(VERSION1 "model.clips/slide.clip");
    uint64_t seed = 1;
    unsigned refused = 0;
    for (int round = 0; round < 20000; round++) {
        char *character_bytes = damaged_copy(character, &seed);
        char *clip_bytes = damaged_copy(clip, &seed);
        character_file_t parsed;
        refused += character_file_parse(character_bytes, character.size, &parsed) ||
                   *clip_problem(&parsed, clip_bytes, clip.size);
        for (uint32_t i = 0; i < character_rows(&parsed, CHARACTER_INDICES); i++)
            cr_assert(strlen(parsed.text +
                             parsed.bones[parsed.vertices[parsed.indices[i]].bones[0]].name) <
                      character.size);
        character_file_free(&parsed);
        free(character_bytes);
        free(clip_bytes);
    }
    cr_assert(refused > 2000 && refused < 18000, "%u", refused);
}

Test(formats, half_floats_round_to_nearest_and_back)
{
    cr_assert_eq(half_to_float(0x3c00), 1);
    cr_assert_eq(half_to_float(0xfbff), -65504);
    cr_assert_eq(half_to_float(1), 0x1p-24F);
    cr_assert_not(half_is_finite(half_from_float(65520)) || half_is_finite(half_from_float(NAN)));
    for (uint16_t half = 0; half < 0x7bff; half++) {
        float low = half_to_float(half);
        float gap = half_to_float(half + 1) - low;
        cr_assert(half_from_float(low + 0.49F * gap) == half &&
                  half_from_float(-low - 0.51F * gap) == (0x8000 | (half + 1)));
    }
}
