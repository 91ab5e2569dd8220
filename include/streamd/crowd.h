/* libstreamd-crowd: animates many copies of a baked character, with clips streamed by the daemon.
 * It needs no GL. crowd_gl.h draws its batches, and so can any other renderer.
 *
 *     streamd_character_load(client, "knight/Knight.character", 0, &knight, NULL);
 *     streamd_crowd_pool_create(client, NULL, &pool);
 *     streamd_crowd_options options = {.size = sizeof options, .pool = pool};
 *     streamd_crowd_create(client, knight, &options, &crowd);
 *     streamd_crowd_add(crowd, &(streamd_placement){.position = {3, 0, 5}}, &member);
 *     int walk = streamd_character_find_clip(knight, "Walking_A");
 *     streamd_crowd_play(crowd, member, &(streamd_clip_play){.clip = walk, .fade = 0.2F});
 *     ...once a frame:
 *         streamd_crowd_update(crowd, seconds);
 *         streamd_flush(client);
 *         streamd_crowd_batch_view(crowd, &view, &batch);
 *
 * Threads: any number may read a character, and one at a time may use a pool and its crowds.
 * Only streamd_character_load can block. Calls that allocate say so, and use the client's
 * allocator.
 *
 * Y is up, times are in seconds, angles are in radians, and a float[16] is a column-major matrix.
 * Structs that begin with `size` follow the rule in streamd.h. Vertices, instances and draws come
 * in arrays, so their layout is fixed for good: more data would come in further arrays. */
#ifndef STREAMD_CROWD_H
#define STREAMD_CROWD_H

#include "streamd.h"

