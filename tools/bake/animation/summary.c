/* What a bake made, as JSON and, from that, as text. */
#include "base/text.h"
#include "tools/bake/animation/bake.h"

#include <stddef.h>

static json_t *safe_string(const char *text)
{
    char *safe = text_for_terminal(text);
    json_t *string = json_string(safe);
    free(safe);
    return string;
}

_Static_assert(offsetof(character_part_t, name) == 0 && offsetof(character_socket_t, name) == 0,
               "names_of reads the first field");

static json_t *names_of(const baked_t *baked, character_table_t table)
{
    json_t *names = json_array();
    for (uint32_t i = 0; i < baked_count(baked, table); i++) {
        const uint32_t *name = baked_row(baked, table, i);
        json_array_append_new(names, safe_string(baked_text(baked, *name)));
    }
    return names;
}

static json_t *triangles_of_lods(const baked_t *baked)
{
    json_t *counts = json_array();
    for (uint32_t lod = 0; lod < baked->header.lods; lod++) {
        json_int_t triangles = 0;
        for (uint32_t i = 0; i < baked_count(baked, CHARACTER_PARTS); i++)
            triangles +=
                ((const character_part_t *)baked_row(baked, CHARACTER_PARTS, i))->lods[lod].count /
                3;
        json_array_append_new(counts, json_integer(triangles));
    }
    return counts;
}

static json_t *describe_clip(const bake_t *bake, uint32_t index)
{
    const character_clip_t *row = baked_row(&bake->baked, CHARACTER_CLIPS, index);
    const baked_clip_t *clip = &bake->clips[index];
    return json_pack("{so,so,si,sf,sI,s[fff],sf,sf,sf,sf}", "name",
                     safe_string(baked_text(&bake->baked, row->name)), "file",
                     safe_string(baked_text(&bake->baked, row->file)), "frames", (int)row->frames,
                     "duration", row->duration, "bytes", (json_int_t)clip->file.size, "travel",
                     row->travel[0], 0.0, row->travel[1], "turn", row->travel[2], "error",
                     clip->error, "error_between_frames", clip->error_between,
                     "error_blending_matrices", clip->matrix_error);
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const json_t *worst_clip(const json_t *clips, const char *key)
{
    const json_t *worst = json_array_get(clips, 0);
    for (size_t i = 1; i < json_array_size(clips); i++)
        if (number_at(json_array_get(clips, i), key) > number_at(worst, key))
            worst = json_array_get(clips, i);
    return worst;
}

static json_t *describe(const bake_t *bake)
{
    const baked_t *baked = &bake->baked;
    json_t *clips = json_array();
    json_int_t frames = 0;
    for (uint32_t i = 0; i < bake->clip_count; i++) {
        json_array_append_new(clips, describe_clip(bake, i));
        frames += ((const character_clip_t *)baked_row(baked, CHARACTER_CLIPS, i))->frames;
    }
    json_int_t bones = baked_count(baked, CHARACTER_BONES);
    json_t *summary = json_object();
    json_object_set_new(summary, "character", safe_string(bake->character_path));
    json_object_set_new(summary, "character_bytes", json_integer((json_int_t)bake->character.size));
    json_object_set_new(summary, "bones", json_integer(bones));
    json_object_set_new(summary, "clips", json_integer((json_int_t)bake->clip_count));
    json_object_set_new(summary, "frames", json_integer(frames));
    json_object_set_new(summary, "texture_bytes",
                        json_integer(frames * bones * CLIP_BYTES_PER_BONE));
    json_object_set_new(summary, "images", json_integer(baked_count(baked, CHARACTER_IMAGES)));
    json_object_set_new(summary, "height", json_real(baked->header.extent[1]));
    for (const char *const *key = (const char *const[]){"error", "error_between_frames",
                                                        "error_blending_matrices", NULL};
         *key; key++)
        json_object_set_new(summary, *key, json_real(number_at(worst_clip(clips, *key), *key)));
    json_object_set_new(summary, "root",
                        bake->root_bone == NO_BONE
                            ? json_null()
                            : safe_string(rig_bone_name(&bake->rig, bake->root_bone)));
    json_object_set_new(summary, "triangles", triangles_of_lods(baked));
    json_object_set_new(summary, "parts", names_of(baked, CHARACTER_PARTS));
    json_object_set_new(summary, "sockets", names_of(baked, CHARACTER_SOCKETS));
    json_object_set_new(summary, "clip_table", clips);
    return summary;
}

static void print_error(const json_t *summary, const char *label, const char *key)
{
    const json_t *clip = worst_clip(json_object_get(summary, "clip_table"), key);
    double error = number_at(clip, key);
    double height = number_at(summary, "height");
    printf("  worst error %s: %.3g units (%.3f%% of the height), in %s\n", label, error,
           height > 0 ? 100 * error / height : 0, json_string_value(json_object_get(clip, "name")));
}

static void print_text(const json_t *summary)
{
    const json_t *triangles = json_object_get(summary, "triangles");
    const char *root = json_string_value(json_object_get(summary, "root"));
    printf("%s: %s\n", json_string_value(json_object_get(summary, "character")),
           text_of_size((uint64_t)number_at(summary, "character_bytes")).text);
    printf("  height: %.4g, bones: %.0f, parts: %zu, images: %.0f\n  triangles by LOD:",
           number_at(summary, "height"), number_at(summary, "bones"),
           json_array_size(json_object_get(summary, "parts")), number_at(summary, "images"));
    for (size_t lod = 0; lod < json_array_size(triangles); lod++)
        printf(" %.0f", json_number_value(json_array_get(triangles, lod)));
    printf("\n  clips: %.0f, frames: %.0f, animation texture: %s\n", number_at(summary, "clips"),
           number_at(summary, "frames"),
           text_of_size((uint64_t)number_at(summary, "texture_bytes")).text);
    printf("  root motion: %s%s\n", root ? "from the bone " : "none", root ? root : "");
    print_error(summary, "on a frame", "error");
    print_error(summary, "between frames", "error_between_frames");
    print_error(summary, "with STREAMD_BLEND_MATRICES", "error_blending_matrices");
}

void bake_print_summary(const bake_t *bake)
{
    json_t *summary = describe(bake);
    if (bake->options->json) {
        json_dumpf(summary, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
        putchar('\n');
    } else {
        print_text(summary);
    }
    json_decref(summary);
}
