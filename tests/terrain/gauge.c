#include "tests/terrain/gauge.h"

#include "base/memory.h"
#include "tests/support/check.h"

#include <math.h>

#define EYE_METRES 50
#define RUN_UP_FRAMES 15

/* Each ring of probes is three times as wide as the last: an odd spacing misses most vertices. */
#define RINGS 5
#define RING_REACH 40
#define MAX_PROBES (RINGS * (2 * RING_REACH + 1) * (2 * RING_REACH + 1))

typedef struct probe {
    float at[3];
    float drawn; /* before the update */
} probe_t;

static double mirror_digits(unsigned number, unsigned base)
{
    double result = 0, weight = 1;
    for (; number; number /= base) {
        weight /= base;
        result += weight * (number % base);
    }
    return result;
}

camera_t gauge_camera(map_t map, unsigned index, unsigned count)
{
    uint32_t x = (uint32_t)(mirror_digits(index + 1, 2) * map.width);
    uint32_t z = (uint32_t)(mirror_digits(index + 1, 3) * map.height);
    return (camera_t){
        {(float)x * PYRENEES_CELL_X, MAP_AT(map, x, z) + EYE_METRES, (float)z * PYRENEES_CELL_Z},
        .heading = 360.0F * (float)index / (float)count,
        .width = GAUGE_WIDTH,
        .height = GAUGE_HEIGHT};
}

/* To pixels from the middle of the screen. False if that is off it. */
static bool project(const streamd_terrain_view *view, const float at[3], double y, double pixel[2])
{
    double clip[4];
    const float *m = view->view_projection;
    for (int i = 0; i < 4; i++)
        clip[i] = (double)m[i] * at[0] + m[4 + i] * y + (double)m[8 + i] * at[2] + m[12 + i];
    pixel[0] = clip[0] / clip[3] * view->width / 2;
    pixel[1] = clip[1] / clip[3] * view->height / 2;
    return fabs(clip[0]) < clip[3] && fabs(clip[1]) < clip[3];
}

static bool is_in_view(const streamd_terrain_view *view, const float at[3])
{
    return project(view, at, at[1], (double[2]){0});
}

static double pixels_between(const streamd_terrain_view *view, const float at[3], float y,
                             float other_y)
{
    double one[2], other[2];
    project(view, at, y, one);
    project(view, at, other_y, other);
    return hypot(one[0] - other[0], one[1] - other[1]);
}

static float drawn_height(const streamd_terrain *terrain, const float at[3])
{
    float y;
    CHECK(streamd_terrain_height(terrain, at[0], at[2], &y, NULL) == STREAMD_OK);
    return y;
}

static streamd_terrain_info info_of(const streamd_terrain *terrain)
{
    streamd_terrain_info info = {0};
    CHECK(streamd_terrain_get_info(terrain, &info) == STREAMD_OK);
    return info;
}

double gauge_still(const streamd_terrain *terrain, map_t map, const streamd_terrain_view *view,
                   double sums[2])
{
    streamd_terrain_info info = info_of(terrain);
    double worst = 0;
    for (uint32_t z = 0; z < map.height; z++)
        for (uint32_t x = 0; x < map.width; x++) {
            float at[3] = {(float)x * info.cell_size[0], MAP_AT(map, x, z),
                           (float)z * info.cell_size[1]};
            if (!is_in_view(view, at))
                continue;
            double error = pixels_between(view, at, at[1], drawn_height(terrain, at));
            worst = fmax(worst, error);
            sums[0] += error * error;
            sums[1]++;
        }
    return worst;
}

static size_t place_probes(const streamd_terrain *terrain, map_t map,
                           const streamd_terrain_view *view, probe_t *probes)
{
    streamd_terrain_info info = info_of(terrain);
    int eye_x = (int)(view->eye[0] / info.cell_size[0]);
    int eye_z = (int)(view->eye[2] / info.cell_size[1]);
    size_t count = 0;
    for (int ring = 0, spacing = 1; ring < RINGS; ring++, spacing *= 3)
        for (int z = eye_z - RING_REACH * spacing; z <= eye_z + RING_REACH * spacing; z += spacing)
            for (int x = eye_x - RING_REACH * spacing; x <= eye_x + RING_REACH * spacing;
                 x += spacing) {
                if ((uint32_t)x >= map.width || (uint32_t)z >= map.height)
                    continue;
                probe_t probe = {.at = {(float)x * info.cell_size[0], MAP_AT(map, x, z),
                                        (float)z * info.cell_size[1]}};
                if (!is_in_view(view, probe.at))
                    continue;
                probe.drawn = drawn_height(terrain, probe.at);
                probes[count++] = probe;
            }
    return count;
}

/* False once the camera has left the map. */
static bool advance(const rig_t *rig, map_t map, camera_t *camera, float heading, float cells)
{
    streamd_terrain_info info = info_of(rig->terrain);
    camera->eye[0] += cosf(heading) * cells * info.cell_size[0];
    camera->eye[2] += sinf(heading) * cells * info.cell_size[0];
    float x = camera->eye[0] / info.cell_size[0], z = camera->eye[2] / info.cell_size[1];
    if (x < 0 || z < 0 || x >= (float)map.width - 1 || z >= (float)map.height - 1)
        return false;
    const float *upper = &MAP_AT(map, (uint32_t)x, (uint32_t)z), *lower = upper + map.width;
    float across = x - floorf(x), down = z - floorf(z);
    camera->eye[1] = EYE_METRES + (upper[0] + (upper[1] - upper[0]) * across) * (1 - down) +
                     (lower[0] + (lower[1] - lower[0]) * across) * down;
    return true;
}

void gauge_motion(const rig_t *rig, map_t map, camera_t camera, motion_t motion, wobble_t *wobble)
{
    CHECK(rig_settle(rig, camera_view(camera)) == STREAMD_OK);
    probe_t *probes = NEW_ARRAY(probe_t, MAX_PROBES);
    float heading = camera.heading * (float)M_PI / 180;
    for (int frame = 1; frame <= motion.frames; frame++) {
        float seconds = fminf((float)frame / RUN_UP_FRAMES, 1) / 60;
        camera.heading += motion.degrees_per_second * seconds;
        if (!advance(rig, map, &camera, heading, motion.cells_per_second * seconds))
            break;
        streamd_terrain_view view = camera_view(camera);
        size_t count = place_probes(rig->terrain, map, &view, probes);
        rig_update(rig, &view);
        for (const probe_t *probe = probes; probe < probes + count; probe++) {
            float drawn = drawn_height(rig->terrain, probe->at);
            double error = pixels_between(&view, probe->at, probe->at[1], drawn);
            wobble->error = fmax(wobble->error, error);
            wobble->jump =
                fmax(wobble->jump, pixels_between(&view, probe->at, probe->drawn, drawn));
            wobble->samples_over += error > 2;
        }
        wobble->samples += (double)count;
        rig_drain(rig, view);
    }
    free(probes);
}
