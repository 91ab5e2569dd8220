/* Ties a renderer's reported memory to its terrain's client. Release 1.0 let a game destroy the
 * terrain, and then close the client, before the renderer, so either may end first: that one
 * withdraws the report. A terrain's first member is the list of its ties. */
#ifndef STREAMD_TERRAIN_TIE_H
#define STREAMD_TERRAIN_TIE_H

#include <streamd/terrain.h>

typedef struct tie {
    streamd_terrain *terrain; /* NULL once it is undone */
    struct tie *next;
    int64_t game_bytes; /* as reported */
    int64_t gpu_bytes;
} tie_t;

static inline tie_t **tie_list(streamd_terrain *terrain)
{
    return (tie_t **)terrain;
}

static inline void tie_make(tie_t *tie, streamd_terrain *terrain)
{
    *tie = (tie_t){.terrain = terrain, .next = *tie_list(terrain)};
    *tie_list(terrain) = tie;
}

static inline void tie_report(tie_t *tie, int64_t game_bytes, int64_t gpu_bytes)
{
    tie->game_bytes += game_bytes;
    tie->gpu_bytes += gpu_bytes;
    streamd_report_memory(streamd_terrain_client(tie->terrain), STREAMD_KIND_TERRAIN, game_bytes,
                          gpu_bytes);
}

static inline void tie_undo(tie_t *tie)
{
    if (!tie->terrain)
        return;
    tie_report(tie, -tie->game_bytes, -tie->gpu_bytes);
    tie_t **link = tie_list(tie->terrain);
    while (*link != tie)
        link = &(*link)->next;
    *link = tie->next;
    tie->terrain = NULL;
}

#endif
