/* Reads glTF's animation samplers, with their interpolation and tangents. */
#include "base/memory.h"
#include "tools/bake/animation/gltf_accessors.h"

#include <stdint.h>
#include <string.h>

static bool read_curve(const gltf_t *gltf, const json_t *sampler, size_t node, property_t property,
                       take_t *take)
{
    const char *mode = gltf_text(sampler, "interpolation");
    interpolation_t interpolation = strcmp(mode, "STEP") == 0          ? STEP
                                    : strcmp(mode, "CUBICSPLINE") == 0 ? CUBIC_SPLINE
                                                                       : LINEAR;
    size_t components = property == ROTATION ? 4 : 3;
    const json_t *input = gltf_element(gltf, "accessors", json_object_get(sampler, "input"));
    const json_t *output = gltf_element(gltf, "accessors", json_object_get(sampler, "output"));
    size_t keys = gltf_size(input, "count"), count = gltf_size(output, "count");
    float *times = gltf_read_floats(gltf, input, 1, true);
    float *values = gltf_read_floats(gltf, output, components, true);
    bool read = times && values && count == keys * (interpolation == CUBIC_SPLINE ? 3 : 1);
    if (read) {
        curve_t *curve = take_add_curve(take, node, property, interpolation, keys);
        for (size_t key = 0; key < keys; key++)
            curve->times[key] = times[key];
        for (size_t i = 0; i < count; i++)
            memcpy(curve->values[i], values + i * components, components * sizeof *values);
    }
    free(times);
    free(values);
    return read;
}

static bool read_channel(const gltf_t *gltf, const json_t *node_by_name, const json_t *animation,
                         const json_t *channel, take_t *take)
{
    static const char *const paths[PROPERTIES] = {"translation", "rotation", "scale"};
    const json_t *target = json_object_get(channel, "target");
    const json_t *json_node = gltf_element(gltf, "nodes", json_object_get(target, "node"));
    const json_t *node =
        json_node ? json_object_get(node_by_name, gltf_text(json_node, "name")) : NULL;
    const json_t *sampler =
        json_array_get(json_object_get(animation, "samplers"), gltf_size(channel, "sampler"));
    for (property_t property = 0; property < PROPERTIES && node; property++)
        if (strcmp(gltf_text(target, "path"), paths[property]) == 0)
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
        take->name = text_copy(gltf_text(animation, "name"));
        for (size_t i = 0; i < json_array_size(channels); i++)
            if (!read_channel(gltf, node_by_name, animation, json_array_get(channels, i), take))
                return FAIL(failure,
                            "%s: channel %zu of clip \"%s\" has damaged keys; export it again",
                            gltf->path, i, take->name);
    }
    return true;
}
