#include "tools/bake/animation/gltf.h"

#include "base/memory.h"

#include <stdint.h>
#include <string.h>

#define GLB_MAGIC "glTF"

typedef struct glb_chunk {
    uint32_t size;
    char type[4];
} glb_chunk_t;

typedef struct glb_header {
    char magic[4];
    uint32_t version;
    uint32_t size;
    glb_chunk_t json;
} glb_header_t;

static bool is_glb(const bytes_t *file)
{
    return file->size >= 4 && memcmp(file->data, GLB_MAGIC, 4) == 0;
}

bool gltf_is_in(const bytes_t *file)
{
    size_t start = 0;
    while (start < file->size && file->data[start] &&
           strchr("\xef\xbb\xbf \t\r\n", file->data[start]))
        start++;
    return is_glb(file) || (start < file->size && file->data[start] == '{');
}

json_t *gltf_element(const gltf_t *gltf, const char *list, const json_t *index)
{
    if (!json_is_integer(index))
        return NULL;
    return json_array_get(json_object_get(gltf->json, list), (size_t)json_integer_value(index));
}

size_t gltf_size(const json_t *object, const char *key)
{
    double value = json_number_value(json_object_get(object, key));
    return value >= 0 && value <= FILE_MAX_BYTES ? (size_t)value : 4 * (size_t)FILE_MAX_BYTES;
}

const char *gltf_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void set_size(json_t *object, const char *key, size_t value)
{
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static void pad(bytes_t *bytes, char filler)
{
    while (bytes->size % 4)
        bytes_append(bytes, &filler, 1);
}

/* Parses the JSON, and leaves `binary` pointing at the GLB's own buffer. */
static bool split_glb(gltf_t *gltf, const bytes_t *file, bytes_t *binary, failure_t *failure)
{
    glb_header_t header = {.size = UINT32_MAX, .version = 2};
    if (file->size >= sizeof header)
        memcpy(&header, file->data, sizeof header);
    size_t json_end = sizeof header + (size_t)header.json.size;
    if (header.version != 2)
        return FAIL(failure, "%s is not glTF 2; export it again as glTF 2.0", gltf->path);
    if (header.size > file->size || json_end > file->size)
        return FAIL(failure, "%s is cut short; copy or export it again", gltf->path);

    if (json_end + sizeof(glb_chunk_t) <= file->size) {
        binary->data = file->data + json_end + sizeof(glb_chunk_t);
        binary->size = file->size - json_end - sizeof(glb_chunk_t);
    }
    /* Some exporters pad the text with zeros. */
    gltf->json = file_parse_json(gltf->path, file->data + sizeof header, header.json.size,
                                 JSON_DISABLE_EOF_CHECK, failure);
    return gltf->json;
}

static void append_base64(bytes_t *bytes, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint32_t held = 0;
    int bits = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++) {
        held = held << 6 | (uint32_t)(digit - digits);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            bytes_append(bytes, &(uint8_t){(uint8_t)(held >> bits)}, 1);
        }
    }
}

static bool append_buffer(gltf_t *gltf, const json_t *buffer, const bytes_t *binary,
                          failure_t *failure)
{
    const char *uri = json_string_value(json_object_get(buffer, "uri"));
    if (!uri) {
        bytes_append(&gltf->buffer, binary->data, binary->size);
        return true;
    }
    if (strncmp(uri, "data:", 5) == 0) {
        append_base64(&gltf->buffer, strchr(uri, ',') ? strchr(uri, ',') + 1 : "");
        return true;
    }
    char *name = text_copy(uri);
    uri_decode(name);
    char *path = path_beside(gltf->path, name);
    bool read = file_append(&gltf->buffer, path, failure);
    free(path);
    free(name);
    return read;
}

/* Makes each view an offset into the joined buffer. */
static bool move_views(gltf_t *gltf, failure_t *failure)
{
    size_t index;
    json_t *view;
    json_array_foreach (json_object_get(gltf->json, "bufferViews"), index, view) {
        const json_t *buffer = gltf_element(gltf, "buffers", json_object_get(view, "buffer"));
        size_t offset = gltf_size(view, "byteOffset");
        if (!buffer || offset + gltf_size(view, "byteLength") > gltf_size(buffer, "byteLength"))
            return FAIL(failure, "%s is damaged: buffer view %zu lies outside its buffer",
                        gltf->path, index);
        set_size(view, "byteOffset", gltf_size(buffer, "joinedAt") + offset);
        set_size(view, "buffer", 0);
    }
    return true;
}

json_t *gltf_append_floats(gltf_t *gltf, const float *values, size_t count, const char *type)
{
    size_t bytes = count * sizeof(float) * (*type == 'M' ? 16 : (size_t)(type[3] - '0'));
    json_t *views = json_object_get(gltf->json, "bufferViews");
    json_t *accessors = json_object_get(gltf->json, "accessors");
    json_int_t start = (json_int_t)bytes_append(&gltf->buffer, values, bytes);
    json_array_append_new(accessors, json_pack("{ss si sI sI}", "type", type, "componentType",
                                               GLTF_FLOAT, "count", (json_int_t)count, "bufferView",
                                               (json_int_t)json_array_size(views)));
    json_array_append_new(views, json_pack("{si sI sI}", "buffer", 0, "byteOffset", start,
                                           "byteLength", (json_int_t)bytes));
    return json_integer((json_int_t)json_array_size(accessors) - 1);
}

