#include "client/gl/terrain/fetch.h"

#include <stdio.h>
#include <string.h>

#define RETRY_SECONDS 1.0

/* A tile outlasts this many updates that do not wish for it, so a few views can take turns. */
#define IDLE_UPDATES 8

/* From this level up a missing tile leaves whole mountains out. */
#define FIRST_URGENT_LEVEL 3

typedef struct asset_name {
    char text[NAME_MAX_BYTES + 1];
} asset_name_t;

void fetcher_init(fetcher_t *fetcher, heights_t *heights, vacancy_t *vacancies,
                  const streamd_terrain_options *options)
{
    fetcher->client = heights->client;
    fetcher->heights = heights;
    fetcher->vacancies = vacancies;
    fetcher->max_frame_tiles = options->max_frame_tiles;
    fetcher->max_held_tiles = options->max_held_tiles;
    /* A tile comes into the look-ahead about that long before it is wanted; half leaves a margin.
     */
    fetcher->ahead_latency_ms =
        options->ahead_seconds > 0 ? (uint32_t)(options->ahead_seconds * 500) : 0;

    size_t length = strlen(options->folder);
    while (length && name_fold(options->folder[length - 1]) == '/')
        length--;
    snprintf(fetcher->prefix, sizeof fetcher->prefix, "%.*s%s", (int)length, options->folder,
             length ? "/" : "");
}

static void let_go(const fetcher_t *fetcher, link_t *link)
{
    if (link->handle.id)
        streamd_release(fetcher->client, link->handle);
    link->handle = (streamd_handle){0};
}

static void remove_tile(const fetcher_t *fetcher, pool_t *pool, tile_t *tile)
{
    for (unsigned quadrant = 0; quadrant < 4; quadrant++)
        let_go(fetcher, &tile->children[quadrant]);
    heights_drop(fetcher->heights, tile);
    pool_remove(pool, tile);
}

void fetcher_cancel(const fetcher_t *fetcher, pool_t *pool)
{
    let_go(fetcher, &pool->root);
    FOR_EACH_TILE (tile, pool)
        for (unsigned quadrant = 0; quadrant < 4; quadrant++)
            let_go(fetcher, &tile->children[quadrant]);
}

void fetcher_empty(const fetcher_t *fetcher, pool_t *pool)
{
    let_go(fetcher, &pool->root);
    for (uint32_t level = 0; level < pool->levels; level++)
        while (pool->first_in_level[level])
            remove_tile(fetcher, pool, pool->first_in_level[level]);
}

static asset_name_t map_name(const fetcher_t *fetcher)
{
    asset_name_t name;
    snprintf(name.text, sizeof name.text, "%s" TERRAIN_MAP_NAME, fetcher->prefix);
    return name;
}

streamd_status fetcher_hold_map(const fetcher_t *fetcher, streamd_handle *handle)
{
    streamd_use use = {.latency = STREAMD_LATENCY_MED, .untracked = true};
    streamd_status status = streamd_register_asset(fetcher->client, map_name(fetcher).text,
                                                   STREAMD_KIND_TERRAIN, &use.asset);
    return status < 0 ? status : streamd_acquire(fetcher->client, &use, handle);
}

bool fetcher_read_map(fetcher_t *fetcher, streamd_handle handle, terrain_map_file_t *map)
{
    size_t size = 0;
    streamd_status status =
        streamd_read(fetcher->client, handle, 0, fetcher->bytes, sizeof *map + 1, &size);
    if (status != STREAMD_OK && status != STREAMD_END)
        return false;
    const char *cause = terrain_parse_map(fetcher->bytes, size, map);
    if (cause)
        snprintf(fetcher->problem, sizeof fetcher->problem, "%s %s", map_name(fetcher).text, cause);
    return !cause;
}

static place_t place_of(const pool_t *pool, vacancy_t vacancy)
{
    return vacancy.parent ? place_child(vacancy.parent->place, vacancy.quadrant) : pool_top(pool);
}

static asset_name_t name_of(const fetcher_t *fetcher, const pool_t *pool, vacancy_t vacancy)
{
    if (!pool->levels)
        return map_name(fetcher);
    asset_name_t name;
    place_t place = place_of(pool, vacancy);
    char *end = stpcpy(name.text, fetcher->prefix);
    size_t room = sizeof name.text - (size_t)(end - name.text);
    snprintf(end, room, TERRAIN_TILE_NAME, place.level, place.z, place.x);
    return name;
}

