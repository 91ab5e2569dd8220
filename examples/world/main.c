/* One world: a flight over streamed terrain, among a streamed crowd with streamed footsteps, all in
 * one heap. It is flown more than once, to show what the daemon learns. */
#include "base/arguments.h"
#include "base/memory.h"
#include "base/text.h"
#include "examples/support/private_daemon.h"
#include "examples/world/flight.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    KEY_HEIGHTMAP = 256,
    KEY_MODEL,
    KEY_PNG,
    KEY_SIZE,
    KEY_SECONDS,
    KEY_COUNT,
    KEY_RUNS,
    KEY_BUDGET,
    KEY_DEVICE
};

typedef struct options {
    const char *heightmap;
    const char *model;
    unsigned runs;
    flight_plan_t plan;
} options_t;

static const flag_t flags[] = {
    {"heightmap", KEY_HEIGHTMAP, "FILE", 0, "Shrunk to cells of 2 m; default: generated"},
    {"model", KEY_MODEL, "FILE", 0, "A skinned glTF, GLB or FBX; default: generated"},
    {"png", KEY_PNG, "DIR", 0, "No window and no sound card: save a picture of each zone"},
    {"size", KEY_SIZE, "WxH", 0, "Default 960x540"},
    {"seconds", KEY_SECONDS, "N", 0, "Of each flight; default 24"},
    {"count", KEY_COUNT, "N", 0, "Walkers along the whole route; default 600"},
    {"runs", KEY_RUNS, "N", 0, "Default 2"},
    {"budget", KEY_BUDGET, "SIZE", 0, "The daemon's heap; default 6M"},
    {"device", KEY_DEVICE, "NAME", 0, "The disk that the daemon models; default hdd"},
    {0},
};

static int parse_option(int key, char *text, flag_state_t *state)
{
    options_t *options = state->input;
    flight_plan_t *plan = &options->plan;
    unsigned width, height;
    switch (key) {
    case KEY_HEIGHTMAP:
        options->heightmap = text;
        return 0;
    case KEY_MODEL:
        options->model = text;
        return 0;
    case KEY_PNG:
        plan->png_folder = text;
        return 0;
    case KEY_SIZE:
        argument_sides(state, "--size", text, 8192, &width, &height);
        plan->width = (int)width;
        plan->height = (int)height;
        return 0;
    case KEY_SECONDS:
        plan->seconds = (float)argument_number(state, "--seconds", text, 1, 3600);
        return 0;
    case KEY_COUNT:
        plan->walkers = argument_count(state, "--count", text, 1000000);
        return 0;
    case KEY_RUNS:
        options->runs = argument_count(state, "--runs", text, 1000);
        return 0;
    case KEY_BUDGET:
        plan->budget = text;
        return 0;
    case KEY_DEVICE:
        plan->device = text;
        return 0;
    default:
        return FLAG_UNKNOWN;
    }
}

static void print_run(unsigned run, const flight_log_t *log, const learned_t *before,
                      const learned_t *after)
{
    long long late = 0;
    for (int kind = 0; kind < KIND_COUNT; kind++)
        late += after->late[kind] - before->late[kind];
    printf("run %u: %lld late uses", run, late);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        printf("%s %lld of %lld %s", kind ? "," : ":", after->late[kind] - before->late[kind],
               after->uses[kind] - before->uses[kind], kind_styles[kind].label);
    printf("\n  heap at most %s of %s; loaded in %.1f s; %.0f frames a second; %u footsteps",
           text_of_size(log->peak_bytes).text, text_of_size(log->streamed.heap).text,
           log->loading_seconds, log->frames / log->flying_seconds, log->footsteps);
    if (log->peak_level > 0)
        printf(", mixed to a peak of %.0f dB", 20 * log10f(log->peak_level));
    printf("\n  at most %u tiles in use, for %.1f pixels of error\n", log->peak_tiles,
           log->peak_pixel_error);
    fflush(stdout);
}

static bool fly_all(const options_t *options, const content_t *content, surface_t *surface,
                    failure_t *failure)
{
    char *folder = temporary_folder_create(failure);
    if (!folder)
        return false;
    char *db = text_format("%s/world.db", folder);
    learned_t before = {0}, after = {0};
    flight_log_t log = {0};
    flight_plan_t plan = options->plan;
    plan.content = content;
    plan.surface = surface;
    plan.learned = &before;
    plan.db = db;
    bool good = true;
    for (plan.run = 1; good && !log.abandoned && plan.run <= options->runs; plan.run++) {
        good = flight_run(&plan, &log, failure) && learned_read(&after, db, failure);
        if (good)
            print_run(plan.run, &log, &before, &after);
        learned_free(&before);
        before = after;
        after = (learned_t){0};
    }
    if (good)
        footprint_print(&log.streamed, &log.everything);
    learned_free(&before);
    free(db);
    temporary_folder_remove(folder);
    return good;
}

static bool show_world(const options_t *options, failure_t *failure)
{
    const flight_plan_t *plan = &options->plan;
    if (plan->png_folder && mkdir(plan->png_folder, 0777) != 0 && errno != EEXIST)
        return FAIL(failure, "cannot make %s: %s", plan->png_folder, strerror(errno));
    surface_t *surface =
        surface_open(plan->png_folder ? NULL : "streamd world", plan->width, plan->height, failure);
    if (!surface)
        return false;
    printf("drawing with %s\n", surface_renderer(surface));
    fflush(stdout);

    content_t content;
    bool done = content_make(&content, options->heightmap, options->model, failure) &&
                fly_all(options, &content, surface, failure);
    temporary_folder_remove(content.folder);
    surface_close(surface);
    if (done && plan->png_folder)
        printf("pictures are in %s\n", plan->png_folder);
    return done;
}

int main(int argc, char **argv)
{
    const flag_set_t parser = {
        .options = flags,
        .parser = parse_option,
        .doc = "Flies over streamed terrain, among a crowd whose footsteps play streamed sounds. "
               "Each run starts a daemon that knows what the runs before it used."};
    options_t options = {.runs = 2,
                         .plan = {.budget = "6M",
                                  .device = "hdd",
                                  .walkers = 600,
                                  .width = 960,
                                  .height = 540,
                                  .seconds = 24}};
    flags_parse(&parser, argc, argv, FLAGS_ANYWHERE, &options);

    /* No other daemon has this world's files. */
    unsetenv("STREAMD_SOCKET");
    failure_t failure;
    if (show_world(&options, &failure))
        return EXIT_SUCCESS;
    log_line(NULL, "%s", failure.text);
    return EXIT_FAILURE;
}
