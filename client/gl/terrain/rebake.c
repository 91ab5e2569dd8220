#include "client/gl/terrain/rebake.h"

#include "base/clock.h"
#include "client/gl/terrain/morph.h"
#include "client/gl/terrain/plan.h"

#include <string.h>

#define LOOK_EVERY_US 40000
#define LOOK_AFTER_FAILURE_US 200000

/* The daemon takes 0.35 s to announce a changed file, and the whole should take under a second. */
#define LOADING_US 400000

/* True if it has read a good map file. */
static bool look(rebake_t *rebake, fetcher_t *fetcher, int64_t now_us, terrain_map_file_t *map)
{
    if (!rebake->probe.id && now_us < rebake->next_look_us)
        return false;
    streamd_status status = rebake->probe.id ? streamd_poll(fetcher->client, rebake->probe)
                                             : fetcher_hold_map(fetcher, &rebake->probe);
    if (status > STREAMD_OK)
        return false;
    if (rebake->seen.id)
        streamd_release(fetcher->client, rebake->seen);
    rebake->seen = rebake->probe;
    rebake->probe = (streamd_handle){0};
    rebake->next_look_us = now_us + (status == STREAMD_OK ? LOOK_EVERY_US : LOOK_AFTER_FAILURE_US);
    return status == STREAMD_OK && fetcher_read_map(fetcher, rebake->seen, map);
}

static void abandon(rebake_t *rebake, fetcher_t *fetcher)
{
    fetcher_empty(fetcher, &rebake->next);
    rebake->next = (pool_t){0};
}

static bool is_map_of(const pool_t *pool, const terrain_map_file_t *map)
{
    const terrain_map_file_t *own = &pool->map;
    return pool->levels && own->stamp.bake == map->stamp.bake &&
           !memcmp(own->samples, map->samples, sizeof map->samples) &&
           own->cell_size[0] == map->cell_size[0] && own->cell_size[1] == map->cell_size[1] &&
           own->height_base == map->height_base && own->height_step == map->height_step;
}

/* A tile that arrives lets the plan ask for its children, so this goes on while any does. */
static streamd_status load(pool_t *next, fetcher_t *fetcher, const streamd_terrain_view *view,
                           float pixel_error)
{
    streamd_status status;
    uint64_t before;
    do {
        before = next->insertions;
        plan_detail(next, view, pixel_error, NULL);
        status = fetcher_run(fetcher, next);
    } while (next->insertions != before);
    morph_advance(next, 1);
    return status;
}

streamd_status rebake_run(rebake_t *rebake, fetcher_t *fetcher, pool_t *pool,
                          const streamd_terrain_view *view, float pixel_error)
{
    pool_t *next = &rebake->next;
    int64_t now_us = clock_now_us();
    terrain_map_file_t map;
    if (pool->levels && look(rebake, fetcher, now_us, &map) && !is_map_of(next, &map)) {
        abandon(rebake, fetcher);
        if (!is_map_of(pool, &map)) {
            *next = pool_successor(pool, &map);
            fetcher_cancel(fetcher, pool);
            rebake->change_by_us = now_us + LOADING_US;
        }
    }
    if (!next->levels)
        return STREAMD_OK;

    streamd_status status = load(next, fetcher, view, pixel_error);
    bool overdue = next->root.tile && now_us >= rebake->change_by_us;
    if (status != STREAMD_OK && !overdue && !fetcher->out_of_room)
        return status;
    fetcher_empty(fetcher, pool);
    pool_succeed(pool, next);
    return STREAMD_OK;
}

void rebake_free(rebake_t *rebake, fetcher_t *fetcher)
{
    abandon(rebake, fetcher);
    if (rebake->seen.id)
        streamd_release(fetcher->client, rebake->seen);
    if (rebake->probe.id)
        streamd_release(fetcher->client, rebake->probe);
}
