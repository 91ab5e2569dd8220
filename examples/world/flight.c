#include "examples/world/flight.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "examples/support/picture.h"
#include "examples/support/private_daemon.h"
#include "examples/world/overlay.h"
#include "examples/world/scene.h"
#include "examples/world/speakers.h"
#include "examples/world/walkers.h"

#include <cglm/cglm.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define METRES_PER_SECOND 20.0F
#define CLEARANCE_METRES 6
#define LONGEST_STEP_SECONDS 0.25F
#define LOADING_STEP_US 4000

/* Of the heap. Sounds and clips need little here, so most tiles in use can stay in it. */
#define TERRAIN_SHARE 0.75F

typedef struct flight {
    const flight_plan_t *plan;
    flight_log_t *log;
    private_daemon_t *daemon;
    streamd_client *client;
    streamd_context contexts[ZONE_COUNT];
    streamd_terrain *terrain;
    streamd_character *character;
    streamd_crowd_pool *poses;
    streamd_crowd *crowd;
    walkers_t walkers;
    speakers_t speakers;
    scene_t scene;
    overlay_t overlay;

    route_t route;
    int zone;
    float progress; /* along the route, from 0 to 1 */
    streamd_terrain_view view;
    vec3 forward;
    uint8_t *pictures[ZONE_COUNT];
} flight_t;

static bool succeeded(streamd_status status, const char *what, failure_t *failure)
{
    return status == STREAMD_OK || FAIL(failure, "%s: %s", what, streamd_status_text(status));
}

static void enter_zone(flight_t *flight, int zone)
{
    streamd_enter(flight->client, flight->contexts[zone]);
    if (zone > 0)
        streamd_leave(flight->client, flight->contexts[flight->zone]);
    if (zone + 1 < ZONE_COUNT)
        streamd_expect(flight->client, flight->contexts[zone + 1],
                       (uint32_t)(flight->plan->seconds * 1000 / ZONE_COUNT));
    flight->zone = zone;
}

/* Enters the first zone, and waits for whatever earlier runs say that it needs. */
static bool connect_and_precache(flight_t *flight, failure_t *failure)
{
    const flight_plan_t *plan = flight->plan;
    flight->daemon = private_daemon_start(
        &(private_daemon_options_t){plan->content->folder, plan->budget, plan->device, plan->db},
        failure);
    if (!flight->daemon)
        return false;
    streamd_options options = {.socket = private_daemon_socket(flight->daemon)};
    streamd_status status = streamd_open(&options, &flight->client);
    if (!succeeded(status, "cannot connect", failure))
        return false;
    for (int zone = 0; zone < ZONE_COUNT; zone++)
        streamd_register_context(flight->client, zones[zone].name, &flight->contexts[zone]);
    enter_zone(flight, 0);
    do {
        streamd_flush(flight->client);
        clock_sleep_until_us(clock_now_us() + LOADING_STEP_US);
        status = streamd_get_progress(flight->client, flight->contexts[0], &(streamd_progress){0});
    } while (status == STREAMD_PENDING);
    return succeeded(status, "cannot pre-cache", failure);
}

static bool create_world(flight_t *flight, failure_t *failure)
{
    const flight_plan_t *plan = flight->plan;
    const char *problem, *name = plan->content->character;
    if (streamd_character_load(flight->client, name, 0, &flight->character, &problem))
        return FAIL(failure, "%s: %s", name, problem);
    streamd_crowd_pool_options poses = {.bytes = plan->content->pose_bytes};
    if (!succeeded(streamd_crowd_pool_create(flight->client, &poses, &flight->poses), "the poses",
                   failure))
        return false;
    streamd_crowd_options crowd = {
        .size = sizeof crowd, .max_members = plan->walkers, .pool = flight->poses};
    streamd_terrain_options terrain = {.size = sizeof terrain,
                                       .folder = TERRAIN_FOLDER,
                                       .pool_tiles = plan->height > 540 ? 256 : 160,
                                       .max_held_tiles = 24,
                                       .heap_share = TERRAIN_SHARE};
    return succeeded(
               streamd_crowd_create(flight->client, flight->character, &crowd, &flight->crowd),
               "the crowd", failure) &&
           succeeded(streamd_terrain_create(flight->client, &terrain, &flight->terrain),
                     "the terrain", failure) &&
           speakers_open(&flight->speakers, flight->client, plan->png_folder, failure);
}

/* A smooth line over the ground around the camera, that clears the ground beneath it. */
static float cruising_height(const flight_t *flight, float x)
{
    float sum = 0, weights = 0, beneath = 0;
    for (int step = -8; step <= 16; step++) {
        float y = 0, along = x + (float)step, weight = (float)(13 - abs(step - 4));
        streamd_terrain_height(flight->terrain, along, route_z(&flight->route, along), &y, NULL);
        sum += weight * y;
        weights += weight;
        beneath = step == 0 ? y : beneath;
    }
    return fmaxf(sum / weights + CLEARANCE_METRES, beneath + CLEARANCE_METRES / 2.0F);
}

