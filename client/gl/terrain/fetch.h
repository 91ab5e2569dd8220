/* Brings the tiles that the plan wishes for from the daemon into the pool.
 *
 * A tile that will be wanted soon is held in the daemon's heap without being reported. Once it is
 * wanted, that is reported as a use, it is copied into the pool, and the heap is free of it. */
#ifndef STREAMD_TERRAIN_FETCH_H
#define STREAMD_TERRAIN_FETCH_H

#include "client/gl/terrain/pool.h"
#include "schema/names.h"

/* Leaves room in a name for a tile's own part. */
#define FOLDER_MAX_BYTES (NAME_MAX_BYTES - 32)

/* A tile that is not resident. Without a parent it is the root, or before that the map file. */
typedef struct vacancy {
    link_t *link;
    tile_t *parent;
    unsigned quadrant;
} vacancy_t;

typedef struct fetcher {
    streamd_client *client;
    char prefix[FOLDER_MAX_BYTES + 2];
    uint32_t max_frame_tiles;
    uint32_t max_held_tiles;
    uint32_t ahead_latency_ms;

    streamd_context context;
    double now;
    char problem[NAME_MAX_BYTES + 256];

    vacancy_t *vacancies;
    terrain_tile_file_t parsed;
    uint8_t bytes[sizeof(terrain_tile_file_t) + 1]; /* one more, to notice a longer file */
} fetcher_t;

/* `options` has its defaults filled in. */
bool fetcher_init(fetcher_t *fetcher, streamd_client *client,
                  const streamd_terrain_options *options);
void fetcher_free(fetcher_t *fetcher, pool_t *pool);

/* OK if nothing that the plan wants now was missing. An error if all that is missing has failed. */
streamd_status fetcher_run(fetcher_t *fetcher, pool_t *pool, const streamd_terrain_view *view);

#endif
