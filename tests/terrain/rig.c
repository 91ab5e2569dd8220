#include "tests/terrain/rig.h"

#include "base/memory.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <cglm/cglm.h>
#include <glob.h>
#include <string.h>

rig_t rig_start(const char *device, streamd_terrain_options options)
{
    rig_t rig = {.daemon =
                     daemon_start(ARGS("--budget", "16M", device ? "--device" : NULL, device))};
    rig.client = daemon_client(&rig.daemon, NULL);
    options.folder = options.folder ? options.folder : "map";
    CHECK(streamd_terrain_create(rig.client, &options, &rig.terrain) == STREAMD_OK);
    return rig;
}

void rig_stop(rig_t *rig)
{
    streamd_terrain_destroy(rig->terrain);
    streamd_close(rig->client);
    if (rig->daemon.process)
        daemon_stop(&rig->daemon);
    rig_hand_back(rig, rig->withheld_count);
    free(rig->withheld);
}

streamd_status rig_update(const rig_t *rig, const streamd_terrain_view *view)
{
    streamd_status status = streamd_terrain_update(rig->terrain, view);
    streamd_flush(rig->client);
    return status;
}

streamd_status rig_settle(const rig_t *rig, streamd_terrain_view view)
{
    streamd_status status;
    view.cut = true;
    WAIT_UNTIL((status = rig_update(rig, &view)) <= STREAMD_OK);
    return status;
}

static bool nothing_can_arrive(const rig_t *rig, const streamd_terrain_view *view)
{
    uint64_t loaded = rig_counters(rig).loaded_tiles;
    rig_update(rig, view);
    streamd_terrain_counters now = rig_counters(rig);
    return now.loaded_tiles == loaded && now.missing_tiles == now.failed_tiles;
}

void rig_drain(const rig_t *rig, streamd_terrain_view view)
{
    view.seconds = 0;
    WAIT_UNTIL(nothing_can_arrive(rig, &view));
}

streamd_terrain_counters rig_counters(const rig_t *rig)
{
    streamd_terrain_counters counters = {.size = sizeof counters};
    CHECK(streamd_terrain_get_counters(rig->terrain, &counters) == STREAMD_OK);
    return counters;
}

static void rename_withheld(const char *path, bool away)
{
    char *hidden = text_format("%s.withheld", path);
    CHECK((away ? rename(path, hidden) : rename(hidden, path)) == 0);
    free(hidden);
}

void rig_withhold(rig_t *rig, uint32_t from_level, uint64_t seed)
{
    glob_t found;
    const char *folder = scratch_path("assets/map");
    CHECK(!glob(scratch_keep(text_format("%s/[0-%u]/*/*.tile", folder, from_level)), 0, NULL,
                &found));
    rig->withheld = NEW_ARRAY(char *, found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        size_t other = random_below(&seed, i + 1);
        rig->withheld[i] = rig->withheld[other];
        rig->withheld[other] = text_copy(found.gl_pathv[i]);
        rename_withheld(found.gl_pathv[i], true);
    }
    rig->withheld_count = found.gl_pathc;
    globfree(&found);
}

void rig_hand_back(rig_t *rig, size_t count)
{
    for (; count && rig->withheld_count; count--) {
        char *path = rig->withheld[--rig->withheld_count];
        rename_withheld(path, false);
        free(path);
    }
}

streamd_terrain_view camera_view(camera_t camera)
{
    float heading = glm_rad(camera.heading), pitch = glm_rad(camera.pitch);
    mat4 view, projection, both;
    glm_look(camera.eye,
             (vec3){cosf(heading) * cosf(pitch), sinf(pitch), sinf(heading) * cosf(pitch)}, GLM_YUP,
             view);
    glm_perspective(glm_rad(60), (float)camera.width / (float)camera.height, 10, 4e6F, projection);
    glm_mat4_mul(projection, view, both);

    streamd_terrain_view result = {
        .width = camera.width, .height = camera.height, .seconds = 1 / 60.0F};
    memcpy(result.view_projection, both, sizeof both);
    memcpy(result.eye, camera.eye, sizeof result.eye);
    return result;
}
