/* Notices a new bake of the map, and changes over to it.
 *
 * The new bake loads into a second quadtree, in the pool's empty slots, while the old one is still
 * drawn. One update then exchanges the two whole, so no frame has tiles or scales of both. That
 * happens when the new tree has the view's detail, or has run out of room or of time. */
#ifndef STREAMD_TERRAIN_REBAKE_H
#define STREAMD_TERRAIN_REBAKE_H

#include "client/gl/terrain/fetch.h"

/* Start from zero. Times are the real clock's, so that a paused game sees a new bake too. */
typedef struct rebake {
    streamd_handle seen;  /* keeps the map file in the heap, so that looking again is a hit */
    streamd_handle probe; /* a look that is under way */
    int64_t next_look_us;
    int64_t change_by_us;
    pool_t next; /* without levels unless a new bake is loading */
} rebake_t;

/* OK if `pool` is of the latest bake, perhaps since this call. Otherwise its missing tiles are gone
 * for good, and the status is the new bake's. */
streamd_status rebake_run(rebake_t *rebake, fetcher_t *fetcher, pool_t *pool,
                          const streamd_terrain_view *view, float pixel_error);

void rebake_free(rebake_t *rebake, fetcher_t *fetcher);

#endif
