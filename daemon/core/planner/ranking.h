/* A histogram that finds where a list ranked by worth must be cut, without sorting the list. */
#ifndef STREAMD_CORE_RANKING_H
#define STREAMD_CORE_RANKING_H

#include <stdint.h>

#define WORTH_BINS 192

/* Bytes by worth. Where they add up to the room that there is, the list is cut. */
typedef struct ranking {
    uint64_t bytes[WORTH_BINS];
    uint32_t items[WORTH_BINS];
    unsigned cut; /* the lowest bin that is in the list */
} ranking_t;

typedef struct ranked {
    uint64_t bytes; /* zero if it is not in the ranking */
    unsigned bin;
} ranked_t;

/* Two bins to each power of two, around a worth of one. */
unsigned ranking_bin(double worth);

void ranking_move(ranking_t *ranking, ranked_t from, ranked_t to);

/* Returns how many items are above the cut. The bin that crosses it stays in: whatever of it finds
 * no room is dropped when its turn comes. */
uint64_t ranking_cut(ranking_t *ranking, double room);

#endif
