#include "tools/bake/animation/events.h"

#include "base/memory.h"
#include "schema/names.h"
#include "tools/bake/animation/options.h"

/* A time that was typed with three decimals can overshoot the clip's end by this much. */
#define END_SLACK 0.001

typedef struct entry {
    double time;
    const char *name;
    const char *sound;
} entry_t;

static bool unpack(json_t *json, entry_t *entry, json_error_t *error)
{
    *entry = (entry_t){.sound = ""};
    return json_unpack_ex(json, error, JSON_STRICT, "{sF,ss,s?s}", "time", &entry->time, "name",
                          &entry->name, "sound", &entry->sound) == 0;
}

static bool check_list(const char *path, const json_t *list, const motion_t *motion,
                       failure_t *failure)
{
    if (!json_is_array(list))
        return FAIL(failure, "%s: the events of \"%s\" must be a list in [ ]", path, motion->name);
    for (size_t i = 0; i < json_array_size(list); i++) {
        entry_t entry;
        json_error_t error;
        if (!unpack(json_array_get(list, i), &entry, &error))
            return FAIL(failure,
                        "%s: event %zu of \"%s\": %s; give \"time\" in seconds, \"name\", and "
                        "optionally \"sound\"",
                        path, i + 1, motion->name, error.text);
        if (entry.time < 0 || entry.time > motion->duration + END_SLACK)
            return FAIL(failure, "%s: \"%s\" is at %g s, but clip \"%s\" runs from 0 to %g s", path,
                        entry.name, entry.time, motion->name, motion->duration);
        if (*entry.sound && !name_is_valid_asset(entry.sound))
            return FAIL(failure, "%s: the sound \"%s\" must be a path under an asset root", path,
                        entry.sound);
    }
    return true;
}

static const motion_t *find_motion(const char *path, const char *name, const motion_t *motions,
                                   size_t count, failure_t *failure)
{
    nearest_t nearest = {.typed = name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(motions[i].name, name) == 0)
            return &motions[i];
        nearest_offer(&nearest, motions[i].name);
    }
    fail_unknown(failure, path, "clip", &nearest);
    return NULL;
}

bool events_load(events_t *events, const char *path, const motion_t *motions, size_t motion_count,
                 failure_t *failure)
{
    bytes_t file = {0};
    *events = (events_t){.path = path};
    if (file_append(&file, path, failure))
        events->json = file_parse_json(path, file.data, file.size, JSON_REJECT_DUPLICATES, failure);
    free(file.data);
    if (!events->json)
        return false;
    if (!json_is_object(events->json))
        return FAIL(failure, "%s must be an object that maps clip names to lists of events", path);

    size_t total = 0;
    const char *name;
    json_t *list;
    json_object_foreach (events->json, name, list) {
        const motion_t *motion = find_motion(path, name, motions, motion_count, failure);
        if (!motion || !check_list(path, list, motion, failure))
            return false;
        total += json_array_size(list);
    }
    return total <= CLIP_MAX_EVENTS ||
           FAIL(failure, "%s has %zu events and the limit is %d", path, total, CLIP_MAX_EVENTS);
}

static uint32_t row_of(baked_t *baked, const entry_t *entry)
{
    for (uint32_t i = 0; i < baked_count(baked, CHARACTER_EVENTS); i++) {
        const character_event_t *event = baked_row(baked, CHARACTER_EVENTS, i);
        if (strcmp(baked_text(baked, event->name), entry->name) == 0 &&
            strcmp(baked_text(baked, event->sound), entry->sound) == 0)
            return i;
    }
    character_event_t event = {.name = baked_add_text(baked, entry->name)};
    event.sound = baked_add_text(baked, entry->sound);
    return baked_add(baked, CHARACTER_EVENTS, &event, 1);
}

clip_event_t *events_of_clip(const events_t *events, const motion_t *motion, baked_t *baked,
                             uint32_t *count)
{
    const json_t *list = json_object_get(events->json, motion->name);
    *count = (uint32_t)json_array_size(list);
    clip_event_t *sorted = NEW_ARRAY(clip_event_t, *count);
    for (uint32_t i = 0; i < *count; i++) {
        entry_t entry;
        unpack(json_array_get(list, i), &entry, NULL);
        clip_event_t event = {fminf((float)entry.time, motion->duration), row_of(baked, &entry)};
        uint32_t place = i;
        for (; place && sorted[place - 1].time > event.time; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = event;
    }
    return sorted;
}
