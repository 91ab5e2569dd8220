#include "tools/bake/animation/gltf_accessors.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STRIDE 252

/* Elements that lie in a buffer view. */
typedef struct elements {
    const char *data;
    size_t stride;
    size_t type;
} elements_t;

static size_t component_bytes(size_t type)
{
    return type == GLTF_FLOAT || type == GLTF_UNSIGNED_INT ? 4
           : type == GLTF_SHORT || type == GLTF_UNSIGNED_SHORT
               ? 2
               : type == GLTF_BYTE || type == GLTF_UNSIGNED_BYTE;
}

/* `place` has the view and the offset. */
static bool find_elements(const gltf_t *gltf, const json_t *place, size_t type, size_t components,
                          size_t count, elements_t *elements)
{
    const json_t *view = gltf_element(gltf, "bufferViews", json_object_get(place, "bufferView"));
    size_t bytes = components * component_bytes(type), offset = gltf_size(place, "byteOffset");
    size_t stride = gltf_size(view, "byteStride") ? gltf_size(view, "byteStride") : bytes;
    if (!view || !bytes || !count || stride > MAX_STRIDE ||
        offset + (count - 1) * stride + bytes > gltf_size(view, "byteLength"))
        return false;
    *elements =
        (elements_t){gltf->buffer.data + gltf_size(view, "byteOffset") + offset, stride, type};
    return true;
}

static double read_component(const elements_t *elements, size_t element, size_t component,
                             bool normalized)
{
    union {
        int8_t byte;
        uint8_t unsigned_byte;
        int16_t word;
        uint16_t unsigned_word;
        uint32_t unsigned_int;
        float real;
    } value = {0};
    size_t bytes = component_bytes(elements->type);
    memcpy(&value, elements->data + element * elements->stride + component * bytes, bytes);
    switch (elements->type) {
    case GLTF_BYTE:
        return normalized ? fmax((double)value.byte / INT8_MAX, -1) : value.byte;
    case GLTF_UNSIGNED_BYTE:
        return (double)value.unsigned_byte / (normalized ? UINT8_MAX : 1);
    case GLTF_SHORT:
        return normalized ? fmax((double)value.word / INT16_MAX, -1) : value.word;
    case GLTF_UNSIGNED_SHORT:
        return (double)value.unsigned_word / (normalized ? UINT16_MAX : 1);
    case GLTF_UNSIGNED_INT:
        return value.unsigned_int;
    default:
        return value.real;
    }
}

/* A sparse accessor lists the elements that differ from its view's, or from zero. */
static bool read_sparse(const gltf_t *gltf, const json_t *accessor, size_t components,
                        bool normalized, float *values)
{
    const json_t *sparse = json_object_get(accessor, "sparse");
    const json_t *index_place = json_object_get(sparse, "indices");
    size_t count = gltf_size(sparse, "count");
    elements_t indices, changes;
    if (!count)
        return true;
    if (!find_elements(gltf, index_place, gltf_size(index_place, "componentType"), 1, count,
                       &indices) ||
        !find_elements(gltf, json_object_get(sparse, "values"),
                       gltf_size(accessor, "componentType"), components, count, &changes))
        return false;
    for (size_t i = 0; i < count; i++) {
        double index = read_component(&indices, i, 0, false);
        if (!(index >= 0 && index < (double)gltf_size(accessor, "count")))
            return false;
        for (size_t c = 0; c < components; c++)
            values[(size_t)index * components + c] =
                (float)read_component(&changes, i, c, normalized);
    }
    return true;
}

float *gltf_read_floats(const gltf_t *gltf, const json_t *accessor, size_t components,
                        bool normalized)
{
    size_t count = gltf_size(accessor, "count");
    bool has_view = json_object_get(accessor, "bufferView");
    elements_t elements = {0};
    if (!count || count * components * sizeof(float) > FILE_MAX_BYTES ||
        (has_view ? !find_elements(gltf, accessor, gltf_size(accessor, "componentType"), components,
                                   count, &elements)
                  : !json_object_get(accessor, "sparse")))
        return NULL;
    float *values = NEW_ARRAY(float, count *components);
    for (size_t i = 0; has_view && i < count * components; i++)
        values[i] = (float)read_component(&elements, i / components, i % components, normalized);
    if (read_sparse(gltf, accessor, components, normalized, values))
        return values;
    free(values);
    return NULL;
}

