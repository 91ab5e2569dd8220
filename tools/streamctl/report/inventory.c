#include "tools/streamctl/report/inventory.h"

#include "base/memory.h"
#include "daemon/stats/runs.h"
#include "schema/ranges.h"
#include "tools/streamctl/progress.h"

#include <stdlib.h>
#include <string.h>

static item_t *add_item(inventory_t *inventory, const char *name)
{
    item_t *item = NEW(item_t);
    *item = (item_t){.id = name_id(name), .index = inventory->count, .name = text_copy(name)};
    RESERVE(inventory->items, inventory->capacity, inventory->count + 1);
    inventory->items[inventory->count++] = item;
    id_map_add(&inventory->by_id, item);
    return item;
}

const item_t *inventory_find(const inventory_t *inventory, const char *name)
{
    return id_map_find(&inventory->by_id, name_id(name));
}

/* The part of a total that is one context's own, where several were active together. */
static double own_part(double total, double own, double aged)
{
    return aged > 0 ? total * own / aged : 0;
}

static void add_batch(void *user, const batch_t *batch, char *const *next_names)
{
    (void)next_names;
    inventory_t *inventory = user;
    const stay_row_t *stay = batch->stays;
    inventory->played_s += own_part(stay->played_s, stay->own_s, stay->aged_s);
    for (size_t i = 0; i < batch->usage_count; i++) {
        const usage_row_t *usage = &batch->usages[i];
        const asset_row_t *asset = &batch->assets[i];
        item_t *item = id_map_find(&inventory->by_id, usage->asset);
        item = item ? item : add_item(inventory, asset->name);
        item->kind = asset->kind;
        item->bytes = asset->bytes;
        item->uses += own_part((double)usage->uses, usage->own_uses, usage->aged_uses);
        usage_widen(&item->total, usage->latency, usage->has_box ? &usage->box : NULL);
        for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
            item->total.late[cause] += usage->late[cause];
    }
}

typedef struct file_search {
    inventory_t *inventory;
    bool takes_all;
    id_map_t used_extensions; /* of their IDs alone */
    id_map_t used_in_part;    /* likewise, of files whose ranges are counted instead */
} file_search_t;

static uint64_t extension_id(const char *name)
{
    const char *dot = strrchr(name, '.');
    return name_id(dot && !strpbrk(dot, "/\\") ? dot : "");
}

static void offer_file(const char *name, void *user)
{
    file_search_t *search = user;
    if (inventory_find(search->inventory, name) ||
        id_map_find(&search->used_in_part, name_id(name)))
        return;
    if (search->takes_all || name_has_sound_extension(name) ||
        id_map_find(&search->used_extensions, extension_id(name)))
        add_item(search->inventory, name);
    else
        search->inventory->other_files++;
}

static void add_id(id_map_t *set, uint64_t id)
{
    if (!id_map_find(set, id))
        id_map_add_new(set, id, sizeof id);
}

/* A game's folders also hold maps, textures and scripts that it loads by other means. Counting
 * those as "everything" would flatter the saving. */
static void add_unused(inventory_t *inventory, const scenario_t *scenario)
{
    file_search_t search = {inventory, .takes_all = !scenario->settings.root_count};
    for (size_t i = 0; i < inventory->used_count; i++) {
        const char *name = inventory->items[i]->name;
        range_name_t part;
        if (range_name_parse(name, &part)) {
            name = part.file;
            add_id(&search.used_in_part, name_id(name));
        }
        add_id(&search.used_extensions, extension_id(name));
    }
    library_each_name(scenario->simulation.machine.library, offer_file, &search);
    id_map_clear(&search.used_extensions, free);
    id_map_clear(&search.used_in_part, free);
}

static void find_size(item_t *item, const scenario_t *scenario)
{
    if (scenario->has_files) {
        const asset_format_t *format =
            library_find(scenario->simulation.machine.library, item->name, item->kind);
        item->size_source = format ? SIZE_KNOWN : SIZE_MISSING;
        item->bytes = format ? format->bytes : item->bytes;
    } else if (!item->bytes) {
        item->size_source = item->total.late[LATE_MISSING_FILE] ? SIZE_MISSING : SIZE_GUESSED;
        item->bytes = item->size_source == SIZE_GUESSED ? GUESSED_BYTES : 0;
    }
}

bool inventory_take(inventory_t *inventory, const scenario_t *scenario, failure_t *failure)
{
    if (!runs_each(scenario->simulation.machine.statistics.local, add_batch, inventory, failure))
        return false;
    inventory->used_count = inventory->count;
    add_unused(inventory, scenario);
    progress_t progress = {.label = "Measuring files"};
    for (size_t i = 0; i < inventory->count; i++) {
        progress_show(&progress, (double)i, (double)inventory->count);
        find_size(inventory->items[i], scenario);
    }
    return true;
}

void inventory_clear(inventory_t *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        free(inventory->items[i]->name);
    id_map_clear(&inventory->by_id, free);
    free(inventory->items);
    *inventory = (inventory_t){0};
}
