/* Progress of long work, on standard error. A terminal gets one line that is rewritten; a log gets
 * a line every ten seconds, up to the first that says 100%. Work that ends quickly shows nothing.
 */
#ifndef STREAMD_STREAMCTL_PROGRESS_H
#define STREAMD_STREAMCTL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* Start from `progress_t progress = {.label = "Importing"}`. */
typedef struct progress {
    const char *label;
    int64_t started_us;
    int64_t next_us;
    bool shown_done;
} progress_t;

/* Cheap enough to call for every item. `done` and `total` are in any one unit. */
void progress_show(progress_t *progress, double done, double total);

/* The same for work of several steps, one after another. `step` is a literal. */
void progress_show_step(const char *step, double done, double total);

#endif
