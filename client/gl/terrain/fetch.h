/* Brings the tiles that the plan wishes for from the daemon into the pool.
 *
 * A tile that will be wanted soon is held in the daemon's heap without being reported. Once it is
 * wanted, that is reported as a use, and it is checked and joins the pool. It leaves again shortly
 * after it was last wished for. */
#ifndef STREAMD_TERRAIN_FETCH_H
#define STREAMD_TERRAIN_FETCH_H

#include "client/gl/terrain/heights.h"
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
    heights_t *heights;
    char prefix[FOLDER_MAX_BYTES + 2];
    uint32_t max_frame_tiles;
    uint32_t max_held_tiles;
    uint32_t ahead_latency_ms;

    streamd_context context;
    double now;
    bool out_of_room; /* the last run had a tile ready, and nowhere to put it */
    char problem[NAME_MAX_BYTES + 256];

    vacancy_t *vacancies;
    terrain_tile_file_t parsed;
    uint8_t bytes[sizeof(terrain_tile_file_t) + 1]; /* one more, to notice a longer file */
} fetcher_t;

/* `options` has its defaults filled in, and `vacancies` has room for four for each slot. */
void fetcher_init(fetcher_t *fetcher, heights_t *heights, vacancy_t *vacancies,
                  const streamd_terrain_options *options);

/* OK if nothing that the plan wants now was missing. An error if all that is missing has failed.
 * Loads for a staged pool are not reported as uses. */
streamd_status fetcher_run(fetcher_t *fetcher, pool_t *pool);

/* Gives up the pool's loads; the second also takes all its tiles out. */
void fetcher_cancel(const fetcher_t *fetcher, pool_t *pool);
void fetcher_empty(const fetcher_t *fetcher, pool_t *pool);

/* A reference to the map file as it is now, which is not reported as a use. */
streamd_status fetcher_hold_map(const fetcher_t *fetcher, streamd_handle *handle);

/* Through a ready reference. A bad file becomes the problem. */
bool fetcher_read_map(fetcher_t *fetcher, streamd_handle handle, terrain_map_file_t *map);

#endif
