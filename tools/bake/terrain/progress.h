/* Shows on standard error how far a step is: in place on a terminal, and otherwise as a line for
 * each quarter. */
#ifndef STREAMD_BAKE_TERRAIN_PROGRESS_H
#define STREAMD_BAKE_TERRAIN_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    bool quiet;
    const char *step;
    unsigned percent;
} progress_t;

void progress_show(progress_t *progress, const char *step, uint64_t done, uint64_t total);

/* Ends the line of a step that was cut short. */
void progress_break(progress_t *progress);

#endif
