/* The CPU time of a crowd's frame against skeletons evaluated on the CPU, its draws, the memory of
 * its clips, and whole frames. The baselines' cost grows with bones and vertices, and the
 * targets are set for the Knight. Without $STREAMD_TEST_DATA, the far smaller generated figure
 * stands in, and the same figures are printed without those targets. */
#include "base/memory.h"
#include "examples/support/shadow_map.h"
#include "examples/support/surface.h"
#include "tests/bench/report.h"
#include "tests/crowd/baseline.h"

#include <math.h>
#include <string.h>

#define MEMBERS 10000
#define DRAWN_MEMBERS 1000
#define ROUNDS 40
#define STEP (1 / 60.0F)
#define SECONDS_PER_CLIP 4

typedef struct scene {
    fixture_t fixture;
    int clips[10];
    size_t clip_count;
    bool is_knight;
    int chest;
    float height;
    streamd_member members[MEMBERS];
    size_t count;
    float field;
    streamd_crowd_view view;
    uint64_t seed;
} scene_t;

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void open_scene(scene_t *scene)
{
    static const char *const names[] = {"Idle",
                                        "Cheer",
                                        "Walk",
                                        "Run",
                                        "Wave",
                                        "Walking_A",
                                        "Walking_B",
                                        "Running_A",
                                        "Blocking",
                                        "1H_Melee_Attack_Chop",
                                        "1H_Melee_Attack_Stab",
                                        "Dodge_Left",
                                        "Dodge_Right"};
    const char *knight = test_data_path("models/Knight.glb");
    if (knight)
        bake(knight, ARGS("--hide", "*Shield", "--hide", "2H_*", "--hide", "*Offhand"));
    else
        bake_figure();
    scene->is_knight = knight;
    scene->fixture = fixture_open(NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (streamd_character_find_clip(scene->fixture.character, names[i]) >= 0)
            scene->clips[scene->clip_count++] = clip_named(&scene->fixture, names[i]);
    streamd_character_info info = {0};
    streamd_character_get_info(scene->fixture.character, &info);
    scene->height = info.extent[1];
    scene->chest = socket_named(&scene->fixture, "chest");
    printf("%s: %u bones, %zu of %u clips in play\n", knight ? "Knight" : "Generated figure",
           info.bones, scene->clip_count, info.clips);
}

static void change_clip(scene_t *scene, streamd_member member, float start)
{
    streamd_clip_play request = {.clip =
                                     scene->clips[random_below(&scene->seed, scene->clip_count)],
                                 .start = start,
                                 .fade = 0.25F};
    streamd_crowd_play(scene->fixture.crowd, member, &request);
}

/* A square that is seen from just above the middle of one side. One in ten has a layer. */
static void line_up(scene_t *scene, size_t count)
{
    while (scene->count)
        streamd_crowd_remove(scene->fixture.crowd, scene->members[--scene->count]);
    size_t side = (size_t)ceil(sqrt((double)count));
    float gap = 0.7F * scene->height;
    scene->field = (float)side * gap;
    for (size_t i = 0; i < count; i++) {
        size_t rank = i / side;
        streamd_placement place = {
            .position = {(float)(i % side) * gap - scene->field / 2, 0, -(float)rank * gap},
            .heading = (float)i};
        streamd_member *member = &scene->members[scene->count++];
        streamd_crowd_add(scene->fixture.crowd, &place, member);
        change_clip(scene, *member, (float)random_below(&scene->seed, 1000) / 100);
        if (i % 10 == 0)
            streamd_crowd_play_layer(scene->fixture.crowd, *member,
                                     &(streamd_clip_play){.clip = scene->clips[1]}, scene->chest,
                                     1);
    }
    settle(&scene->fixture);
    scene->view = view_from((float[]){0, 2 * scene->height, 3 * scene->height},
                            (float[]){0, 0, -scene->field / 2});
}

static void simulate(scene_t *scene)
{
    for (size_t i = 0; i < (size_t)((float)scene->count * STEP / SECONDS_PER_CLIP); i++)
        change_clip(scene, scene->members[random_below(&scene->seed, scene->count)], 0);
    streamd_crowd_update(scene->fixture.crowd, STEP);
    streamd_crowd_event event = {0};
    while (streamd_crowd_next_event(scene->fixture.crowd, &event))
        CHECK(event.name);
}

static streamd_crowd_batch batch_view(const scene_t *scene)
{
    streamd_crowd_batch batch = {0};
    CHECK(streamd_crowd_batch_view(scene->fixture.crowd, &scene->view, &batch) == STREAMD_OK);
    return batch;
}

static void check_baseline(scene_t *scene, baseline_t *baseline)
{
    line_up(scene, 1);
    advance(&scene->fixture, 0.2F);
    streamd_crowd_batch batch = batch_view(scene);
    int hand = socket_named(&scene->fixture, "hand.l");
    float ours[16];
    float theirs[3];
    streamd_crowd_get_socket(scene->fixture.crowd, scene->members[0], hand, ours);
    baseline_locate(baseline, batch.instances, hand, theirs);
    for (int axis = 0; axis < 3; axis++)
        CHECK(fabsf(ours[12 + axis] - theirs[axis]) < 0.02F * scene->height);
}

static void measure_cpu(scene_t *scene, baseline_t *baseline)
{
    double times[3][ROUNDS];
    streamd_crowd_batch batch;
    line_up(scene, MEMBERS);
    for (int i = 0; i < 30; i++)
        simulate(scene);
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_ns();
        simulate(scene);
        batch = batch_view(scene);
        streamd_crowd_texels texels = {0};
        while (streamd_crowd_next_upload(scene->fixture.crowd, &texels))
            CHECK(texels.width);
        times[0][round] = cpu_ns() - start;
        for (int side = 1; side < 3; side++) {
            start = cpu_ns();
            (side == 1 ? baseline_skin : baseline_pose)(baseline, &batch);
            times[side][round] = cpu_ns() - start;
        }
        streamd_flush(scene->fixture.client);
    }
    printf("%u of %d in view; the baselines evaluate %zu bones\n", batch.visible, MEMBERS,
           baseline_bones(baseline));
    double per_ms[3];
    for (int side = 0; side < 3; side++)
        per_ms[side] = MEMBERS * 1e6 / quantile(times[side], ROUNDS, 0.5);
    report_figure(&(figure_t){"crowd: against skinning on the CPU", "characters/ms", per_ms[0],
                              "pruned skeletons and skin", per_ms[1],
                              .at_least = 50 * scene->is_knight});
    report_figure(&(figure_t){"crowd: against skeletons on the CPU", "characters/ms", per_ms[0],
                              "pruned skeletons", per_ms[2], .at_least = 10 * scene->is_knight});
}

