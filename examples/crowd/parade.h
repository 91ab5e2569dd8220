/* The example's game: members stand in ranks, and every few seconds each picks another clip. */
#ifndef STREAMD_EXAMPLES_PARADE_H
#define STREAMD_EXAMPLES_PARADE_H

#include "base/message.h"

#include <streamd/crowd.h>

#define PARADE_MAX_CLIPS 16

typedef struct parade {
    streamd_crowd *crowd;
    streamd_member *members;
    unsigned count;
    int clips[PARADE_MAX_CLIPS];
    unsigned clip_count;
    int wave; /* a clip for a layer on `chest`; either may be -1 */
    int chest;
    float size;  /* of one character */
    float field; /* the side of the square that they stand on, around the origin */
    float turns; /* how many members are due to pick a clip */
    unsigned next;
    unsigned short random[3];
    unsigned long events;
} parade_t;

/* Plays the clips that match `pattern`, a shell pattern with @(a|b); NULL picks some. */
bool parade_begin(parade_t *parade, streamd_crowd *crowd, unsigned count, const char *pattern,
                  bool tinted, failure_t *failure);

/* False if a clip cannot be loaded. */
bool parade_update(parade_t *parade, float seconds, failure_t *failure);

void parade_end(parade_t *parade);

#endif
