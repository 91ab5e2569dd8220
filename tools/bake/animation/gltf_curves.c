/* Reads glTF's animation samplers, with their interpolation and tangents. */
#include "base/memory.h"
#include "tools/bake/animation/gltf.h"

#include <stdint.h>
#include <string.h>

typedef struct accessor {
    const char *data;
    size_t count;
    size_t stride;
    size_t type;
    size_t component_bytes;
} accessor_t;

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool open_accessor(const gltf_t *gltf, const json_t *index, size_t components,
                          accessor_t *accessor)
{
    const json_t *json = gltf_element(gltf, "accessors", index);
    const json_t *view = gltf_element(gltf, "bufferViews", json_object_get(json, "bufferView"));
    size_t type = gltf_size(json, "componentType");
    if (!view || json_object_get(json, "sparse") ||
        (type != GLTF_FLOAT && (type < GLTF_BYTE || type > GLTF_UNSIGNED_SHORT)))
        return false;

    size_t offset = gltf_size(json, "byteOffset");
    accessor->type = type;
    accessor->component_bytes = type == GLTF_FLOAT ? 4 : type >= GLTF_SHORT ? 2 : 1;
    accessor->count = gltf_size(json, "count");
    size_t element = components * accessor->component_bytes;
    accessor->stride = gltf_size(view, "byteStride") ? gltf_size(view, "byteStride") : element;
    if (accessor->count == 0 || accessor->stride > 252 ||
        offset + (accessor->count - 1) * accessor->stride + element > gltf_size(view, "byteLength"))
        return false;
    accessor->data = gltf->buffer.data + gltf_size(view, "byteOffset") + offset;
    return true;
}

static float read_component(const accessor_t *accessor, size_t element, size_t component)
{
    union {
        int8_t byte;
        uint8_t unsigned_byte;
        int16_t word;
        uint16_t unsigned_word;
        float real;
    } value = {0};
    memcpy(&value,
           accessor->data + element * accessor->stride + component * accessor->component_bytes,
           accessor->component_bytes);
    switch (accessor->type) {
    case GLTF_BYTE:
        return fmaxf((float)value.byte / INT8_MAX, -1);
    case GLTF_UNSIGNED_BYTE:
        return (float)value.unsigned_byte / UINT8_MAX;
    case GLTF_SHORT:
        return fmaxf((float)value.word / INT16_MAX, -1);
    case GLTF_UNSIGNED_SHORT:
        return (float)value.unsigned_word / UINT16_MAX;
    default:
        return value.real;
    }
}

static bool read_curve(const gltf_t *gltf, const json_t *sampler, size_t node, property_t property,
                       take_t *take)
{
    const char *mode = text_at(sampler, "interpolation");
    interpolation_t interpolation = strcmp(mode, "STEP") == 0          ? STEP
                                    : strcmp(mode, "CUBICSPLINE") == 0 ? CUBIC_SPLINE
                                                                       : LINEAR;
    size_t components = property == ROTATION ? 4 : 3;
    accessor_t times;
    accessor_t values;
    if (!open_accessor(gltf, json_object_get(sampler, "input"), 1, &times) ||
        !open_accessor(gltf, json_object_get(sampler, "output"), components, &values) ||
        values.count != times.count * (interpolation == CUBIC_SPLINE ? 3 : 1))
        return false;

    curve_t *curve = take_add_curve(take, node, property, interpolation, times.count);
    for (size_t key = 0; key < times.count; key++)
        curve->times[key] = read_component(&times, key, 0);
    for (size_t i = 0; i < values.count; i++)
        for (size_t component = 0; component < components; component++)
            curve->values[i][component] = read_component(&values, i, component);
    return true;
}

static bool read_channel(const gltf_t *gltf, const json_t *node_by_name, const json_t *animation,
                         const json_t *channel, take_t *take)
{
    static const char *const paths[PROPERTIES] = {"translation", "rotation", "scale"};
    const json_t *target = json_object_get(channel, "target");
    const json_t *json_node = gltf_element(gltf, "nodes", json_object_get(target, "node"));
    const json_t *node =
        json_node ? json_object_get(node_by_name, text_at(json_node, "name")) : NULL;
    const json_t *sampler =
        json_array_get(json_object_get(animation, "samplers"), gltf_size(channel, "sampler"));
    for (property_t property = 0; property < PROPERTIES && node; property++)
        if (strcmp(text_at(target, "path"), paths[property]) == 0)
            return read_curve(gltf, sampler, (size_t)json_integer_value(node), property, take);
    return true;
}

bool gltf_read_takes(const gltf_t *gltf, const json_t *node_by_name, take_t **takes, size_t *count,
                     failure_t *failure)
{
    const json_t *animations = json_object_get(gltf->json, "animations");
    *takes = NEW_ARRAY(take_t, json_array_size(animations));
    while (*count < json_array_size(animations)) {
        const json_t *animation = json_array_get(animations, *count);
        const json_t *channels = json_object_get(animation, "channels");
        take_t *take = &(*takes)[(*count)++];
        take->name = text_copy(text_at(animation, "name"));
        for (size_t i = 0; i < json_array_size(channels); i++)
            if (!read_channel(gltf, node_by_name, animation, json_array_get(channels, i), take))
                return FAIL(failure,
                            "%s: channel %zu of clip \"%s\" has damaged or sparse keys; export it "
                            "again with plain ones",
                            gltf->path, i, take->name);
    }
    return true;
}
