/* Finds the word that someone probably meant. Start from `nearest_t nearest = {.typed = word}`,
 * offer every candidate, and read `best`. */
#ifndef STREAMD_BASE_NEAREST_H
#define STREAMD_BASE_NEAREST_H

#include <stddef.h>

typedef struct nearest {
    const char *typed;
    const char *best; /* the caller's own pointer; NULL if nothing came close */
    size_t distance;
} nearest_t;

/* Letter case is ignored. Of equally near candidates, the first wins. */
void nearest_offer(nearest_t *nearest, const char *candidate);

#endif
