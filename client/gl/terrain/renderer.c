/* The public calls of libstreamd-terrain-gl, which draws from the terrain's public calls alone. */
#include "client/allocate.h"
#include "client/gl/common/shader.h"
#include "client/gl/terrain/gpu_pool.h"
#include "client/gl/terrain/tie.h"
#include "schema/sized.h"

#include <math.h>
#include <streamd/terrain_gl.h>

/* An instance is a whole patch, or in a pass that has hidden squares, one square. */
#define PATCH_CELLS STREAMD_TERRAIN_PATCH_CELLS
#define SQUARE_CELLS STREAMD_TERRAIN_SQUARE_CELLS
#define SQUARES_ALONG (PATCH_CELLS / SQUARE_CELLS)
#define PATCH_SQUARES (SQUARES_ALONG * SQUARES_ALONG)
#define VERTICES_OF(cells) (((cells) + 1) * ((cells) + 1))
#define INDICES_OF(cells) (6 * (cells) * (cells))
#define BATCH_SQUARES 512

/* The patch's grid, and then the square's. */
typedef struct grids {
    GLshort vertices[VERTICES_OF(PATCH_CELLS) + VERTICES_OF(SQUARE_CELLS)][2];
    GLushort indices[INDICES_OF(PATCH_CELLS) + INDICES_OF(SQUARE_CELLS)];
} grids_t;

extern const char terrain_vert[], terrain_frag[], terrain_shading_glsl[];

enum {
    GRID_VERTICES,
    GRID_INDICES,
    PATCHES,
    BUFFER_COUNT
};

struct streamd_terrain_gl {
    tie_t tie;
    streamd_allocator allocator;
    gpu_pool_t pool;
    GLuint program;
    GLuint vertex_array;
    GLuint buffers[BUFFER_COUNT];
    size_t instance_capacity;
    streamd_terrain_gl_counters counters;
    uint64_t serials[];
};

static void add_grid(grids_t *grids, int cells, int first_vertex, int first_index)
{
    const int side = cells + 1, corners[6] = {0, side + 1, 1, 0, side, side + 1};
    GLushort *next = &grids->indices[first_index];
    for (int i = 0; i < side * side; i++) {
        int x = i % side, z = i / side;
        grids->vertices[first_vertex + i][0] = (GLshort)x;
        grids->vertices[first_vertex + i][1] = (GLshort)z;
        for (int corner = 0; x < cells && z < cells && corner < 6; corner++)
            *next++ = (GLushort)(first_vertex + i + corners[corner]);
    }
}

static void make_grids(const streamd_terrain_gl *renderer)
{
    grids_t grids;
    add_grid(&grids, PATCH_CELLS, 0, 0);
    add_grid(&grids, SQUARE_CELLS, VERTICES_OF(PATCH_CELLS), INDICES_OF(PATCH_CELLS));
    glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, renderer->buffers[GRID_INDICES]);
    glBufferData(GL_ELEMENT_ARRAY_BUFFER, sizeof grids.indices, grids.indices, GL_STATIC_DRAW);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[GRID_VERTICES]);
    glBufferData(GL_ARRAY_BUFFER, sizeof grids.vertices, grids.vertices, GL_STATIC_DRAW);
    glVertexAttribIPointer(0, 2, GL_SHORT, 0, NULL);
    glEnableVertexAttribArray(0);
}

static void describe_patches(const streamd_terrain_gl *renderer)
{
    // NOLINTBEGIN(performance-no-int-to-ptr): GL takes offsets as pointers.
#define FIELD(name) sizeof(streamd_terrain_patch), (void *)offsetof(streamd_terrain_patch, name)
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[PATCHES]);
    glVertexAttribIPointer(1, 4, GL_UNSIGNED_SHORT, FIELD(x));
    glVertexAttribPointer(2, 4, GL_UNSIGNED_BYTE, GL_FALSE, FIELD(edge_morph));
    glVertexAttribPointer(3, 4, GL_UNSIGNED_BYTE, GL_FALSE, FIELD(corner_morph));
    glVertexAttribIPointer(4, 4, GL_UNSIGNED_BYTE, FIELD(morph));
    // NOLINTEND(performance-no-int-to-ptr)
    for (GLuint attribute = 1; attribute <= 4; attribute++) {
        glEnableVertexAttribArray(attribute);
        glVertexAttribDivisor(attribute, 1);
    }
}

