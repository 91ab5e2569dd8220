#include "examples/support/gltf_writer.h"

#include <errno.h>
#include <string.h>

#define GLTF_UNSIGNED_SHORT 5123
#define GLTF_FLOAT 5126

static int append(json_t *object, const char *list, json_t *element)
{
    if (!json_object_get(object, list))
        json_object_set_new(object, list, json_array());
    json_array_append_new(json_object_get(object, list), element);
    return (int)json_array_size(json_object_get(object, list)) - 1;
}

int gltf_add(gltf_writer_t *writer, const char *list, json_t *element)
{
    if (!writer->json)
        writer->json = json_pack("{s{ss},si,s[{s[i]}]}", "asset", "version", "2.0", "scene", 0,
                                 "scenes", "nodes", 0);
    return append(writer->json, list, element);
}

int gltf_add_view(gltf_writer_t *writer, const void *bytes, size_t size)
{
    size_t start = bytes_append(&writer->buffer, bytes, size);
    bytes_append(&writer->buffer, NULL, -size % 4);
    return gltf_add(
        writer, "bufferViews",
        json_pack("{si,si,si}", "buffer", 0, "byteOffset", (int)start, "byteLength", (int)size));
}

static int add_accessor(gltf_writer_t *writer, int view, int type, size_t count, size_t components)
{
    static const char *const shapes[] = {[1] = "SCALAR", "VEC2", "VEC3", "VEC4", [16] = "MAT4"};
    return gltf_add(writer, "accessors",
                    json_pack("{si,si,si,ss}", "bufferView", view, "componentType", type, "count",
                              (int)count, "type", shapes[components]));
}

int gltf_add_floats(gltf_writer_t *writer, const float *values, size_t count, size_t components)
{
    int view = gltf_add_view(writer, values, count * components * sizeof *values);
    return add_accessor(writer, view, GLTF_FLOAT, count, components);
}

int gltf_add_shorts(gltf_writer_t *writer, const uint16_t *values, size_t count, size_t components)
{
    int view = gltf_add_view(writer, values, count * components * sizeof *values);
    return add_accessor(writer, view, GLTF_UNSIGNED_SHORT, count, components);
}

void gltf_add_animation(gltf_writer_t *writer, const char *name)
{
    gltf_add(writer, "animations", json_pack("{ss*}", "name", name));
}

void gltf_add_curve(gltf_writer_t *writer, const gltf_curve_t *curve)
{
    const json_t *animations = json_object_get(writer->json, "animations");
    json_t *animation = json_array_get(animations, json_array_size(animations) - 1);
    const char *mode = curve->interpolation ? curve->interpolation : "LINEAR";
    size_t values = curve->keys * (strcmp(mode, "CUBICSPLINE") == 0 ? 3 : 1);
    int input = gltf_add_floats(writer, curve->times, curve->keys, 1);
    int output = gltf_add_floats(writer, curve->values, values,
                                 strcmp(curve->path, "rotation") == 0 ? 4 : 3);
    int sampler =
        append(animation, "samplers",
               json_pack("{si,si,ss}", "input", input, "output", output, "interpolation", mode));
    append(animation, "channels",
           json_pack("{si,s{si,ss}}", "sampler", sampler, "target", "node", curve->node, "path",
                     curve->path));
}

bool gltf_save(gltf_writer_t *writer, const char *path, failure_t *failure)
{
    gltf_add(writer, "buffers", json_pack("{si}", "byteLength", (int)writer->buffer.size));
    char *text = json_dumps(writer->json, JSON_COMPACT);
    uint32_t text_bytes = (uint32_t)(strlen(text) + 3) / 4 * 4;
    uint32_t buffer_bytes = (uint32_t)writer->buffer.size;
    const uint32_t header[] = {2, 28 + text_bytes + buffer_bytes, text_bytes};

    FILE *file = fopen(path, "wbe");
    bool saved = file && fputs("glTF", file) >= 0 && fwrite(header, sizeof header, 1, file) &&
                 fprintf(file, "JSON%-*s", (int)text_bytes, text) > 0 &&
                 fwrite(&buffer_bytes, 4, 1, file) && fwrite("BIN", 4, 1, file) &&
                 fwrite(writer->buffer.data, buffer_bytes, 1, file);
    saved = file && fclose(file) == 0 && saved;
    if (!saved)
        failure_set(failure, "cannot write %s: %s", path, strerror(errno));
    free(text);
    free(writer->buffer.data);
    json_decref(writer->json);
    *writer = (gltf_writer_t){0};
    return saved;
}
