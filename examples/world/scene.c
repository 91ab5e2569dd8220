#include "examples/world/scene.h"

#include <math.h>
#include <string.h>

#define SHADOW_PIXELS 1024
#define SHADOW_METRES 32.0F
#define SHADOW_UNIT 3

extern const char shader_ground_glsl[];

static const streamd_crowd_pass daylight = {.to_sun = {-0.36F, 0.48F, -0.8F},
                                            .sun_color = {1.35F, 1.2F, 0.95F},
                                            .ambient = {0.26F, 0.32F, 0.44F},
                                            .fog_color = {0.48F, 0.62F, 0.82F},
                                            .fog_density = 0.0007F};

bool scene_open(scene_t *scene, surface_t *surface, streamd_terrain *terrain, streamd_crowd *crowd,
                failure_t *failure)
{
    *scene = (scene_t){.surface = surface,
                       .terrain = terrain,
                       .crowd = crowd,
                       .shadows = shadow_map_create(SHADOW_PIXELS)};
    *failure = (failure_t){"there is not enough memory to draw"};
    streamd_terrain_gl_options options = {.shading = shader_ground_glsl};
    return streamd_terrain_gl_create(terrain, &options, &scene->terrain_gl, failure->text,
                                     sizeof failure->text) == STREAMD_OK &&
           streamd_crowd_gl_create(crowd, &scene->crowd_gl, failure->text, sizeof failure->text) ==
               STREAMD_OK;
}

void scene_close(scene_t *scene)
{
    streamd_crowd_gl_destroy(scene->crowd_gl);
    streamd_terrain_gl_destroy(scene->terrain_gl);
    shadow_map_destroy(&scene->shadows);
}

static void draw_ground(scene_t *scene, const streamd_crowd_pass *light)
{
    streamd_terrain_info info = {0};
    streamd_terrain_get_info(scene->terrain, &info);
    GLuint program = streamd_terrain_gl_program(scene->terrain_gl);
    const float *fog = light->fog_color;
    glUseProgram(program);
    glUniform1i(glGetUniformLocation(program, "shadows"), SHADOW_UNIT);
    glUniformMatrix4fv(glGetUniformLocation(program, "shadow_view_projection"), 1, GL_FALSE,
                       light->shadow_view_projection);
    glUniform3fv(glGetUniformLocation(program, "to_sun"), 1, light->to_sun);
    glUniform3fv(glGetUniformLocation(program, "sun_color"), 1, light->sun_color);
    glUniform3fv(glGetUniformLocation(program, "ambient"), 1, light->ambient);
    glUniform4f(glGetUniformLocation(program, "fog"), fog[0], fog[1], fog[2], light->fog_density);
    glUniform2f(glGetUniformLocation(program, "relief"), info.bounds.min[1],
                fmaxf(info.bounds.max[1] - info.bounds.min[1], 1));
    glActiveTexture(GL_TEXTURE0 + SHADOW_UNIT);
    glBindTexture(GL_TEXTURE_2D, light->shadow_texture);

    streamd_terrain_pass pass = {0};
    streamd_terrain_gl_counters counters = {0};
    memcpy(pass.view_projection, light->view_projection, sizeof pass.view_projection);
    glEnable(GL_CULL_FACE);
    streamd_terrain_gl_draw(scene->terrain_gl, &pass);
    streamd_terrain_gl_get_counters(scene->terrain_gl, &counters);
    scene->terrain_draws = counters.draws;
    scene->triangles += counters.triangles;
}

void scene_draw(scene_t *scene, const streamd_terrain_view *view, const float forward[3])
{
    streamd_crowd_pass light = daylight;
    streamd_crowd_view seen = {0};
    memcpy(light.view_projection, view->view_projection, sizeof light.view_projection);
    memcpy(seen.view_projection, view->view_projection, sizeof seen.view_projection);
    memcpy(seen.eye, view->eye, sizeof seen.eye);

    float focus[3];
    for (int axis = 0; axis < 3; axis++)
        focus[axis] = view->eye[axis] + forward[axis] * SHADOW_METRES;
    scene->crowd_draws = shadow_map_draw(&scene->shadows, scene->crowd, scene->crowd_gl, &seen,
                                         focus, SHADOW_METRES, &light);

    const float *sky = light.fog_color;
    surface_bind(scene->surface);
    glDepthFunc(GL_LEQUAL);
    glClearColor(powf(sky[0], 1 / 2.2F), powf(sky[1], 1 / 2.2F), powf(sky[2], 1 / 2.2F), 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    streamd_crowd_batch batch = {0};
    streamd_crowd_batch_view(scene->crowd, &seen, &batch);
    streamd_crowd_gl_draw(scene->crowd_gl, &batch, &light);
    scene->crowd_draws += batch.draw_count;
    scene->walkers = batch.visible;
    scene->triangles = batch.triangles;
    draw_ground(scene, &light);
}