/* KHR_texture_transform, by which quantised coordinates are also scaled back. */
static void transform_uvs(const json_t *transform, float *uvs, size_t count)
{
    double offset[2] = {0, 0}, scale[2] = {1, 1};
    json_unpack(json_object_get(transform, "offset"), "[FF]", &offset[0], &offset[1]);
    json_unpack(json_object_get(transform, "scale"), "[FF]", &scale[0], &scale[1]);
    double angle = json_number_value(json_object_get(transform, "rotation"));
    for (float *uv = uvs; uv < uvs + 2 * count; uv += 2) {
        double u = uv[0] * scale[0], v = uv[1] * scale[1];
        uv[0] = (float)(offset[0] + u * cos(angle) + v * sin(angle));
        uv[1] = (float)(offset[1] - u * sin(angle) + v * cos(angle));
    }
}

static bool rewrite_attribute(gltf_t *gltf, json_t *attributes, const char *name,
                              const json_t *uv_transform, failure_t *failure)
{
    json_t *accessor = gltf_element(gltf, "accessors", json_object_get(attributes, name));
    const char *type = gltf_text(accessor, "type");
    bool plain = gltf_size(accessor, "componentType") == GLTF_FLOAT &&
                 !json_object_get(accessor, "sparse") && !uv_transform;
    /* Joints are indices, and Assimp converts colours itself. */
    if (plain || *name == '_' || !strncmp(name, "JOINTS_", 7) || !strncmp(name, "COLOR_", 6) ||
        (strcmp(type, "VEC2") != 0 && strcmp(type, "VEC3") != 0 && strcmp(type, "VEC4") != 0))
        return true;

    size_t count = gltf_size(accessor, "count"), components = (size_t)(type[3] - '0');
    float *values = gltf_read_floats(gltf, accessor, components,
                                     json_is_true(json_object_get(accessor, "normalized")));
    bool read = values && gltf->buffer.size <= FILE_MAX_BYTES;
    if (read && uv_transform && components == 2)
        transform_uvs(uv_transform, values, count);
    if (read)
        json_object_set_new(attributes, name, gltf_append_floats(gltf, values, count, type));
    free(values);
    return read || FAIL(failure,
                        "%s: a mesh's %s is damaged, too large or compressed; export it again, "
                        "without compression",
                        gltf->path, name);
}

static const json_t *extension_of(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}

static const json_t *find_color_texture(const json_t *material)
{
    const json_t *diffuse = json_object_get(
        extension_of(material, "KHR_materials_pbrSpecularGlossiness"), "diffuseTexture");
    const json_t *base =
        json_object_get(json_object_get(material, "pbrMetallicRoughness"), "baseColorTexture");
    return base ? base : diffuse;
}

/* Draco's copy of the list says where each attribute lies in the compressed data. */
static void put_set_first(json_t *attributes, size_t set)
{
    char name[32];
    snprintf(name, sizeof name, "TEXCOORD_%zu", set);
    json_t *chosen = json_incref(json_object_get(attributes, name));
    json_t *first = json_object_get(attributes, "TEXCOORD_0");
    if (chosen && first)
        json_object_set(attributes, name, first);
    if (chosen)
        json_object_set_new(attributes, "TEXCOORD_0", chosen);
}

static bool rewrite_primitive(gltf_t *gltf, json_t *primitive, failure_t *failure)
{
    const json_t *texture =
        find_color_texture(gltf_element(gltf, "materials", json_object_get(primitive, "material")));
    const json_t *transform = extension_of(texture, "KHR_texture_transform");
    size_t set =
        gltf_size(json_object_get(transform, "texCoord") ? transform : texture, "texCoord");
    json_t *attributes = json_object_get(primitive, "attributes");
    put_set_first(attributes, set);
    put_set_first(
        json_object_get(extension_of(primitive, "KHR_draco_mesh_compression"), "attributes"), set);

    const char *name;
    json_t *item;
    json_object_foreach (attributes, name, item)
        if (!rewrite_attribute(gltf, attributes, name,
                               strcmp(name, "TEXCOORD_0") ? NULL : transform, failure))
            return false;
    /* Morph targets are not baked, so only their number is left, for the notice about them. */
    size_t index;
    json_array_foreach (json_object_get(primitive, "targets"), index, item)
        json_object_clear(item);
    return true;
}

bool gltf_rewrite_attributes(gltf_t *gltf, failure_t *failure)
{
    size_t mesh_index, index;
    json_t *mesh, *primitive;
    json_array_foreach (json_object_get(gltf->json, "meshes"), mesh_index, mesh)
        json_array_foreach (json_object_get(mesh, "primitives"), index, primitive)
            if (!rewrite_primitive(gltf, primitive, failure))
                return false;
    return true;
}