static streamd_status set_up(streamd_terrain_gl *renderer, uint32_t slots,
                             const streamd_terrain_gl_options *options, char *error,
                             size_t error_size)
{
    streamd_status status =
        gpu_pool_init(&renderer->pool, slots, renderer->serials, error, error_size);
    if (status != STREAMD_OK)
        return status;

    const char *shading = options && options->shading ? options->shading : terrain_shading_glsl;
    renderer->program =
        shader_build(&(shader_source_t){.name = "terrain",
                                        .vertex = SHADER_PIECES(terrain_layout_glsl, terrain_vert),
                                        .fragment = SHADER_PIECES(terrain_layout_glsl, terrain_frag,
                                                                  "#line 1\n", shading)},
                     error, error_size);
    if (!renderer->program)
        return STREAMD_ERROR_UNSUPPORTED;

    glGenBuffers(BUFFER_COUNT, renderer->buffers);
    glGenVertexArrays(1, &renderer->vertex_array);
    glBindVertexArray(renderer->vertex_array);
    make_grids(renderer);
    describe_patches(renderer);
    glBindVertexArray(0);
    tie_report(&renderer->tie, 0, (int64_t)(gpu_pool_bytes(&renderer->pool) + sizeof(grids_t)));
    return STREAMD_OK;
}

streamd_status streamd_terrain_gl_create(streamd_terrain *terrain,
                                         const streamd_terrain_gl_options *options,
                                         streamd_terrain_gl **renderer, char *error,
                                         size_t error_size)
{
    if (!terrain || !renderer)
        return STREAMD_ERROR_ARGUMENT;
    streamd_terrain_counters counters = {0};
    streamd_terrain_get_counters(terrain, &counters);
    streamd_allocator allocator = streamd_get_allocator(streamd_terrain_client(terrain));
    size_t bytes = sizeof **renderer + counters.pool_tiles * sizeof(uint64_t);
    *renderer = allocate_zeroed(&allocator, 1, bytes);
    if (!*renderer)
        return STREAMD_ERROR_NO_MEMORY;
    (*renderer)->allocator = allocator;
    tie_make(&(*renderer)->tie, terrain);
    tie_report(&(*renderer)->tie, (int64_t)bytes, 0);
    options = SIZED_TAKE(streamd_terrain_gl_options, options, shading);
    streamd_status status = set_up(*renderer, counters.pool_tiles, options, error, error_size);
    if (status != STREAMD_OK) {
        streamd_terrain_gl_destroy(*renderer);
        *renderer = NULL;
    }
    return status;
}

void streamd_terrain_gl_destroy(streamd_terrain_gl *renderer)
{
    if (!renderer)
        return;
    gpu_pool_free(&renderer->pool);
    glDeleteProgram(renderer->program);
    glDeleteVertexArrays(1, &renderer->vertex_array);
    glDeleteBuffers(BUFFER_COUNT, renderer->buffers);
    tie_undo(&renderer->tie);
    streamd_allocator allocator = renderer->allocator;
    allocate_free(&allocator, renderer);
}

static void set_shading(GLuint program, const streamd_terrain_pass *pass, const streamd_box *bounds)
{
    const float default_sun[3] = {-0.55F, 0.65F, 0.5F};
    const float *sun = pass->to_sun;
    if (sun[0] == 0 && sun[1] == 0 && sun[2] == 0)
        sun = default_sun;
    float length = hypotf(hypotf(sun[0], sun[1]), sun[2]);
    float span = bounds->max[1] - bounds->min[1];
    glUniform3f(glGetUniformLocation(program, "terrain_to_sun"), sun[0] / length, sun[1] / length,
                sun[2] / length);
    float fog[4] = {[3] = pass->fog_density};
    for (int i = 0; i < 3; i++)
        fog[i] = powf(pass->fog_color[i], 1 / 2.2F);
    glUniform4fv(glGetUniformLocation(program, "terrain_fog"), 1, fog);
    glUniform2f(glGetUniformLocation(program, "terrain_height_range"), bounds->min[1],
                span > 0 ? 1 / span : 0);
}

/* Starts on new storage, so that the driver need not wait for the last pass. */
static void renew_instances(streamd_terrain_gl *renderer, size_t count)
{
    if (count > renderer->instance_capacity) {
        size_t more = count - renderer->instance_capacity;
        tie_report(&renderer->tie, 0, (int64_t)(more * sizeof(streamd_terrain_patch)));
        renderer->instance_capacity = count;
    }
    glBufferData(GL_ARRAY_BUFFER, (GLsizeiptr)(count * sizeof(streamd_terrain_patch)), NULL,
                 GL_STREAM_DRAW);
}

static void put_instances(size_t first, const streamd_terrain_patch *instances, size_t count)
{
    glBufferSubData(GL_ARRAY_BUFFER, (GLintptr)(first * sizeof *instances),
                    (GLsizeiptr)(count * sizeof *instances), instances);
}

/* A square's instance is its patch, with the square's first vertex in the last two bytes. Those
 * of a patch go from near to far, so that the depth test spares their hidden pixels. */
