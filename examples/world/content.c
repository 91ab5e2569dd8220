#include "examples/world/content.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "examples/support/figure.h"
#include "examples/support/landscape.h"
#include "examples/support/private_daemon.h"
#include "examples/world/noises.h"
#include "examples/world/walkers.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Every map is shrunk to this, so that a short flight among walkers crosses many tiles. */
#define CELL_METRES 2.0
#define RELIEF_METRES 130.0

#define GENERATED_SIDE 2049
#define FIGURE_POSE_BYTES (256 << 10)
#define MODEL_CHARACTER "model.character"

static bool bake(const char *const *words, failure_t *failure)
{
    char *printed = sibling_run(words, failure);
    bool done = printed;
    free(printed);
    return done;
}

/* The first bake tells the map's own scale. One that has none gets a likely relief. */
static bool bake_shrunk(const char *heightmap, const char *folder, failure_t *failure)
{
    char *printed = sibling_run(
        WORDS("streamd-bake", "terrain", "-q", "--json", "-o", folder, "--", heightmap), failure);
    if (!printed)
        return false;
    json_t *summary = json_loads(printed, 0, NULL);
    double min = 0, max = 0, x = 1, z = 1;
    json_unpack(summary, "{sF sF s[FF]}", "min", &min, "max", &max, "cell_size", &x, &z);
    json_decref(summary);
    free(printed);

    double shrink = CELL_METRES / fmax(x, z);
    double scale = (x != 1 || z != 1) || max == min ? shrink : RELIEF_METRES / (max - min);
    char flags[3][80];
    snprintf(flags[0], sizeof flags[0], "--cell-size=%g,%g", x * shrink, z * shrink);
    snprintf(flags[1], sizeof flags[1], "--height-scale=%g", scale);
    snprintf(flags[2], sizeof flags[2], "--height-offset=%g", -min * scale);
    return bake(WORDS("streamd-bake", "terrain", "-q", flags[0], flags[1], flags[2], "-o", folder,
                      "--", heightmap),
                failure);
}

static bool make_terrain(const char *root, const char *heightmap, failure_t *failure)
{
    char *folder = text_format("%s/" TERRAIN_FOLDER, root);
    char *generated = text_format("%s/generated.r16", root);
    bool done = (heightmap ||
                 landscape_write_raw(generated, GENERATED_SIDE, GENERATED_SIDE, 16, failure)) &&
                bake_shrunk(heightmap ? heightmap : generated, folder, failure);
    unlink(generated);
    free(generated);
    free(folder);
    return done;
}

static streamd_character *read_character(const char *root, failure_t *failure)
{
    char *path = text_format("%s/" MODEL_CHARACTER, root);
    bytes_t file = {0};
    streamd_character *character = NULL;
    const char *problem;
    if (file_append(&file, path, failure) &&
        streamd_character_parse(MODEL_CHARACTER, file.data, file.size, &character, &problem))
        failure_set(failure, "%s: %s", path, problem);
    free(file.data);
    free(path);
    return character;
}

/* A model brings no events, so its walk and its run get a footstep in each half. */
static bool write_footsteps(const char *root, const char *path, failure_t *failure)
{
    streamd_character *character = read_character(root, failure);
    if (!character)
        return false;
    json_t *events = json_object();
    for (gait_t gait = GAIT_WALK; gait <= GAIT_RUN; gait++) {
        streamd_character_clip clip = {0};
        streamd_character_get_clip(character, walkers_find_clip(character, gait), &clip);
        json_object_set_new(events, clip.name,
                            json_pack("[{sf ss} {sf ss}]", "time", clip.duration / 4.0, "name",
                                      FOOTSTEP_EVENT, "time", clip.duration * 0.75, "name",
                                      FOOTSTEP_EVENT));
    }
    bool done = json_dump_file(events, path, 0) == 0 ||
                FAIL(failure, "cannot write %s: %s", path, strerror(errno));
    json_decref(events);
    streamd_character_destroy(character);
    return done;
}

static bool bake_model(const char *root, const char *model, failure_t *failure)
{
    char *events = text_format("%s/model.events.json", root);
    bool done = bake(WORDS("streamd-bake", "animation", "--name=model", "-o", root, "--", model),
                     failure) &&
                write_footsteps(root, events, failure) &&
                bake(WORDS("streamd-bake", "animation", "--name=model", "--events", events, "-o",
                           root, "--", model),
                     failure);
    free(events);
    return done;
}

bool content_make(content_t *content, const char *heightmap, const char *model, failure_t *failure)
{
    *content = (content_t){.folder = temporary_folder_create(failure),
                           .character = model ? MODEL_CHARACTER : FIGURE_CHARACTER,
                           .pose_bytes = model ? 0 : FIGURE_POSE_BYTES};
    return content->folder && make_terrain(content->folder, heightmap, failure) &&
           (model ? bake_model(content->folder, model, failure)
                  : figure_bake(content->folder, NULL, failure)) &&
           noises_write(content->folder, failure);
}