#ifdef __cplusplus
extern "C" {
#endif

#define STREAMD_CROWD_LODS 4

typedef struct streamd_character streamd_character;
typedef struct streamd_crowd streamd_crowd;
typedef struct streamd_crowd_pool streamd_crowd_pool;

/* ---- Characters ---- */

typedef struct streamd_character_vertex {
    float position[3];
    float uv[2];
    int16_t normal[4];   /* normalised; the last is unused */
    uint16_t weights[4]; /* normalised; largest first */
    uint8_t bones[4];
    uint8_t color[4]; /* normalised; linear */
} streamd_character_vertex;

/* Pointers in these four last until the character is destroyed or gets an attachment. */
typedef struct streamd_character_info {
    uint32_t size;
    uint32_t bones;
    uint32_t sockets;
    uint32_t clips;
    uint32_t parts;
    uint32_t images;
    uint32_t lods;
    float extent[3]; /* of the bind pose; extent[1] is the height */
    uint32_t vertex_count;
    uint32_t index_count;
    const streamd_character_vertex *vertices;
    const uint32_t *indices;
} streamd_character_info;

typedef struct streamd_character_part {
    uint32_t size;
    int image;           /* or -1 */
    uint32_t influences; /* the most bones that one of its vertices has */
    float color[4];      /* linear */
    float alpha_cutoff;
    bool double_sided;
    bool hidden; /* until streamd_crowd_show says otherwise */
    const char *name;
} streamd_character_part;

typedef struct streamd_character_image {
    uint32_t size;
    uint32_t width;
    uint32_t height;
    const void *pixels; /* RGBA bytes in sRGB; the first row is at v = 0 */
} streamd_character_image;

typedef struct streamd_character_clip {
    uint32_t size;
    uint32_t frames;
    float duration;
    float travel[3]; /* the root motion of one pass, at heading 0 */
    float turn;
    const char *name;
} streamd_character_clip;

/* A rigid mesh of the game's own, such as a hat. */
typedef struct streamd_attachment {
    uint32_t size;
    int socket;
    const char *name;       /* for streamd_crowd_show */
    const float *positions; /* three a vertex, in the socket's space */
    const float *normals;   /* likewise */
    const uint32_t *indices;
    uint32_t vertex_count;
    uint32_t index_count;
    float color[4]; /* linear; default white */
    bool hidden;
} streamd_attachment;

/* Fetches a character through the daemon. Allocates, flushes the client, and blocks for up to
 * `timeout_ms` (default 10,000), after which it returns PENDING or DISCONNECTED. Unless the result
 * is OK, `problem` (which may be NULL) gets a sentence that names the cause. */
STREAMD_API streamd_status streamd_character_load(streamd_client *client, const char *name,
                                                  uint32_t timeout_ms,
                                                  streamd_character **character,
                                                  const char **problem);

/* The same from bytes that the game has fetched; they are copied. `name` is still the file's asset
 * name, because its clips lie beside it. Allocates, with the system's allocator. */
STREAMD_API streamd_status streamd_character_parse(const char *name, const void *bytes, size_t size,
                                                   streamd_character **character,
                                                   const char **problem);

/* Adds a part that follows a socket. Only before the character is shared with a crowd or another
 * thread. Allocates. */
STREAMD_API streamd_status streamd_character_attach(streamd_character *character,
                                                    const streamd_attachment *attachment);

/* After every crowd that uses it. */
STREAMD_API void streamd_character_destroy(streamd_character *character);

/* An index, or -1. Every bone is a socket, as is every node of the model that is fixed to one. */
STREAMD_API int streamd_character_find_clip(const streamd_character *character, const char *name);
STREAMD_API int streamd_character_find_socket(const streamd_character *character, const char *name);

STREAMD_API void streamd_character_get_info(const streamd_character *character,
                                            streamd_character_info *info);
STREAMD_API streamd_status streamd_character_get_part(const streamd_character *character, int index,
                                                      streamd_character_part *part);
STREAMD_API streamd_status streamd_character_get_image(const streamd_character *character,
                                                       int index, streamd_character_image *image);
STREAMD_API streamd_status streamd_character_get_clip(const streamd_character *character, int index,
                                                      streamd_character_clip *clip);

/* ---- Pools: one pose texture for the clips of any kinds of character ---- */

typedef struct streamd_crowd_pool_options {
    uint32_t size;
    uint32_t bytes; /* on the GPU; default 4 MiB, from 8 KiB to 256 MiB */
} streamd_crowd_pool_options;

/* A crowd in a pool keeps no poses in the game's memory: the clips that are playing are held in the
 * heap, and uploaded from there. It also follows new bakes of its character. The client must
 * outlast the pool. `options` may be NULL. Allocates. */
STREAMD_API streamd_status streamd_crowd_pool_create(streamd_client *client,
                                                     const streamd_crowd_pool_options *options,
                                                     streamd_crowd_pool **pool);

/* After every crowd that uses it. */
STREAMD_API void streamd_crowd_pool_destroy(streamd_crowd_pool *pool);

/* ---- Crowds ---- */

/* One character in a crowd. Zero means none, and a removed member is stale for good. */
typedef struct streamd_member {
    uint64_t id;
} streamd_member;

typedef struct streamd_crowd_options {
    uint32_t size;
    uint32_t max_members;  /* default 16,384, at most 1,048,576 */
    uint32_t pool_bytes;   /* without `pool`; default 4 MiB, at most 256 */
    uint32_t upload_bytes; /* brought into the pool by one update; default 256 KiB */
    /* Where each coarser LOD begins. Default: 6, 14 and 32 times the largest extent. */
    float lod_distances[STREAMD_CROWD_LODS - 1];
    /* Needs `size`. Without one, the crowd has a pool to itself as in release 1.0, which takes
     * pool_bytes in the game's memory and again on the GPU, and holds no clip in the heap. */
    streamd_crowd_pool *pool;
} streamd_crowd_options;

typedef struct streamd_placement {
    uint32_t size;
    float position[3];
    float heading; /* about +Y: a quarter turn takes the model's +Z to +X */
    float scale;   /* default 1 */
    /* A quaternion (x, y, z, w) of any length, applied after the heading; needs `size`. Root motion
     * is turned by it too. Default none. */
    float rotation[4];
} streamd_placement;

typedef enum streamd_clip_mode {
    STREAMD_CLIP_LOOP = 0,
    STREAMD_CLIP_ONCE = 1, /* holds its last frame; as a layer, fades out */
    STREAMD_CLIP_PING_PONG = 2
} streamd_clip_mode;

typedef struct streamd_clip_play {
    uint32_t size;
    int clip;
    streamd_clip_mode mode;
    float speed; /* default 1; a negative one plays backward, from the end */
    float start; /* how far into the clip to begin */
    float fade;  /* how long the cross-fade takes; default none */
    streamd_latency latency;
    bool in_place; /* ignore root motion */
    bool stepped;  /* do not interpolate between frames */
    streamd_context context;
} streamd_clip_play;

typedef struct streamd_member_state {
    uint32_t size;
    float position[3];
    float heading;
    float scale;
    int clip; /* -1 until the first one has arrived; until then the member is not drawn */
    float time;
    int layer_clip;    /* or -1 */
    bool finished;     /* a ONCE clip is at its end */
    bool waiting;      /* a clip was asked for and has not begun */
    float rotation[4]; /* needs `size` */
} streamd_member_state;

typedef struct streamd_crowd_event {
    uint32_t size;
    int clip;
    streamd_member member;
    const char *name;    /* lasts as long as streamd_crowd_character's result */
    streamd_asset sound; /* already registered; zero for none */
    float position[3];   /* of the member */
} streamd_crowd_event;

typedef struct streamd_crowd_counters {
    uint32_t size;
    uint32_t members;
    uint32_t waiting_members; /* as of the last update */
    uint32_t resident_clips;
    uint64_t pool_bytes; /* these three are of the whole pool */
    uint64_t used_bytes;
    uint64_t peak_bytes;
    uint64_t uploaded_bytes; /* so far */
    uint64_t dropped_events; /* beyond 1,048,576 in one update */
} streamd_crowd_counters;

/* The client, the character and the pool must outlast the crowd. `options` may be NULL. NO_ROOM
 * means that the pool is full of clips that are playing. Allocates. */
STREAMD_API streamd_status streamd_crowd_create(streamd_client *client,
                                                const streamd_character *character,
                                                const streamd_crowd_options *options,
                                                streamd_crowd **crowd);
STREAMD_API void streamd_crowd_destroy(streamd_crowd *crowd);

/* The one that it was made with or, in a pool, a newer bake of it. That one belongs to the crowd,
 * and lasts until an update takes the next. Clips and sockets keep their numbers in it. */
STREAMD_API const streamd_character *streamd_crowd_character(const streamd_crowd *crowd);

/* PENDING while a new bake is on its way, and otherwise OK. After an error the crowd goes on with
 * the bake that it has, and `problem` (which may be NULL) gets a sentence that names the cause. */
STREAMD_API streamd_status streamd_crowd_poll_bake(const streamd_crowd *crowd,
                                                   const char **problem);

STREAMD_API void streamd_crowd_get_counters(const streamd_crowd *crowd,
                                            streamd_crowd_counters *counters);

/* `placement` may be NULL. NO_ROOM means that max_members must be raised. */
STREAMD_API streamd_status streamd_crowd_add(streamd_crowd *crowd,
                                             const streamd_placement *placement,
                                             streamd_member *member);
STREAMD_API streamd_status streamd_crowd_remove(streamd_crowd *crowd, streamd_member member);
STREAMD_API streamd_status streamd_crowd_place(streamd_crowd *crowd, streamd_member member,
                                               const streamd_placement *placement);
STREAMD_API streamd_status streamd_crowd_get_state(const streamd_crowd *crowd,
                                                   streamd_member member,
                                                   streamd_member_state *state);

/* The rotation that leans +Y to `up`, such as the ground's normal, the shortest way. Any thread. */
STREAMD_API void streamd_crowd_lean(const float up[3], float rotation[4]);

/* Shows or hides all parts of that name, such as a sword. NOT_FOUND if there is none. */
STREAMD_API streamd_status streamd_crowd_show(streamd_crowd *crowd, streamd_member member,
                                              const char *part, bool shown);

/* Multiplies the member's colours. Linear, 0 to 1. */
STREAMD_API streamd_status streamd_crowd_tint(streamd_crowd *crowd, streamd_member member,
                                              const float color[4]);

/* Begins a clip in the first update that finds it in the pool; until then the member keeps the one
 * that it has. A later request replaces one that still waits. */
STREAMD_API streamd_status streamd_crowd_play(streamd_crowd *crowd, streamd_member member,
                                              const streamd_clip_play *play);

/* The same for a second clip that moves only the socket's bone and those below it, and stays joined
 * to the rest of the body. `weight` is from 0 to 1. A layer has events, but no root motion. */
STREAMD_API streamd_status streamd_crowd_play_layer(streamd_crowd *crowd, streamd_member member,
                                                    const streamd_clip_play *play, int socket,
                                                    float weight);
STREAMD_API streamd_status streamd_crowd_stop_layer(streamd_crowd *crowd, streamd_member member,
                                                    float fade);

/* Of the clip last given to streamd_crowd_play. Here zero pauses. */
STREAMD_API streamd_status streamd_crowd_set_speed(streamd_crowd *crowd, streamd_member member,
                                                   float speed);

/* Brings a clip into the pool if there is room, without the daemon learning from it. */
STREAMD_API streamd_status streamd_crowd_prefetch(streamd_crowd *crowd, int clip);

/* OK if the clip is in the pool, and PENDING if it is on its way or was never asked for. For an
 * error, `problem` (which may be NULL) gets a sentence that names the cause. A clip that failed is
 * tried again each second while a member waits for it. */
STREAMD_API streamd_status streamd_crowd_poll_clip(const streamd_crowd *crowd, int clip,
                                                   const char **problem);

/* Streams clips, then advances every member by `seconds`, from 0 to 3600. Allocates only when a
 * clip or a bake arrives, or for more events than any update had before. */
STREAMD_API streamd_status streamd_crowd_update(streamd_crowd *crowd, float seconds);

/* Takes one event of the last update; false when none is left. Each fires once every time that
 * playback passes it, however long the step. A clip that is fading out fires none. */
STREAMD_API bool streamd_crowd_next_event(streamd_crowd *crowd, streamd_crowd_event *event);

/* Where a socket is in the world, exactly as drawn with rotations blended. PENDING until the member
 * has a clip. In a pool it reads the heap, and can return what streamd_read does. */
STREAMD_API streamd_status streamd_crowd_get_socket(const streamd_crowd *crowd,
                                                    streamd_member member, int socket,
                                                    float matrix[16]);

/* ---- Batches: what a renderer needs ---- */

typedef struct streamd_crowd_view {
    uint32_t size;
    float view_projection[16]; /* for culling, in GL's clip space; all zero culls nothing */
    float eye[3];              /* for LODs: the camera, in a shadow pass too */
    float lod_scale;           /* above 1 keeps detail for longer; default 1 */
} streamd_crowd_view;

/* The tracks are the clip, the clip that is fading out, and the layer. While `fade` is zero,
 * between[1] is 1 if the clip turns too sharply here to blend its matrices, and otherwise 0. */
typedef struct streamd_crowd_instance {
    float transform[3][4]; /* rows */
    uint32_t frames[3][2]; /* each track's two frames, as their first texel: x | y << 16 */
    uint32_t layer_bones;  /* first | last << 8 | (the bone that they hang from + 1) << 16 */
    uint8_t tint[4];
    float between[3]; /* how far each track is from its first frame to its second */
    float fade;       /* the weight of the second track */
    float layer;      /* the weight of the third */
} streamd_crowd_instance;

typedef struct streamd_crowd_draw {
    int part;
    uint32_t lod;
    uint32_t first_index;
    uint32_t index_count;
    uint32_t first_instance;
    uint32_t instance_count;
} streamd_crowd_draw;

/* Its pointers last until the next batch or update. */
typedef struct streamd_crowd_batch {
    uint32_t size;
    uint32_t visible; /* members */
    uint32_t instance_count;
    uint32_t draw_count; /* at most one for each part and LOD */
    uint64_t triangles;
    const streamd_crowd_instance *instances;
    const streamd_crowd_draw *draws;
} streamd_crowd_batch;

/* A rectangle of the pose texture: RGBA half floats, three texels a bone. */
typedef struct streamd_crowd_texels {
    uint32_t size;
    uint32_t x;
    uint32_t y;
    uint32_t width;
    uint32_t height;
    const uint16_t *halves;
} streamd_crowd_texels;

/* Culls, picks LODs and lists the draws. Allocates only for more instances than ever before. */
STREAMD_API streamd_status streamd_crowd_batch_view(streamd_crowd *crowd,
                                                    const streamd_crowd_view *view,
                                                    streamd_crowd_batch *batch);

/* The whole pose texture, to create the GPU's copy from. Its size never changes. In a pool,
 * `halves` is NULL, and one texture can serve all its crowds. */
STREAMD_API void streamd_crowd_get_poses(const streamd_crowd *crowd, streamd_crowd_texels *texels);

/* Takes one piece of the pose texture that has changed; false when none is left. Upload them all
 * before drawing. `halves` may be pinned in the heap, and lasts until the next call on the pool or
 * any of its crowds. */
STREAMD_API bool streamd_crowd_next_upload(streamd_crowd *crowd, streamd_crowd_texels *texels);

/* Has streamd_crowd_next_upload give everything again, for a new texture. */
STREAMD_API void streamd_crowd_restart_uploads(streamd_crowd *crowd);

typedef struct streamd_crowd_source {
    uint32_t size;
    uint32_t bakes; /* new ones taken so far: when it grows, upload the meshes and images again */
    /* The first texel of the skeleton in the pose texture, x | y << 16. A bone has three. The first
     * two add up to its joint in the bind pose, and the first one's alpha is its parent, or -1. */
    uint32_t skeleton;
    streamd_client *client;
    streamd_crowd_pool *pool; /* NULL if it was given none */
} streamd_crowd_source;

/* Any update can change it. */
STREAMD_API void streamd_crowd_get_source(const streamd_crowd *crowd, streamd_crowd_source *source);

/* Says how much the crowd's renderer keeps on the GPU. It is reported to the daemon with the
 * crowd's own memory, until the next call or the end of the crowd. */
STREAMD_API streamd_status streamd_crowd_set_gpu_bytes(streamd_crowd *crowd, uint64_t bytes);

#ifdef __cplusplus
}
#endif

#endif
