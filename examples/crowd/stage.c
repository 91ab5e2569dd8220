#include "examples/crowd/stage.h"

#include "client/gl/common/shader.h"

#include <cglm/cglm.h>
#include <string.h>

extern const char shader_ground_vert[], shader_ground_frag[];

bool stage_open(stage_t *stage, streamd_crowd *crowd, const char *title, int width, int height,
                failure_t *failure)
{
    *stage = (stage_t){.surface = surface_open(title, width, height, failure),
                       .aspect = (float)width / (float)height};
    if (!stage->surface)
        return false;
    stage->shadows = shadow_map_create(width > 1024 ? 4096 : 1024);
    stage->ground = shader_build(&(shader_source_t){"the ground", SHADER_PIECES(shader_ground_vert),
                                                    SHADER_PIECES(shader_ground_frag), NULL},
                                 failure->text, sizeof failure->text);
    return stage->ground && streamd_crowd_gl_create(crowd, &stage->renderer, failure->text,
                                                    sizeof failure->text) == STREAMD_OK;
}

void stage_close(stage_t *stage)
{
    if (!stage->surface)
        return;
    streamd_crowd_gl_destroy(stage->renderer);
    glDeleteProgram(stage->ground);
    shadow_map_destroy(&stage->shadows);
    surface_close(stage->surface);
}

static void place_camera(stage_t *stage, const parade_t *parade, float time)
{
    float size = parade->size;
    float field = parade->field;
    vec3 eye = {0.2F * field * cosf(0.15F * time), size + 0.07F * field, 0.55F * field + 2 * size};
    mat4 view;
    mat4 projection;
    glm_lookat(eye, (vec3){0.5F * eye[0], 0.4F * size, 0.3F * field}, GLM_YUP, view);
    glm_perspective(glm_rad(50), stage->aspect, 0.2F * size, 50 * (field + size), projection);
    glm_mat4_mul(projection, view, projection);
    memcpy(stage->view.view_projection, projection, sizeof projection);
    memcpy(stage->view.eye, eye, sizeof eye);
}

static void draw_ground(const stage_t *stage, const streamd_crowd_pass *pass, float reach)
{
    GLuint program = stage->ground;
    glUseProgram(program);
    glUniformMatrix4fv(glGetUniformLocation(program, "view_projection"), 1, GL_FALSE,
                       pass->view_projection);
    glUniformMatrix4fv(glGetUniformLocation(program, "shadow_view_projection"), 1, GL_FALSE,
                       pass->shadow_view_projection);
    glUniform1f(glGetUniformLocation(program, "reach"), reach);
    glUniform4f(glGetUniformLocation(program, "fog"), pass->fog_color[0], pass->fog_color[1],
                pass->fog_color[2], pass->fog_density);
    glBindTexture(GL_TEXTURE_2D, pass->shadow_texture);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

void stage_draw(stage_t *stage, const parade_t *parade, float time)
{
    float span = parade->field + 4 * parade->size;
    streamd_crowd_pass pass = {.to_sun = {0.6F, 0.75F, 0.45F},
                               .sun_color = {0.95F, 0.88F, 0.75F},
                               .ambient = {0.3F, 0.34F, 0.42F},
                               .fog_color = {0.55F, 0.68F, 0.85F},
                               .fog_density = 0.12F / span};
    place_camera(stage, parade, time);
    memcpy(pass.view_projection, stage->view.view_projection, sizeof pass.view_projection);
    shadow_map_draw(&stage->shadows, parade->crowd, stage->renderer, &stage->view, GLM_VEC3_ZERO,
                    0.7F * span, &pass);

    surface_bind(stage->surface);
    glClearColor(powf(pass.fog_color[0], 1 / 2.2F), powf(pass.fog_color[1], 1 / 2.2F),
                 powf(pass.fog_color[2], 1 / 2.2F), 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    if (streamd_crowd_batch_view(parade->crowd, &stage->view, &stage->batch) == STREAMD_OK)
        streamd_crowd_gl_draw(stage->renderer, &stage->batch, &pass);
    draw_ground(stage, &pass, 25 * span);
}