/* `cause` is NULL where the status says it all. */
static void fail(fetcher_t *fetcher, const pool_t *pool, vacancy_t vacancy, streamd_status status,
                 const char *cause)
{
    snprintf(fetcher->problem, sizeof fetcher->problem, "%s%s %s",
             name_of(fetcher, pool, vacancy).text, cause ? "" : ":",
             cause ? cause : streamd_status_text(status));
    let_go(fetcher, vacancy.link);
    vacancy.link->failure = status;
    /* The daemon may not have noticed yet that a tile of a new bake has changed. */
    vacancy.link->retry_at = fetcher->now + (pool->is_staged ? 0 : RETRY_SECONDS);
    if (status == STREAMD_ERROR_NO_ROOM)
        heights_note_refusal(fetcher->heights);
}

static streamd_latency latency_of(vacancy_t vacancy)
{
    if (!vacancy.parent || vacancy.parent->place.level > FIRST_URGENT_LEVEL)
        return STREAMD_LATENCY_LOW;
    return vacancy.parent->place.level > 1 ? STREAMD_LATENCY_MED : STREAMD_LATENCY_HIGH;
}

/* Takes the new hold before it drops the look-ahead's, so the tile cannot be evicted between. */
static void request(fetcher_t *fetcher, const pool_t *pool, vacancy_t vacancy)
{
    link_t *link = vacancy.link;
    bool real = link->wish == WISH_NOW && !link->reported && !pool->is_staged;
    if (link->handle.id && !real)
        return;

    streamd_box box;
    if (vacancy.parent)
        box = pool_child_box(pool, vacancy.parent, vacancy.quadrant);
    streamd_use use = {.latency = latency_of(vacancy),
                       .latency_ms = link->wish == WISH_NOW ? 0 : fetcher->ahead_latency_ms,
                       .context = fetcher->context,
                       .box = vacancy.parent ? &box : NULL,
                       .untracked = !real};
    streamd_handle handle = {0};
    streamd_status status = streamd_register_asset(
        fetcher->client, name_of(fetcher, pool, vacancy).text, STREAMD_KIND_TERRAIN, &use.asset);
    if (status >= 0)
        status = streamd_acquire(fetcher->client, &use, &handle);
    if (status < 0) {
        fail(fetcher, pool, vacancy, status, NULL);
        return;
    }
    let_go(fetcher, link);
    link->handle = handle;
    link->reported |= real;
}

/* Returns an empty slot, with room for its heights too, or NULL. */
static tile_t *make_room(const fetcher_t *fetcher, pool_t *pool)
{
    for (;;) {
        tile_t *slot = heights_has_room(fetcher->heights) ? pool_find_empty_slot(pool) : NULL;
        tile_t *spare = slot ? NULL : pool_find_spare(pool);
        if (!spare)
            return slot;
        remove_tile(fetcher, pool, spare);
    }
}

/* Returns whether it read the file. */
static bool take(fetcher_t *fetcher, pool_t *pool, vacancy_t vacancy)
{
    link_t *link = vacancy.link;
    tile_t *slot = make_room(fetcher, pool);
    fetcher->out_of_room |= !slot;
    if (!slot)
        return false;
    size_t size = 0;
    streamd_status status = streamd_read(fetcher->client, link->handle, 0, fetcher->bytes,
                                         sizeof fetcher->bytes, &size);
    if (status < 0)
        fail(fetcher, pool, vacancy, status, NULL);
    if (status != STREAMD_OK && status != STREAMD_END)
        return false;

    terrain_map_file_t map;
    const char *cause = pool->levels ? terrain_parse_tile(fetcher->bytes, size, &pool->map,
                                                          place_of(pool, vacancy), &fetcher->parsed)
                                     : terrain_parse_map(fetcher->bytes, size, &map);
    if (cause) {
        fail(fetcher, pool, vacancy, STREAMD_ERROR_BAD_FILE, cause);
        return true;
    }
    streamd_handle handle = link->handle;
    *link = (link_t){.wish = WISH_NOW};
    if (pool->levels) {
        pool_insert(pool, slot, vacancy.parent, &fetcher->parsed);
        heights_keep(fetcher->heights, slot, handle, &fetcher->parsed);
    } else {
        pool_set_map(pool, &map);
        streamd_release(fetcher->client, handle);
    }
    return true;
}