/* The hundred are the middle file of the square, which runs through all LODs. */
static void measure_draws(scene_t *scene)
{
    streamd_crowd_batch many = batch_view(scene);
    for (size_t i = 0; i < MEMBERS; i++)
        if (i % 100 != 50)
            streamd_crowd_remove(scene->fixture.crowd, scene->members[i]);
    report_figure(&(figure_t){"crowd: draws for 10,000", "draws", many.draw_count,
                              "100 over the same LODs", batch_view(scene).draw_count,
                              .at_most = 1});
}

static void measure_memory(const scene_t *scene)
{
    streamd_character_info info = {0};
    streamd_character_get_info(scene->fixture.character, &info);
    double played = 0;
    double all = 0;
    for (size_t i = 0; i < scene->clip_count; i++)
        played += clip_info(&scene->fixture, scene->clips[i]).frames * info.bones * 24 / 1024.0;
    for (int clip = 0; clip < (int)info.clips; clip++)
        all += clip_info(&scene->fixture, clip).frames * info.bones * 24 / 1024.0;
    double held = (double)counters_of(&scene->fixture).peak_bytes / 1024;
    report_figure(&(figure_t){"crowd: pose pool in use", "KiB", held, "the clips in play", played,
                              .at_most = 1.1});
    report_figure(&(figure_t){"crowd: pose pool against keeping all", "KiB", held, "every clip",
                              .baseline = all});
}

static void measure_frames(scene_t *scene)
{
    failure_t failure;
    streamd_crowd_gl *renderer;
    surface_t *surface = surface_open(NULL, 1280, 720, &failure);
    CHECK(surface && !streamd_crowd_gl_create(scene->fixture.crowd, &renderer, NULL, 0));
    shadow_map_t shadows = shadow_map_create(2048);
    line_up(scene, DRAWN_MEMBERS);

    double times[3];
    streamd_crowd_batch batch;
    for (size_t frame = 0; frame < COUNT_OF(times); frame++) {
        int64_t start = clock_now_us();
        streamd_crowd_pass pass = {.to_sun = {0.5F, 0.8F, 0.3F}};
        memcpy(pass.view_projection, scene->view.view_projection, sizeof pass.view_projection);
        simulate(scene);
        shadow_map_draw(&shadows, scene->fixture.crowd, renderer, &scene->view,
                        (float[]){0, 0, -scene->field / 2}, 0.75F * scene->field, &pass);
        surface_bind(surface);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        batch = batch_view(scene);
        streamd_crowd_gl_draw(renderer, &batch, &pass);
        surface_present(surface);
        times[frame] = (double)(clock_now_us() - start) / 1000;
    }
    printf("1280x720 with a shadow pass, %llu triangles in view, on %s\n",
           (unsigned long long)batch.triangles, surface_renderer(surface));
    report_figure(&(figure_t){"crowd: whole frame of 1,000", "ms",
                              .value = quantile(times, COUNT_OF(times), 0.5)});
    shadow_map_destroy(&shadows);
    streamd_crowd_gl_destroy(renderer);
    surface_close(surface);
}

int main(void)
{
    scene_t *scene = NEW(scene_t);
    open_scene(scene);
    baseline_t *baseline = baseline_create(&scene->fixture, scene->clips, scene->clip_count);
    check_baseline(scene, baseline);
    measure_cpu(scene, baseline);
    measure_draws(scene);
    measure_memory(scene);
    measure_frames(scene);
    baseline_destroy(baseline);
    fixture_close(&scene->fixture);
    free(scene);
    return 0;
}
