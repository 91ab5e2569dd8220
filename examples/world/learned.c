#include "examples/world/learned.h"

#include "base/memory.h"
#include "examples/support/private_daemon.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

const kind_style_t kind_styles[KIND_COUNT] = {
    [KIND_SOUND] = {"sound", "sounds", {255, 190, 60, 200}},
    [KIND_CLIP] = {"animation", "clips", {255, 110, 220, 200}},
    [KIND_TILE] = {"terrain", "tiles", {60, 200, 255, 90}},
};

static void add_row(learned_t *learned, json_t *row)
{
    const char *name = json_string_value(json_object_get(row, "kind"));
    int kind = 0;
    while (kind < KIND_COUNT && (!name || strcmp(name, kind_styles[kind].in_stats) != 0))
        kind++;
    if (kind == KIND_COUNT)
        return;
    learned->uses[kind] += json_integer_value(json_object_get(row, "uses"));
    learned->late[kind] += json_integer_value(json_object_get(row, "late"));

    json_t *numbers = json_object_get(row, "box");
    if (!json_is_array(numbers))
        return;
    RESERVE(learned->boxes, learned->box_capacity, learned->box_count + 1);
    learned_box_t *added = &learned->boxes[learned->box_count++];
    memcpy(added->color, kind_styles[kind].color, sizeof added->color);
    for (size_t axis = 0; axis < 3; axis++) {
        added->box.min[axis] = (float)json_number_value(json_array_get(numbers, axis));
        added->box.max[axis] = (float)json_number_value(json_array_get(numbers, 3 + axis));
    }
}

bool learned_read(learned_t *learned, const char *db, failure_t *failure)
{
    learned_free(learned);
    char *printed = sibling_run(WORDS("streamctl", "contexts", "--json", "--db", db), failure);
    json_t *contexts = printed ? json_loads(printed, 0, NULL) : NULL;
    bool good = printed;
    free(printed);
    for (size_t i = 0; good && i < json_array_size(contexts); i++) {
        const char *zone =
            json_string_value(json_object_get(json_array_get(contexts, i), "context"));
        printed =
            sibling_run(WORDS("streamctl", "stats", "--json", "--db", db, "--", zone), failure);
        json_t *rows = printed ? json_loads(printed, 0, NULL) : NULL;
        for (size_t row = 0; row < json_array_size(rows); row++)
            add_row(learned, json_array_get(rows, row));
        good = printed;
        json_decref(rows);
        free(printed);
    }
    json_decref(contexts);
    return good;
}

void learned_free(learned_t *learned)
{
    free(learned->boxes);
    *learned = (learned_t){0};
}
