/* The side file of events: a JSON object that maps a clip's name to a list such as
 * [{"time": 0.25, "name": "footstep", "sound": "sound/step.wav"}]. */
#ifndef STREAMD_BAKE_ANIMATION_EVENTS_H
#define STREAMD_BAKE_ANIMATION_EVENTS_H

#include "schema/clip.h"
#include "tools/bake/animation/motion.h"

typedef struct events {
    const char *path;
    json_t *json; /* NULL for no file */
} events_t;

/* Checks the whole file against the clips. Release `json` even if this fails. */
bool events_load(events_t *events, const char *path, const motion_t *motions, size_t motion_count,
                 failure_t *failure);

/* A clip's events in order of time, which the caller frees. Adds their names to `baked`. */
clip_event_t *events_of_clip(const events_t *events, const motion_t *motion, baked_t *baked,
                             uint32_t *count);

#endif
