/* Mirrors a game's visits to contexts into the core, and writes their progress back. */
#ifndef STREAMD_SERVER_GAME_VISITS_H
#define STREAMD_SERVER_GAME_VISITS_H

#include "daemon/server/describer.h"
#include "daemon/server/game/recorder.h"

typedef struct game_visit {
    uint64_t state;
    core_context_t *context; /* if it is entered */
    uint64_t context_id;
    bool postponed; /* it is entered, but there was no memory to tell the core */
    bool complete;
} game_visit_t;

typedef struct game_visits {
    game_region_t *region;
    describer_t *describer;
    recording_t *recording;
    game_visit_t mirrors[REGION_VISITS];
    uint32_t resume_at;
} game_visits_t;

/* Takes a bounded number of changes, and returns true if it wants the next turn at once. */
bool visits_sync(game_visits_t *visits);

/* For a game that has gone. Call it in each turn until it returns true. */
bool visits_leave_some(game_visits_t *visits);

/* Without `loads_ahead`, every visit is complete at once. */
void visits_publish_progress(game_visits_t *visits, bool loads_ahead);

#endif
