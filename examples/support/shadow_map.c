#include "examples/support/shadow_map.h"

#include <cglm/cglm.h>
#include <string.h>

shadow_map_t shadow_map_create(GLsizei side)
{
    shadow_map_t map = {.side = side};
    glGenTextures(1, &map.texture);
    glBindTexture(GL_TEXTURE_2D, map.texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_DEPTH_COMPONENT24, side, side);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    glGenFramebuffers(1, &map.framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, map.framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_TEXTURE_2D, map.texture, 0);
    return map;
}

void shadow_map_destroy(shadow_map_t *map)
{
    glDeleteFramebuffers(1, &map->framebuffer);
    glDeleteTextures(1, &map->texture);
}

static void aim(const shadow_map_t *map, const float to_sun[3], const float center[3], float radius,
                float view_projection[16])
{
    mat4 view;
    mat4 projection;
    vec3 at = {center[0], center[1], center[2]};
    glm_look_anyup(GLM_VEC3_ZERO, (vec3){-to_sun[0], -to_sun[1], -to_sun[2]}, view);
    glm_mat4_mulv3(view, at, 1, at);

    /* Moving by whole texels keeps the edges of shadows from crawling. */
    float texel = 2 * radius / (float)map->side;
    float x = roundf(at[0] / texel) * texel;
    float y = roundf(at[1] / texel) * texel;
    glm_ortho(x - radius, x + radius, y - radius, y + radius, -at[2] - 2 * radius,
              -at[2] + 2 * radius, projection);
    glm_mat4_mul(projection, view, projection);
    memcpy(view_projection, projection, sizeof projection);
}

uint32_t shadow_map_draw(const shadow_map_t *map, streamd_crowd *crowd, streamd_crowd_gl *renderer,
                         const streamd_crowd_view *view, const float center[3], float radius,
                         streamd_crowd_pass *pass)
{
    streamd_crowd_view from_sun = *view;
    streamd_crowd_pass depth = {.depth_only = true, .bones_per_vertex = pass->bones_per_vertex};
    streamd_crowd_batch batch = {0};
    aim(map, pass->to_sun, center, radius, from_sun.view_projection);
    memcpy(depth.view_projection, from_sun.view_projection, sizeof depth.view_projection);
    memcpy(pass->shadow_view_projection, depth.view_projection, sizeof depth.view_projection);
    pass->shadow_texture = map->texture;

    glBindFramebuffer(GL_FRAMEBUFFER, map->framebuffer);
    glViewport(0, 0, map->side, map->side);
    glClear(GL_DEPTH_BUFFER_BIT);
    glEnable(GL_DEPTH_TEST);
    glEnable(GL_POLYGON_OFFSET_FILL);
    glPolygonOffset(2.5F, 2048);
    if (streamd_crowd_batch_view(crowd, &from_sun, &batch) == STREAMD_OK)
        streamd_crowd_gl_draw(renderer, &batch, &depth);
    glDisable(GL_POLYGON_OFFSET_FILL);
    return batch.draw_count;
}
