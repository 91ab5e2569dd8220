/* Generated multi-zone games, each built to need one part of the planner: the recorded traces have
 * a single context a run, so they cannot show these. Every world is learned from runs 1 to 3 and
 * tested on run 4, on the hdd device, in a heap that holds few of its sounds. */
#ifndef STREAMD_TESTS_WORLDS_H
#define STREAMD_TESTS_WORLDS_H

#include <stdbool.h>

typedef enum world {
    WORLD_HEADS,    /* one zone with far more sounds than fit whole */
    WORLD_SIBLINGS, /* variations 3 and 4 of each set are first heard in the test run */
    WORLD_SPACE,    /* a long road with sounds that belong to places beside it */
    WORLD_ORDER,    /* zones in random order, each opening with a few sounds that play only once */
    WORLD_NEXT,     /* zones in the same order every run, with no time to load */
    WORLD_HINTS,    /* zones in random order, each hinted at two seconds ahead */
    WORLD_SHORT,    /* a level and a faction at once, and one-second contexts for grenades */
    WORLD_BATCHING, /* the same zones in random order, with no hints */
    WORLD_COUNT
} world_t;

typedef struct world_score {
    double uses;
    double late;
} world_score_t;

const char *world_name(world_t world);

/* Runs streamctl simulate with the world's part of the planner, or without. For WORLD_SHORT,
 * without means that the game does not declare its short contexts. */
world_score_t world_simulate(world_t world, bool with_feature);

#endif