static void place_camera(flight_t *flight, float seconds)
{
    const flight_plan_t *plan = flight->plan;
    float x = flight->route.start + flight->route.length * flight->progress;
    float heading = route_heading(&flight->route, x + 20);
    vec3 eye = {x, cruising_height(flight, x), route_z(&flight->route, x)};
    float climb = (cruising_height(flight, x + 30) - eye[1]) / 30;
    glm_vec3_normalize_to((vec3){sinf(heading), climb / 2 - 0.22F, cosf(heading)}, flight->forward);

    mat4 view, projection, both;
    glm_look(eye, flight->forward, GLM_YUP, view);
    glm_perspective(glm_rad(55), (float)plan->width / (float)plan->height, 0.5F, 20000, projection);
    glm_mat4_mul(projection, view, both);
    flight->view = (streamd_terrain_view){.eye = {eye[0], eye[1], eye[2]},
                                          .width = (uint32_t)plan->width,
                                          .height = (uint32_t)plan->height,
                                          .seconds = seconds};
    memcpy(flight->view.view_projection, both, sizeof both);
}

/* The route depends on the map, so until its bounds are known no detail is asked for. */
static bool load_first_view(flight_t *flight, failure_t *failure)
{
    flight->view = (streamd_terrain_view){.width = 1, .height = 1};
    streamd_status status = STREAMD_PENDING;
    while (status == STREAMD_PENDING) {
        streamd_terrain_info info = {0};
        if (streamd_terrain_get_info(flight->terrain, &info) == STREAMD_OK) {
            flight->route = route_across(&info.bounds, METRES_PER_SECOND * flight->plan->seconds);
            place_camera(flight, LOADING_STEP_US / 1e6F);
        }
        flight->view.cut = true;
        status = streamd_terrain_update(flight->terrain, &flight->view);
        streamd_flush(flight->client);
        clock_sleep_until_us(clock_now_us() + LOADING_STEP_US);
    }
    return status < 0 ? FAIL(failure, "%s", streamd_terrain_problem(flight->terrain))
                      : succeeded(status, "the terrain", failure);
}

static void simulate(flight_t *flight, float seconds)
{
    flight->progress += seconds / flight->plan->seconds;
    place_camera(flight, seconds);
    const float *eye = flight->view.eye;
    int zone = route_zone(&flight->route, eye[0]);
    if (zone != flight->zone) {
        enter_zone(flight, zone);
        speakers_play_wind(&flight->speakers, zone);
    }
    streamd_terrain_update(flight->terrain, &flight->view);
    walkers_update(&flight->walkers, &flight->route, flight->terrain, eye[0], seconds);
    speakers_update(&flight->speakers, eye, flight->forward, seconds);
    for (streamd_crowd_event event = {0}; streamd_crowd_next_event(flight->crowd, &event);)
        if (strcmp(event.name, FOOTSTEP_EVENT) == 0)
            speakers_play_footstep(&flight->speakers, route_zone(&flight->route, event.position[0]),
                                   event.position);
    streamd_flush(flight->client);
}

static void write_panel(flight_t *flight, const streamd_counters *heap)
{
    static const uint8_t shade[4] = {10, 16, 28, 190}, white[4] = {255, 255, 255, 255},
                         track[4] = {255, 255, 255, 60}, green[4] = {120, 230, 130, 255};
    overlay_t *overlay = &flight->overlay;
    const scene_t *scene = &flight->scene;
    const int left = 8, width = 38 * GLYPH_ADVANCE;
    int y = left - LINE_ADVANCE;
    overlay_bar(overlay, left - 4, left - 4, (float)width + 8, 7 * LINE_ADVANCE + 6, shade);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "run %u, zone %s", flight->plan->run,
                  zones[flight->zone].name);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "heap: %s of %s",
                  text_of_size(heap->used_bytes).text, text_of_size(heap->budget_bytes).text);
    overlay_bar(overlay, left, y += LINE_ADVANCE, (float)width, 5, track);
    overlay_bar(overlay, left, y,
                (float)width * (float)heap->used_bytes / (float)(heap->budget_bytes + 1), 5, green);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "late: %" PRIu64 " of %" PRIu64 " uses",
                  heap->late_uses, heap->reported_uses);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "draws: %u terrain, %u crowd, %d boxes",
                  scene->terrain_draws, scene->crowd_draws, overlay->boxes.count > 0);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "%u walkers, %" PRIu64 "k triangles",
                  scene->walkers, scene->triangles / 1000);
    overlay_print(overlay, left, y += LINE_ADVANCE, white, "%d learned boxes",
                  overlay->boxes.count);
    for (int kind = 0, x = left + 19 * GLYPH_ADVANCE; kind < KIND_COUNT; kind++) {
        overlay_print(overlay, x, y, kind_styles[kind].color, "%s", kind_styles[kind].label);
        x += ((int)strlen(kind_styles[kind].label) + 1) * GLYPH_ADVANCE;
    }
}

