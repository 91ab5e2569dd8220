#include "daemon/server/game/region.h"

#include "base/clock.h"
#include "base/memory.h"
#include "schema/names.h"

#include <stdlib.h>
#include <sys/param.h>

#define NAMES_FREED_PER_TURN 1024
#define RECENT_NAMES 4096

latency_t game_latency(const game_region_t *region, uint32_t latency)
{
    return latency_resolve(region->latencies, latency & 3, MIN(latency >> 2, LATENCY_MAX_MS));
}

uint32_t game_holds_in_use(const game_region_t *region)
{
    uint32_t in_use = atomic_load(&region->shared.header->holds_in_use);
    uint32_t limit = atomic_load(&region->shared.header->hold_limit);
    return MIN(limit ? MIN(MAX(limit, region->older_holds_end), in_use) : in_use,
               region->shared.max_handles);
}

int64_t game_time(const game_region_t *region, int64_t when_us)
{
    int64_t now = clock_now_us();
    return when_us < region->connected_us ? region->connected_us : when_us > now ? now : when_us;
}

static bool copy_name(const region_t *region, uint32_t number, char text[NAME_MAX_BYTES + 1],
                      uint8_t *kind)
{
    if (number >= region->max_names)
        return false;
    region_name_t name = *(const volatile region_name_t *)&region->names[number];
    if (name.text_bytes > NAME_MAX_BYTES || name.text_offset > region->text_bytes - name.text_bytes)
        return false;
    memcpy(text, region->text + name.text_offset, name.text_bytes);
    text[name.text_bytes] = '\0';
    *kind = name.kind;
    return name.kind == NAME_KIND_CONTEXT
               ? name_is_valid_context(text)
               : name.kind <= STREAMD_KIND_BLOB && name_is_valid_asset(text);
}

uint64_t game_peek_asset_id(const game_region_t *region, uint32_t number)
{
    if (number < region->name_count && region->names[number].text)
        return region->names[number].id;
    char text[NAME_MAX_BYTES + 1];
    uint8_t kind;
    return copy_name(&region->shared, number, text, &kind) ? name_id(text) : 0;
}

static void note_recent(game_region_t *region, uint32_t number)
{
    size_t place = region->recent_count % RECENT_NAMES;
    if (!RESERVE(region->recent, region->recent_capacity, place + 1))
        return;
    if (region->recent_count++ >= RECENT_NAMES && region->recent[place] != number) {
        game_name_t *oldest = &region->names[region->recent[place]];
        if (oldest->asset && !oldest->holds && core_asset_is_missing(oldest->asset)) {
            core_drop_asset(region->core, oldest->asset);
            *oldest = (game_name_t){0};
        }
    }
    region->recent[place] = number;
}

void game_hold_name(game_region_t *region, uint32_t number)
{
    region->names[number].holds++;
}

void game_release_name(game_region_t *region, uint32_t number)
{
    game_name_t *name = &region->names[number];
    if (!--name->holds && core_asset_is_missing(name->asset))
        note_recent(region, number);
}

/* False if the region is damaged, or memory runs out. */
static bool resolve_name(game_region_t *region, uint32_t number)
{
    char text[NAME_MAX_BYTES + 1];
    game_name_t name = {0};
    if (!copy_name(&region->shared, number, text, &name.kind)) {
        region->damaged = true;
        return false;
    }
    /* Spare room is left untouched, so that growing is quick and takes no pages. */
    if (!RESERVE(region->names, region->name_capacity, (size_t)number + 1))
        return false;
    name.id = name_id(text);
    streamd_status refusal = STREAMD_OK;
    if (name.kind != NAME_KIND_CONTEXT)
        name.asset = core_asset(region->core, text, &refusal);
    if (refusal == STREAMD_ERROR_NO_MEMORY)
        return false;
    if (refusal)
        log_limited(region->log, "%s: %s", text,
                    refusal == STREAMD_ERROR_TOO_MANY_NAMES
                        ? "the daemon knows too many names: close the game that makes them up"
                        : streamd_status_text(refusal));
    name.refusal = (int16_t)refusal;
    if (name.asset) {
        core_keep_asset(name.asset);
        core_respell_asset(region->core, name.asset, text);
    }
    name.text = name.asset ? core_asset_name(name.asset) : name.refusal ? "" : text_copy(text);
    if (!name.text)
        return false;
    while (region->name_count <= number)
        region->names[region->name_count++] = (game_name_t){0};
    region->names[number] = name;
    if (name.asset)
        note_recent(region, number);
    return true;
}

const game_name_t *game_name(game_region_t *region, uint32_t number, bool is_context)
{
    bool known =
        (number < region->name_count && region->names[number].text) || resolve_name(region, number);
    if (!known)
        return NULL;
    if ((region->names[number].kind == NAME_KIND_CONTEXT) == is_context)
        return &region->names[number];
    region->damaged = true;
    return NULL;
}

bool game_drop_some_names(game_region_t *region)
{
    for (unsigned freed = 0; region->name_count && freed < NAMES_FREED_PER_TURN; freed++) {
        const game_name_t *name = &region->names[--region->name_count];
        if (name->asset)
            core_drop_asset(region->core, name->asset);
        else if (name->kind == NAME_KIND_CONTEXT)
            memory_free((char *)name->text);
    }
    return !region->name_count;
}

void game_free_names(game_region_t *region)
{
    memory_free(region->names);
    memory_free(region->recent);
    region->names = NULL;
    region->recent = NULL;
}
