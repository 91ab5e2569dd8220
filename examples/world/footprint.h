/* All the memory that the world's assets take when streamed, beside what they take when a game
 * loads everything at its start. Neither counts the picture, the shadow map or the drivers. */
#ifndef STREAMD_WORLD_FOOTPRINT_H
#define STREAMD_WORLD_FOOTPRINT_H

#include "base/message.h"

#include <streamd/terrain.h>

typedef struct footprint {
    uint64_t heap;   /* the whole budget, used or not */
    uint64_t daemon; /* its own memory, and the tables that it shares with the game */
    uint64_t game;
    uint64_t gpu;
} footprint_t;

/* Raises `peak` to what the libraries report now. */
void footprint_note(footprint_t *peak, streamd_client *client);

/* Asks the daemon at `socket` for its part. */
bool footprint_add_daemon(footprint_t *footprint, const char *socket, failure_t *failure);

/* Without streamd: the plain heightmap and the sounds of `folder` in memory, and heights, normals,
 * characters and clips on the GPU. */
footprint_t footprint_of_everything(const char *folder, const streamd_terrain *terrain);

void footprint_print(const footprint_t *streamed, const footprint_t *everything);

#endif