static void draw(flight_t *flight)
{
    const flight_plan_t *plan = flight->plan;
    streamd_counters heap = {0};
    streamd_get_counters(flight->client, &heap);
    streamd_terrain_counters ground = {0};
    streamd_terrain_get_counters(flight->terrain, &ground);
    flight->log->peak_tiles = MAX(flight->log->peak_tiles, ground.resident_tiles);
    flight->log->peak_pixel_error = fmaxf(flight->log->peak_pixel_error, ground.pixel_error);
    footprint_note(&flight->log->streamed, flight->client);
    flight->log->peak_bytes = MAX(flight->log->peak_bytes, heap.used_bytes);

    scene_draw(&flight->scene, &flight->view, flight->forward);
    write_panel(flight, &heap);
    overlay_draw(&flight->overlay, flight->view.view_projection);

    /* One from the middle of each zone, kept until the end so that the flight does not stall. */
    uint8_t **picture = &flight->pictures[flight->zone];
    if (plan->png_folder && !*picture &&
        flight->progress * ZONE_COUNT >= (float)flight->zone + 0.5F) {
        size_t bytes = 4 * (size_t)plan->width * (size_t)plan->height;
        *picture = memcpy(memory_zeroed(bytes, 1), surface_pixels(plan->surface), bytes);
    }
}

static void fly(flight_t *flight)
{
    flight_log_t *log = flight->log;
    flight->walkers = walkers_line_up(flight->crowd, &flight->route, flight->plan->walkers);
    speakers_play_wind(&flight->speakers, 0);
    int64_t start = clock_now_us(), last = start;
    for (; flight->progress < 1 && !log->abandoned; log->frames++) {
        int64_t now = clock_now_us();
        simulate(flight, fminf((float)(now - last) / 1e6F, LONGEST_STEP_SECONDS));
        last = now;
        draw(flight);
        log->abandoned = !surface_present(flight->plan->surface);
    }
    log->flying_seconds = (double)(clock_now_us() - start) / 1e6;
    log->footsteps = flight->speakers.footsteps;
    log->peak_level = flight->speakers.peak;
}

static bool save_pictures(const flight_t *flight, failure_t *failure)
{
    const flight_plan_t *plan = flight->plan;
    bool good = true;
    for (int zone = 0; good && zone < ZONE_COUNT; zone++) {
        if (!flight->pictures[zone])
            continue;
        char *path = text_format("%s/run%u-%s.png", plan->png_folder, plan->run, zones[zone].name);
        good = picture_save_png(path, flight->pictures[zone], plan->width, plan->height, failure);
        free(path);
    }
    return good;
}

static void land(flight_t *flight)
{
    for (int zone = 0; zone < ZONE_COUNT; zone++)
        free(flight->pictures[zone]);
    overlay_close(&flight->overlay);
    scene_close(&flight->scene);
    speakers_close(&flight->speakers);
    walkers_free(&flight->walkers);
    streamd_crowd_destroy(flight->crowd);
    streamd_crowd_pool_destroy(flight->poses);
    streamd_character_destroy(flight->character);
    streamd_terrain_destroy(flight->terrain);
    streamd_close(flight->client);
    private_daemon_stop(flight->daemon);
}

bool flight_run(const flight_plan_t *plan, flight_log_t *log, failure_t *failure)
{
    flight_t flight = {.plan = plan, .log = log};
    *log = (flight_log_t){0};
    int64_t start = clock_now_us();
    bool ready = connect_and_precache(&flight, failure) && create_world(&flight, failure) &&
                 load_first_view(&flight, failure) &&
                 scene_open(&flight.scene, plan->surface, flight.terrain, flight.crowd, failure) &&
                 overlay_open(&flight.overlay, plan->learned, plan->width, plan->height, failure);
    log->loading_seconds = (double)(clock_now_us() - start) / 1e6;
    if (ready) {
        fly(&flight);
        log->everything = footprint_of_everything(plan->content->folder, flight.terrain);
    }
    bool done =
        ready &&
        footprint_add_daemon(&log->streamed, private_daemon_socket(flight.daemon), failure) &&
        save_pictures(&flight, failure);
    land(&flight);
    return done;
}