/* A skin without inverse bind matrices means identities, and crashes Assimp. */
static void add_bind_matrices(gltf_t *gltf)
{
    size_t index;
    json_t *skin;
    json_array_foreach (json_object_get(gltf->json, "skins"), index, skin) {
        if (gltf_element(gltf, "accessors", json_object_get(skin, "inverseBindMatrices")))
            continue;
        size_t joints = json_array_size(json_object_get(skin, "joints"));
        float *identities = NEW_ARRAY(float, 16 * joints);
        for (size_t i = 0; i < 16 * joints; i++)
            identities[i] = i % 16 % 5 == 0;
        json_object_set_new(skin, "inverseBindMatrices",
                            gltf_append_floats(gltf, identities, joints, "MAT4"));
        free(identities);
    }
}

static bool join_buffers(gltf_t *gltf, const bytes_t *binary, failure_t *failure)
{
    size_t index;
    json_t *buffer;
    json_array_foreach (json_object_get(gltf->json, "buffers"), index, buffer) {
        size_t start = gltf->buffer.size;
        if (!append_buffer(gltf, buffer, index ? &(bytes_t){0} : binary, failure))
            return false;
        if (gltf->buffer.size - start < gltf_size(buffer, "byteLength"))
            return FAIL(failure,
                        "%s: buffer %zu is cut short or compressed; export it again, without "
                        "compression",
                        gltf->path, index);
        if (gltf->buffer.size > FILE_MAX_BYTES)
            return FAIL(failure, "%s has more than 1 GiB of buffers; split it", gltf->path);
        set_size(buffer, "joinedAt", start);
        pad(&gltf->buffer, 0);
    }
    if (!move_views(gltf, failure))
        return false;
    add_bind_matrices(gltf);
    return true;
}

/* `owners` maps each name that is taken to its node. */
static void claim_name(json_t *owners, json_t *node, size_t index)
{
    const char *wanted = json_string_value(json_object_get(node, "name"));
    char *name = wanted && *wanted ? text_copy(wanted) : text_format("node%zu", index);
    while (json_object_get(owners, name) && json_object_get(owners, name) != node) {
        char *longer = text_format("%s.%zu", name, index);
        free(name);
        name = longer;
    }
    json_object_set(owners, name, node);
    json_object_set_new(node, "name", json_string(name));
    free(name);
}

/* Joints choose first, since games and further files refer to them by name. */
static void name_nodes(gltf_t *gltf)
{
    json_t *owners = json_object();
    size_t index;
    json_t *item;
    json_array_foreach (json_object_get(gltf->json, "skins"), index, item) {
        const json_t *joints = json_object_get(item, "joints");
        for (size_t i = 0; i < json_array_size(joints); i++) {
            const json_t *joint = json_array_get(joints, i);
            json_t *node = gltf_element(gltf, "nodes", joint);
            if (node)
                claim_name(owners, node, (size_t)json_integer_value(joint));
        }
    }
    json_array_foreach (json_object_get(gltf->json, "nodes"), index, item)
        claim_name(owners, item, index);
    json_decref(owners);
}

static void copy_shared_meshes(gltf_t *gltf)
{
    json_t *meshes = json_object_get(gltf->json, "meshes");
    size_t *users = NEW_ARRAY(size_t, json_array_size(meshes));
    size_t originals = json_array_size(meshes);
    size_t index;
    json_t *node;
    json_array_foreach (json_object_get(gltf->json, "nodes"), index, node) {
        size_t mesh = gltf_size(node, "mesh");
        if (!json_object_get(node, "mesh") || mesh >= originals || users[mesh]++ == 0)
            continue;
        set_size(node, "mesh", json_array_size(meshes));
        json_array_append_new(meshes, json_deep_copy(json_array_get(meshes, mesh)));
    }
    free(users);
}

bool gltf_read(gltf_t *gltf, const char *path, const bytes_t *file, failure_t *failure)
{
    *gltf = (gltf_t){.path = path};
    bytes_t binary = {0};
    if (is_glb(file) ? !split_glb(gltf, file, &binary, failure)
                     : !(gltf->json = file_parse_json(path, file->data, file->size, 0, failure)))
        return false;

    const char *version =
        json_string_value(json_object_get(json_object_get(gltf->json, "asset"), "version"));
    if (!version || *version != '2')
        return FAIL(failure, "%s is not glTF 2; give a glTF 2.0, GLB or FBX file", path);
    name_nodes(gltf);
    copy_shared_meshes(gltf);
    return join_buffers(gltf, &binary, failure);
}

bytes_t gltf_pack(gltf_t *gltf)
{
    bytes_append(&gltf->buffer, NULL, 4);
    json_object_set_new(gltf->json, "buffers",
                        json_pack("[{sI}]", "byteLength", (json_int_t)gltf->buffer.size));
    json_t *still = json_copy(gltf->json);
    json_object_del(still, "animations");
    char *text = json_dumps(still, JSON_COMPACT);
    json_decref(still);

    bytes_t glb = {0};
    bytes_append(&glb, NULL, sizeof(glb_header_t));
    bytes_append(&glb, text, text ? strlen(text) : 0);
    free(text);
    pad(&glb, ' ');
    glb_header_t header = {GLB_MAGIC, 2, 0, {(uint32_t)(glb.size - sizeof header), "JSON"}};
    bytes_append(&glb, &(glb_chunk_t){(uint32_t)gltf->buffer.size, "BIN"}, sizeof(glb_chunk_t));
    bytes_append(&glb, gltf->buffer.data, gltf->buffer.size);
    header.size = (uint32_t)glb.size;
    memcpy(glb.data, &header, sizeof header);
    return glb;
}

void gltf_free(gltf_t *gltf)
{
    json_decref(gltf->json);
    free(gltf->buffer.data);
}