/* A real use that is under way keeps its place, so none is given up. */
static bool is_more_pressing(const link_t *link, const link_t *other)
{
    if (link->wish != other->wish)
        return link->wish > other->wish;
    if (link->reported != other->reported)
        return link->reported;
    return link->urgency > other->urgency;
}

/* Only a few are ever needed in order, and qsort may allocate. */
static void bring_most_pressing_first(vacancy_t *vacancies, size_t count)
{
    vacancy_t *best = vacancies, first = *vacancies;
    for (size_t i = 1; i < count; i++)
        if (is_more_pressing(vacancies[i].link, best->link))
            best = &vacancies[i];
    *vacancies = *best;
    *best = first;
}

/* Also drops what is no longer wished for. Below an unwanted tile nothing is held, so that the tile
 * can give way. */
static size_t list_vacancies(fetcher_t *fetcher, pool_t *pool)
{
    size_t count = 0;
    if (!pool->root.tile)
        fetcher->vacancies[count++] = (vacancy_t){.link = &pool->root};
    FOR_EACH_TILE (tile, pool)
        for (unsigned quadrant = 0; quadrant < 4; quadrant++) {
            link_t *link = &tile->children[quadrant];
            if (link->wish == WISH_NONE || tile->wished_at < pool->updates) {
                let_go(fetcher, link);
                link->reported = false;
            } else if (!link->tile) {
                fetcher->vacancies[count++] = (vacancy_t){link, tile, quadrant};
            }
        }
    return count;
}

/* Returns how the hold stands, or PENDING if there is none. */
static streamd_status hold(fetcher_t *fetcher, const pool_t *pool, vacancy_t vacancy)
{
    if (fetcher->now >= vacancy.link->retry_at)
        request(fetcher, pool, vacancy);
    if (!vacancy.link->handle.id)
        return STREAMD_PENDING;
    streamd_status status = streamd_poll(fetcher->client, vacancy.link->handle);
    if (status < 0)
        fail(fetcher, pool, vacancy, status, NULL);
    return status;
}

static void remove_idle_tiles(const fetcher_t *fetcher, pool_t *pool)
{
    for (uint32_t level = 0; level < pool->levels; level++)
        for (tile_t *tile = pool->first_in_level[level], *next; tile; tile = next) {
            next = tile->next_in_level;
            bool wished = pool_link_to(pool, tile)->wish != WISH_NONE;
            tile->idle_updates = wished ? 0 : tile->idle_updates + 1;
            if (tile->idle_updates > IDLE_UPDATES && !pool_needs(tile))
                remove_tile(fetcher, pool, tile);
        }
}

streamd_status fetcher_run(fetcher_t *fetcher, pool_t *pool)
{
    fetcher->out_of_room = false;
    /* Without a daemon, a tile that is given up does not come back. */
    if (streamd_get_counters(fetcher->client, &(streamd_counters){0}) == STREAMD_OK)
        remove_idle_tiles(fetcher, pool);
    const vacancy_t *end = fetcher->vacancies + list_vacancies(fetcher, pool);

    uint32_t held = 0;
    bool disconnected = false;
    for (vacancy_t *next = fetcher->vacancies; next < end; next++) {
        if (held < fetcher->max_held_tiles) {
            bring_most_pressing_first(next, (size_t)(end - next));
            disconnected |= hold(fetcher, pool, *next) == STREAMD_DISCONNECTED;
        } else {
            let_go(fetcher, next->link);
        }
        held += next->link->handle.id != 0;
    }

    streamd_status worst = STREAMD_OK;
    uint32_t taken = 0, at_most = pool->is_staged ? UINT32_MAX : fetcher->max_frame_tiles;
    for (const vacancy_t *next = fetcher->vacancies; next < end; next++) {
        const link_t *link = next->link;
        if (link->wish != WISH_NOW)
            continue;
        if (taken < at_most && link->handle.id &&
            streamd_poll(fetcher->client, link->handle) == STREAMD_OK)
            taken += take(fetcher, pool, *next);
        if (worst != STREAMD_PENDING)
            worst = link->failure ? link->failure : STREAMD_PENDING;
    }
    return worst == STREAMD_PENDING && disconnected ? STREAMD_DISCONNECTED : worst;
}
