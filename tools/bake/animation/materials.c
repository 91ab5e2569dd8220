#include "tools/bake/animation/materials.h"

#include "base/memory.h"

#include <assimp/GltfMaterial.h>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <string.h>

#define MAX_SOURCE_SIDE 16384
#define DEFAULT_ALPHA_CUTOFF 0.5F

static const char *last_component(const char *path)
{
    const char *name = basename(path);
    return strrchr(name, '\\') ? strrchr(name, '\\') + 1 : name;
}

static const struct aiTexture *find_embedded(const struct aiScene *scene, const char *name)
{
    for (unsigned i = 0; i < scene->mNumTextures; i++) {
        const struct aiTexture *texture = scene->mTextures[i];
        if (*name == '*'
                ? strtoul(name + 1, NULL, 10) == i
                : strcmp(last_component(texture->mFilename.data), last_component(name)) == 0)
            return texture;
    }
    return NULL;
}

/* An FBX often keeps the artist's own absolute path, so the model's folder is tried too. */
static bool read_image_file(const source_t *source, char *name, bytes_t *file, failure_t *failure)
{
    if (source->is_gltf)
        uri_decode(name);
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    char *as_named = path_beside(source->path, name);
    char *nearby = path_beside(source->path, last_component(name));
    bool read = file_append(file, as_named, failure) || file_append(file, nearby, failure);
    free(nearby);
    free(as_named);
    return read;
}

static uint8_t *decode(const source_t *source, char *name, int *width, int *height,
                       failure_t *failure)
{
    bytes_t file = {0};
    const struct aiTexture *embedded = find_embedded(source->scene, name);
    if (embedded)
        bytes_append(&file, embedded->pcData, embedded->mHeight ? 0 : embedded->mWidth);

    uint8_t *pixels = NULL;
    if (embedded || read_image_file(source, name, &file, failure)) {
        const uint8_t *data = (const uint8_t *)file.data;
        int channels;
        if (stbi_info_from_memory(data, (int)file.size, width, height, &channels) &&
            *width <= MAX_SOURCE_SIDE && *height <= MAX_SOURCE_SIDE)
            pixels = stbi_load_from_memory(data, (int)file.size, width, height, &channels, 4);
        failure_set(failure, "it is not a PNG, JPEG, TGA or BMP of at most %d pixels a side",
                    MAX_SOURCE_SIDE);
    }
    free(file.data);
    return pixels;
}

static uint32_t add_image(materials_t *materials, const source_t *source, char *name)
{
    int width = 0;
    int height = 0;
    failure_t failure;
    uint8_t *pixels = decode(source, name, &width, &height, &failure);
    if (!pixels) {
        log_line(NULL, "%s: the texture %s is left out: %s", source->path, name, failure.text);
        return CHARACTER_NONE;
    }
    double shrink = fmin(1, materials->largest_side / fmax(width, height));
    character_image_t image = {(uint32_t)fmax(1, round(width * shrink)),
                               (uint32_t)fmax(1, round(height * shrink)), 0};
    baked_t *baked = materials->baked;
    image.first_pixel = baked_add(baked, CHARACTER_PIXELS, shrink == 1 ? pixels : NULL,
                                  (size_t)image.width * image.height);
    if (shrink < 1)
        stbir_resize_uint8_srgb(pixels, width, height, 0,
                                baked_row(baked, CHARACTER_PIXELS, image.first_pixel),
                                (int)image.width, (int)image.height, 0, 4, 3, 0);
    stbi_image_free(pixels);
    return baked_add(baked, CHARACTER_IMAGES, &image, 1);
}

static uint32_t find_image(materials_t *materials, const source_t *source,
                           const struct aiMaterial *material)
{
    struct aiString name;
    if (aiGetMaterialString(material, AI_MATKEY_TEXTURE(aiTextureType_BASE_COLOR, 0), &name) &&
        aiGetMaterialString(material, AI_MATKEY_TEXTURE_DIFFUSE(0), &name))
        return CHARACTER_NONE;

    char *key = text_format("%s\n%s", source->path, name.data);
    const json_t *known = json_object_get(materials->image_by_name, key);
    uint32_t image =
        known ? (uint32_t)json_integer_value(known) : add_image(materials, source, name.data);
    json_object_set_new_nocheck(materials->image_by_name, key, json_integer(image));
    free(key);
    return image;
}

/* Crowds are not sorted, so what should blend is cut out instead. */
static float alpha_cutoff(const struct aiMaterial *material)
{
    struct aiString mode;
    float cutoff = DEFAULT_ALPHA_CUTOFF;
    if (aiGetMaterialString(material, AI_MATKEY_GLTF_ALPHAMODE, &mode) ||
        strcmp(mode.data, "OPAQUE") == 0)
        return 0;
    aiGetMaterialFloatArray(material, AI_MATKEY_GLTF_ALPHACUTOFF, &cutoff, NULL);
    return cutoff;
}

void materials_apply(materials_t *materials, const source_t *source, unsigned material,
                     character_part_t *part)
{
    const struct aiMaterial *imported = source->scene->mMaterials[material];
    part->image = find_image(materials, source, imported);
    part->alpha_cutoff = alpha_cutoff(imported);

    /* glTF multiplies the image by the colour; elsewhere the image replaces it. */
    struct aiColor4D color = {1, 1, 1, 1};
    if (source->is_gltf || part->image == CHARACTER_NONE)
        aiGetMaterialColor(imported, AI_MATKEY_COLOR_DIFFUSE, &color);
    memcpy(part->color, &color, sizeof part->color);

    int double_sided = 0;
    aiGetMaterialIntegerArray(imported, AI_MATKEY_TWOSIDED, &double_sided, NULL);
    part->flags |= double_sided & 0xff ? CHARACTER_PART_DOUBLE_SIDED : 0;
}
