#include "daemon/server/range_index.h"

#include "base/memory.h"
#include "schema/ranges.h"

#define FEWEST_TO_PRUNE 4096

typedef struct indexed_range {
    uint64_t id;
    uint64_t file;
    const struct indexed_range *next; /* of the same file */
} indexed_range_t;

typedef struct indexed_file {
    uint64_t id;
    const indexed_range_t *first;
} indexed_file_t;

static void add(range_index_t *index, uint64_t id, uint64_t file_id)
{
    indexed_file_t *file = id_map_find(&index->files, file_id);
    file = file ? file : id_map_add_new(&index->files, file_id, sizeof *file);
    indexed_range_t *range = file ? id_map_add_new(&index->ranges, id, sizeof *range) : NULL;
    if (!range) {
        index->incomplete = true;
        return;
    }
    *range = (indexed_range_t){id, file_id, file->first};
    file->first = range;
}

static void add_if_known(void *object, void *user)
{
    const indexed_range_t *range = object;
    range_index_t *index = user;
    if (index->is_known(index->user, range->id))
        add(index, range->id, range->file);
}

static void prune(range_index_t *index)
{
    id_map_t old = index->ranges;
    index->ranges = (id_map_t){0};
    id_map_clear(&index->files, memory_free);
    id_map_each(&old, add_if_known, index);
    id_map_clear(&old, memory_free);
    index->kept = index->ranges.count;
}

void range_index_note(range_index_t *index, const char *name)
{
    range_name_t parsed;
    if (!index->changed || !range_name_parse(name, &parsed) ||
        id_map_find(&index->ranges, name_id(name)))
        return;
    if (index->ranges.count >= 2 * index->kept + FEWEST_TO_PRUNE)
        prune(index);
    add(index, name_id(name), name_id(parsed.file));
}

void range_index_report(const range_index_t *index, uint64_t file)
{
    const indexed_file_t *found = id_map_find(&index->files, file);
    for (const indexed_range_t *range = found ? found->first : NULL; range; range = range->next)
        index->changed(index->user, range->id);
}

void range_index_clear(range_index_t *index)
{
    id_map_clear(&index->ranges, memory_free);
    id_map_clear(&index->files, memory_free);
    index->kept = 0;
    index->incomplete = false;
}
