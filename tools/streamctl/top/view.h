/* What `streamctl top` shows: it asks the daemon for snapshots, and lays the latest out on a page.
 */
#ifndef STREAMD_STREAMCTL_TOP_VIEW_H
#define STREAMD_STREAMCTL_TOP_VIEW_H

#include "tools/streamctl/control.h"
#include "tools/streamctl/top/page.h"

#define VIEW_SAMPLES 64

/* The daemon's counters at one moment. */
typedef struct sample {
    double seconds;
    double uses;
    double misses;
    double late;
    double bytes_read;
} sample_t;

/* Zeroed, it has seen nothing yet. */
typedef struct view {
    json_t *snapshot; /* the latest, even if its daemon has gone; NULL for none */
    bool connected;
    failure_t trouble; /* while it is not */
    sample_t samples[VIEW_SAMPLES];
    size_t sample_count;
} view_t;

/* Asks for as much as a page of that size shows. Returns view.connected. */
bool view_update(view_t *view, const invocation_t *call, int columns, int rows, int patience_ms);

/* `keys` goes in the last row. With NULL, the lists are packed instead of keeping their places. */
void view_draw(const view_t *view, page_t *page, const char *keys);

#endif
