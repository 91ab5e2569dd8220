#include "daemon/assets/archive.h"

#include "base/memory.h"
#include "daemon/assets/zip_file.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_ENTRY_BYTES ((UINT64_C(1) << 40) - 1)
#define CHECK_MASK ((1U << 21) - 1)

typedef struct entry {
    uint64_t id;
    uint32_t crc;
    uint32_t directory_offset;
    uint64_t bytes : 40;
    uint64_t check : 21; /* a second hash, in place of the name */
    uint64_t deflated : 1;
    uint64_t clashes : 1;
    uint64_t changed : 1;
} entry_t;

typedef struct index {
    entry_t *entries; /* by ID */
    size_t count, capacity;
    disk_state_t state; /* zero if the archive is gone */
} index_t;

struct archive {
    const char *path;
    pthread_mutex_t lock;
    index_t index;
    bool lost_files;
};

typedef struct name_visitor {
    archive_t *archive;
    void (*visit)(const char *name, void *user);
    void *user;
} name_visitor_t;

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static entry_t *index_find(const index_t *index, uint64_t id)
{
    return index->count ? bsearch(&id, index->entries, index->count, sizeof(entry_t), compare_ids)
                        : NULL;
}

static void index_add(const zip_item_t *item, void *user)
{
    index_t *index = user;
    RESERVE(index->entries, index->capacity, index->count + 1);
    index->entries[index->count++] =
        (entry_t){.id = name_id(item->name),
                  .crc = item->crc,
                  .directory_offset = item->directory_offset,
                  .bytes = MIN(item->bytes, MAX_ENTRY_BYTES) & MAX_ENTRY_BYTES,
                  .check = name_check(item->name) & CHECK_MASK,
                  .deflated = item->deflated};
}

/* Leaves one entry for each ID. Of two spellings of a name, the later in the archive wins. */
static void index_sort(index_t *index)
{
    if (!index->count)
        return;
    qsort(index->entries, index->count, sizeof(entry_t), compare_ids);
    entry_t *last = index->entries;
    for (const entry_t *next = last + 1; next < index->entries + index->count; next++) {
        bool repeats = next->id == last->id;
        bool clashes = repeats && (last->clashes || next->check != last->check);
        if (!repeats)
            *++last = *next;
        else if (next->directory_offset > last->directory_offset)
            *last = *next;
        last->clashes = clashes;
    }
    index->capacity = index->count = (size_t)(last - index->entries) + 1;
    entry_t *fitted = NEW_ARRAY(entry_t, index->count);
    memcpy(fitted, index->entries, index->count * sizeof *fitted);
    memory_free(index->entries);
    index->entries = fitted;
}

static bool index_read(index_t *index, const char *path, failure_t *failure)
{
    bool whole = zip_file_each(path, index_add, index, &index->state, failure);
    if (!whole)
        index->count = 0;
    index_sort(index);
    return whole;
}

archive_t *archive_create(const char *path, failure_t *failure)
{
    archive_t *archive = NEW(archive_t);
    archive->path = path;
    pthread_mutex_init(&archive->lock, NULL);
    if (index_read(&archive->index, path, failure))
        return archive;
    archive_destroy(archive);
    return NULL;
}

void archive_destroy(archive_t *archive)
{
    if (!archive)
        return;
    pthread_mutex_destroy(&archive->lock);
    memory_free(archive->index.entries);
    memory_free(archive);
}

static void replace_index(archive_t *archive, index_t *index)
{
    size_t survivors = 0;
    for (size_t i = 0; i < index->count; i++) {
        entry_t *entry = &index->entries[i];
        const entry_t *old = index_find(&archive->index, entry->id);
        entry->changed =
            !old || old->changed || old->crc != entry->crc || old->bytes != entry->bytes;
        survivors += old != NULL;
    }
    archive->lost_files |= survivors < archive->index.count;
    memory_free(archive->index.entries);
    archive->index = *index;
}

bool archive_refresh(archive_t *archive)
{
    struct stat info;
    uint64_t stamp = stat(archive->path, &info) ? 0 : disk_state_of(&info).stamp;
    pthread_mutex_lock(&archive->lock);
    bool current = stamp == archive->index.state.stamp;
    pthread_mutex_unlock(&archive->lock);
    if (current)
        return false;

    index_t index = {0};
    failure_t ignored; /* most likely it is still being written */
    index_read(&index, archive->path, &ignored);
    pthread_mutex_lock(&archive->lock);
    replace_index(archive, &index);
    pthread_mutex_unlock(&archive->lock);
    return true;
}

static streamd_status look_up(archive_t *archive, const char *name, found_file_t *file)
{
    streamd_status status = STREAMD_OK;
    uint64_t id = name_id(name);
    pthread_mutex_lock(&archive->lock);
    const entry_t *entry = index_find(&archive->index, id);
    if (!entry) {
        status = STREAMD_ERROR_NOT_FOUND;
    } else if (entry->clashes || entry->check != (name_check(name) & CHECK_MASK)) {
        status = STREAMD_ERROR_ID_CLASH;
    } else {
        file->bytes = entry->bytes;
        file->stamp = digest_add(digest_add(id, entry->bytes), entry->crc);
        file->state = archive->index.state;
        file->archived = true;
        file->deflated = entry->deflated;
        file->crc = entry->crc;
        file->directory_offset = entry->directory_offset;
        snprintf(file->path, sizeof file->path, "%s", archive->path);
    }
    pthread_mutex_unlock(&archive->lock);
    return status;
}

streamd_status archive_find(archive_t *archive, const char *name, found_file_t *file)
{
    if (look_up(archive, name, file) == STREAMD_ERROR_NOT_FOUND)
        return STREAMD_ERROR_NOT_FOUND;
    archive_refresh(archive);
    return look_up(archive, name, file);
}

static void visit_if_served(const zip_item_t *item, void *user)
{
    const name_visitor_t *visitor = user;
    pthread_mutex_lock(&visitor->archive->lock);
    const entry_t *entry = index_find(&visitor->archive->index, name_id(item->name));
    bool served = entry && (entry->clashes || entry->directory_offset == item->directory_offset);
    pthread_mutex_unlock(&visitor->archive->lock);
    if (served && !item->is_alias)
        visitor->visit(item->name, visitor->user);
}

static void visit_if_changed(const zip_item_t *item, void *user)
{
    const name_visitor_t *visitor = user;
    pthread_mutex_lock(&visitor->archive->lock);
    entry_t *entry = index_find(&visitor->archive->index, name_id(item->name));
    bool changed = entry && entry->changed;
    if (changed)
        entry->changed = false;
    pthread_mutex_unlock(&visitor->archive->lock);
    if (changed)
        visitor->visit(item->name, visitor->user);
}

static void walk(name_visitor_t visitor, zip_visitor_t *filter)
{
    disk_state_t state;
    failure_t ignored; /* as in archive_refresh */
    archive_refresh(visitor.archive);
    zip_file_each(visitor.archive->path, filter, &visitor, &state, &ignored);
}

void archive_each_name(archive_t *archive, void (*visit)(const char *name, void *user), void *user)
{
    walk((name_visitor_t){archive, visit, user}, visit_if_served);
}

void archive_each_change(archive_t *archive, void (*visit)(const char *name, void *user),
                         void *user)
{
    walk((name_visitor_t){archive, visit, user}, visit_if_changed);
    pthread_mutex_lock(&archive->lock);
    bool lost_files = archive->lost_files;
    archive->lost_files = false;
    pthread_mutex_unlock(&archive->lock);
    if (lost_files)
        visit(NULL, user);
}
