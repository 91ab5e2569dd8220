/* The baked character file, version 1: a header, and the tables that it points to. Little-endian.
 * Each table starts at a multiple of 4 bytes, and a name is an offset into CHARACTER_TEXT.
 *
 * Y is up. Vertices, sockets and the clips' skin matrices are all measured from `center`, which
 * keeps half floats precise: a skinned vertex plus `center` is where the source model had it. */
#ifndef STREAMD_SCHEMA_CHARACTER_H
#define STREAMD_SCHEMA_CHARACTER_H

#include <stdint.h>

#define CHARACTER_MAGIC "strmdCHR"
#define CHARACTER_VERSION 1

#define CHARACTER_MAX_BONES 256
#define CHARACTER_MAX_PARTS 256
#define CHARACTER_MAX_LODS 4
#define CHARACTER_MAX_CLIPS 4096
#define CHARACTER_MAX_IMAGE_SIDE 4096
#define CHARACTER_MAX_BYTES (1U << 30)
#define CHARACTER_NONE UINT32_MAX

#define CHARACTER_PART_HIDDEN 1U
#define CHARACTER_PART_DOUBLE_SIDED 2U

typedef enum character_table {
    CHARACTER_TEXT,     /* char: strings, each ending in NUL */
    CHARACTER_BONES,    /* character_bone_t */
    CHARACTER_SOCKETS,  /* character_socket_t */
    CHARACTER_PARTS,    /* character_part_t */
    CHARACTER_VERTICES, /* character_vertex_t */
    CHARACTER_INDICES,  /* uint32_t: triangles, counter-clockwise */
    CHARACTER_IMAGES,   /* character_image_t */
    CHARACTER_PIXELS,   /* uint32_t: R, G, B and A bytes in sRGB, top row first */
    CHARACTER_CLIPS,    /* character_clip_t */
    CHARACTER_EVENTS,   /* character_event_t */
    CHARACTER_TABLES
} character_table_t;

typedef struct character_range {
    uint32_t first;
    uint32_t count;
} character_range_t;

typedef struct character_header {
    char magic[8];
    uint32_t version;
    uint32_t bytes; /* of the whole file */
    float center[3];
    float extent[3]; /* of the bind pose */
    uint32_t lods;
    uint32_t reserved;
    character_range_t tables[CHARACTER_TABLES]; /* `first` is a byte offset */
} character_header_t;

/* In depth-first order: bone i and all below it are i up to, but not including, `end`. */
typedef struct character_bone {
    uint32_t name;
    uint32_t parent; /* or CHARACTER_NONE */
    uint32_t end;
} character_bone_t;

/* Every bone has a socket of its own name, as does every node that is fixed to a bone. */
typedef struct character_socket {
    uint32_t name;
    uint32_t bone;
    float bind[3][4]; /* rows; the bone's skin matrix times this is the posed socket */
} character_socket_t;

typedef struct character_part {
    uint32_t name;
    uint32_t flags;
    uint32_t image;      /* or CHARACTER_NONE */
    uint32_t influences; /* the most weights that any of its vertices has: 1 to 4 */
    float color[4];      /* linear */
    float alpha_cutoff;
    character_range_t lods[CHARACTER_MAX_LODS]; /* of indices; may be empty */
} character_part_t;

typedef struct character_vertex {
    float position[3];
    float uv[2];
    int16_t normal[4];
    uint16_t weights[4]; /* largest first; they sum to 65535 */
    uint8_t bones[4];
    uint8_t color[4]; /* linear */
} character_vertex_t;

typedef struct character_image {
    uint32_t width;
    uint32_t height;
    uint32_t first_pixel;
} character_image_t;

typedef struct character_clip {
    uint64_t stamp; /* as in the clip's own header, so that files of two bakes are never mixed */
    uint32_t name;
    uint32_t file; /* relative to the character's folder */
    uint32_t frames;
    float duration;
    float radius;    /* holds every vertex and socket in every frame */
    float stretch;   /* the most that any skin matrix enlarges */
    float travel[3]; /* the root motion of the whole clip: x, z and the turn */
    /* A bit for each 32nd of the frames: blending matrices from those to the next is within 0.25%
     * of the height. Release 1.0 wrote zero here, and does not read it. */
    uint32_t gentle_spans;
} character_clip_t;

static inline uint32_t character_span_scale(uint32_t frames)
{
    return (32U << 16) / frames;
}

/* The frame's bit in `gentle_spans`. `scale` is from the clip's frames. */
static inline uint32_t character_span_bit(uint32_t frame, uint32_t scale)
{
    return 1U << (frame * scale >> 16 & 31);
}

typedef struct character_event {
    uint32_t name;
    uint32_t sound; /* an asset's name, or the empty string */
} character_event_t;

static inline uint32_t character_row_bytes(character_table_t table)
{
    static const uint32_t bytes[CHARACTER_TABLES] = {
        [CHARACTER_TEXT] = 1,
        [CHARACTER_BONES] = sizeof(character_bone_t),
        [CHARACTER_SOCKETS] = sizeof(character_socket_t),
        [CHARACTER_PARTS] = sizeof(character_part_t),
        [CHARACTER_VERTICES] = sizeof(character_vertex_t),
        [CHARACTER_INDICES] = sizeof(uint32_t),
        [CHARACTER_IMAGES] = sizeof(character_image_t),
        [CHARACTER_PIXELS] = sizeof(uint32_t),
        [CHARACTER_CLIPS] = sizeof(character_clip_t),
        [CHARACTER_EVENTS] = sizeof(character_event_t),
    };
    return bytes[table];
}

_Static_assert(sizeof(character_header_t) == 128 && sizeof(character_part_t) == 68 &&
                   sizeof(character_vertex_t) == 44 && sizeof(character_clip_t) == 48,
               "the layout of version 1 is fixed");

#endif