static void put_squares(const streamd_terrain_patch *patches, size_t count, const float *matrix)
{
    unsigned nearest = (matrix[3] < 0 ? SQUARES_ALONG - 1 : 0) |
                       (matrix[11] < 0 ? PATCH_SQUARES - SQUARES_ALONG : 0);
    streamd_terrain_patch batch[BATCH_SQUARES];
    size_t done = 0, filled = 0;
    for (size_t i = 0; i < count; i++) {
        for (unsigned step = 0; step < PATCH_SQUARES; step++) {
            unsigned square = step ^ nearest;
            if (patches[i].hidden_squares >> square & 1)
                continue;
            batch[filled] = patches[i];
            batch[filled].padding[0] = (uint8_t)(square % SQUARES_ALONG * SQUARE_CELLS);
            batch[filled++].padding[1] = (uint8_t)(square / SQUARES_ALONG * SQUARE_CELLS);
        }
        if (filled + PATCH_SQUARES > BATCH_SQUARES || i + 1 == count) {
            put_instances(done, batch, filled);
            done += filled;
            filled = 0;
        }
    }
}

/* Returns how many triangles it drew. */
static uint32_t draw_patches(streamd_terrain_gl *renderer, const streamd_terrain_patch *patches,
                             size_t count, const float *matrix)
{
    size_t squares = 0;
    for (size_t i = 0; i < count; i++)
        for (unsigned square = 0; square < PATCH_SQUARES; square++)
            squares += !(patches[i].hidden_squares >> square & 1);
    bool whole = squares == count * PATCH_SQUARES;
    size_t instances = whole ? count : squares;
    size_t offset = whole ? 0 : INDICES_OF(PATCH_CELLS) * sizeof(GLushort);

    glBindVertexArray(renderer->vertex_array);
    glBindBuffer(GL_ARRAY_BUFFER, renderer->buffers[PATCHES]);
    renew_instances(renderer, instances);
    if (whole)
        put_instances(0, patches, count);
    else
        put_squares(patches, count, matrix);
    glDrawElementsInstanced(
        GL_TRIANGLES, whole ? INDICES_OF(PATCH_CELLS) : INDICES_OF(SQUARE_CELLS), GL_UNSIGNED_SHORT,
        (void *)offset, // NOLINT(performance-no-int-to-ptr)
        (GLsizei)instances);
    glBindVertexArray(0);
    return (uint32_t)squares * 2 * SQUARE_CELLS * SQUARE_CELLS;
}

streamd_status streamd_terrain_gl_draw(streamd_terrain_gl *renderer,
                                       const streamd_terrain_pass *pass)
{
    pass = SIZED_TAKE(streamd_terrain_pass, pass, fog_density);
    if (!renderer || !pass)
        return STREAMD_ERROR_ARGUMENT;
    streamd_terrain_info info = {0};
    streamd_status status = streamd_terrain_get_info(renderer->tie.terrain, &info);
    if (status != STREAMD_OK)
        return status;

    /* The selection comes second, since it ends the last upload's pin. */
    uint32_t uploads = gpu_pool_sync(&renderer->pool, renderer->tie.terrain, &info);
    const streamd_terrain_patch *patches;
    size_t count;
    streamd_terrain_select(renderer->tie.terrain, pass->no_culling ? NULL : pass->view_projection,
                           &patches, &count);
    renderer->counters = (streamd_terrain_gl_counters){
        .draws = count > 0, .patches = (uint32_t)count, .uploads = uploads};
    if (count == 0)
        return STREAMD_OK;

    GLuint program = renderer->program;
    gpu_pool_use_program(program, &info);
    glUniformMatrix4fv(glGetUniformLocation(program, "terrain_view_projection"), 1, GL_FALSE,
                       pass->view_projection);
    glUniform3fv(glGetUniformLocation(program, "terrain_origin"), 1, info.origin);
    set_shading(program, pass, &info.bounds);
    renderer->counters.triangles = draw_patches(renderer, patches, count, pass->view_projection);
    return STREAMD_OK;
}

uint32_t streamd_terrain_gl_program(const streamd_terrain_gl *renderer)
{
    return renderer ? renderer->program : 0;
}

streamd_status streamd_terrain_gl_get_counters(const streamd_terrain_gl *renderer,
                                               streamd_terrain_gl_counters *counters)
{
    if (!renderer || !counters)
        return STREAMD_ERROR_ARGUMENT;
    streamd_terrain_gl_counters result = renderer->counters;
    result.pool_bytes = gpu_pool_bytes(&renderer->pool);
    SIZED_GIVE(counters, result, pool_bytes);
    return STREAMD_OK;
}
