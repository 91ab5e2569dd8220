#include "daemon/declarations/declarations.h"

#include "base/memory.h"
#include "daemon/sheets/sheet_values.h"
#include "schema/ranges.h"

#include <stdlib.h>

void declaration_rows_add(declaration_rows_t *rows, const char *context, const char *asset,
                          latency_t latency)
{
    struct declaration_row row = {text_copy(context), text_copy(asset), latency};
    if (row.context && row.asset && RESERVE(rows->items, rows->capacity, rows->count + 1)) {
        rows->items[rows->count++] = row;
        return;
    }
    memory_free(row.context);
    memory_free(row.asset);
}

void declaration_rows_clear(declaration_rows_t *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        memory_free(rows->items[i].context);
        memory_free(rows->items[i].asset);
    }
    memory_free(rows->items);
    *rows = (declaration_rows_t){0};
}

static bool list_reserve_one(declaration_list_t *list)
{
    return RESERVE(list->items, list->capacity, list->count + 1);
}

static declared_context_t *find_context(declarations_t *declarations, const char *name)
{
    declared_context_t *context = id_map_find(&declarations->contexts, name_id(name));
    if (context)
        return context;
    context =
        id_map_add_new(&declarations->contexts, name_id(name), sizeof *context + strlen(name) + 1);
    if (context)
        memcpy(context->name, name, strlen(name) + 1);
    return context;
}

static declaration_t *add_new(declarations_t *declarations, declared_context_t *context,
                              const char *name, bool from_glob)
{
    bool is_glob = !from_glob && declaration_is_glob(name);
    declaration_list_t *all = is_glob ? &declarations->globs : &declarations->assets;
    if (all->count == (is_glob ? DECLARATIONS_MAX_GLOBS : DECLARATIONS_MAX) ||
        !list_reserve_one(all) || (!is_glob && !list_reserve_one(&context->assets)))
        return NULL;
    /* A glob that ends in a range is indexed without it, by a second text after its name. */
    range_name_t part;
    size_t bytes = strlen(name) + 1;
    size_t file_bytes = is_glob && range_name_parse(name, &part) ? strlen(part.file) + 1 : 0;
    declaration_t *it =
        id_map_add_new(&context->by_asset, name_id(name), sizeof *it + bytes + file_bytes);
    if (!it)
        return NULL;
    *it = (declaration_t){it->id, context, .from_glob = from_glob};
    memcpy(it->name, name, bytes);
    const char *glob = file_bytes ? memcpy(it->name + bytes, part.file, file_bytes) : it->name;
    if (is_glob && !glob_index_add(&declarations->glob_index, glob, all->count)) {
        memory_free(id_map_remove(&context->by_asset, it->id));
        return NULL;
    }
    all->items[all->count++] = it;
    if (!is_glob)
        context->assets.items[context->assets.count++] = it;
    return it;
}

/* A latency that was given by name beats one from a glob, and a later one an earlier one. */
static bool declare(declarations_t *declarations, declared_context_t *context, const char *name,
                    latency_t latency, bool from_glob)
{
    declaration_t *it = id_map_find(&context->by_asset, name_id(name));
    if (!it && !(it = add_new(declarations, context, name, from_glob)))
        return false;
    if (!from_glob || it->from_glob) {
        it->latency = latency;
        it->from_glob = from_glob;
    }
    return true;
}

bool declarations_add(declarations_t *declarations, const char *context, const char *asset,
                      latency_t latency)
{
    declared_context_t *found = find_context(declarations, context);
    return found && declare(declarations, found, asset, latency, false);
}

bool declarations_read(declarations_t *declarations, const char *path, failure_t *failure)
{
    static const sheet_column_t columns[] = {
        {"context", true}, {"asset", true}, {"latency", false}};
    sheet_t *sheet = sheet_open(path);
    if (!sheet)
        return FAIL(failure, OUT_OF_MEMORY);
    sheet_start(sheet, columns, COUNT_OF(columns));
    while (sheet_next(sheet)) {
        const char *context = sheet_context(sheet, 0);
        const char *asset = sheet_asset(sheet, 1);
        latency_t latency = sheet_latency(sheet, 2);
        if (sheet_ok(sheet) && !declarations_add(declarations, context, asset, latency))
            sheet_fail(sheet, DECLARATIONS_TOO_MANY, DECLARATIONS_MAX, DECLARATIONS_MAX_GLOBS);
    }
    return sheet_close(sheet, failure);
}

typedef struct matches {
    size_t *numbers;
    size_t count, capacity;
} matches_t;

static void note_match(size_t number, void *user)
{
    matches_t *matches = user;
    if (!RESERVE(matches->numbers, matches->capacity, matches->count + 1))
        return;
    size_t at = matches->count++;
    for (; at && matches->numbers[at - 1] > number; at--)
        matches->numbers[at] = matches->numbers[at - 1];
    matches->numbers[at] = number;
}

void declarations_offer_file(const char *name, void *user)
{
    declarations_t *declarations = user;
    matches_t matches = {0};
    if (name_is_valid_asset(name))
        glob_index_search(&declarations->glob_index, name, note_match, &matches);
    for (size_t i = 0; i < matches.count; i++) {
        const declaration_t *glob = declarations->globs.items[matches.numbers[i]];
        range_name_t part;
        char range[NAME_MAX_BYTES + 1];
        if (!range_name_parse(glob->name, &part))
            declare(declarations, glob->context, name, glob->latency, true);
        else if (range_name_make(range, name, part.range))
            declare(declarations, glob->context, range, glob->latency, true);
    }
    memory_free(matches.numbers);
}

void declarations_extend(const declarations_t *declarations, profile_t *profile)
{
    const declared_context_t *context = id_map_find(&declarations->contexts, profile->context);
    const declaration_list_t *list = context ? &context->assets : &declarations->assets;
    size_t count = context || list->count <= DECLARATIONS_MAX_ELSEWHERE ? list->count : 0;
    if (!count || (profile->context && !context))
        return;
    size_t capacity = profile->asset_count;
    uint64_t *ids = RESERVE(profile->assets, capacity, profile->asset_count + count)
                        ? NEW_ARRAY(uint64_t, profile->asset_count)
                        : NULL;
    if (!ids)
        return;
    memory_mark_t mark = memory_mark();
    id_map_t known = {0};
    for (size_t i = 0; i < profile->asset_count; i++) {
        ids[i] = name_id(profile->assets[i].name);
        id_map_add(&known, &ids[i]);
    }
    for (size_t i = 0; i < count; i++) {
        declaration_t *it = list->items[i];
        if (id_map_find(&known, it->id))
            continue;
        id_map_add(&known, it);
        char *name = memory_failed_since(mark) ? NULL : text_copy(it->name);
        if (!name)
            break;
        profile->assets[profile->asset_count++] = (profile_asset_t){name, .latency = it->latency};
        profile->declared_count++;
    }
    id_map_clear(&known, NULL);
    memory_free(ids);
}

static void free_context(void *object)
{
    declared_context_t *context = object;
    id_map_clear(&context->by_asset, memory_free);
    memory_free(context->assets.items);
    memory_free(context);
}

void declarations_clear(declarations_t *declarations)
{
    id_map_clear(&declarations->contexts, free_context);
    glob_index_clear(&declarations->glob_index);
    memory_free(declarations->assets.items);
    memory_free(declarations->globs.items);
    *declarations = (declarations_t){0};
}
