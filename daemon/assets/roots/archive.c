#include "daemon/assets/roots/archive.h"

#include "base/memory.h"
#include "daemon/assets/roots/zip_file.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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

typedef struct table {
    entry_t *entries; /* by ID */
    size_t count, capacity;
    disk_state_t state; /* zero if the archive is gone */
} table_t;

typedef struct archive {
    root_t root;
    pthread_mutex_t lock;
    table_t table;
    bool lost_files;
} archive_t;

typedef struct name_visitor {
    archive_t *archive;
    root_visitor_t *visit;
    void *user;
} name_visitor_t;

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static entry_t *table_find(const table_t *table, uint64_t id)
{
    return table->count ? bsearch(&id, table->entries, table->count, sizeof(entry_t), compare_ids)
                        : NULL;
}

static void table_add(const zip_item_t *item, void *user)
{
    table_t *table = user;
    if (!RESERVE(table->entries, table->capacity, table->count + 1))
        return;
    table->entries[table->count++] =
        (entry_t){.id = name_id(item->name),
                  .crc = item->crc,
                  .directory_offset = item->directory_offset,
                  .bytes = MIN(item->bytes, MAX_ENTRY_BYTES) & MAX_ENTRY_BYTES,
                  .check = name_check(item->name) & CHECK_MASK,
                  .deflated = item->deflated};
}

/* Leaves one entry for each ID. Of two spellings of a name, the later in the archive wins. */
static void table_sort(table_t *table)
{
    if (!table->count)
        return;
    qsort(table->entries, table->count, sizeof(entry_t), compare_ids);
    entry_t *last = table->entries;
    for (const entry_t *next = last + 1; next < table->entries + table->count; next++) {
        bool repeats = next->id == last->id;
        bool clashes = repeats && (last->clashes || next->check != last->check);
        if (!repeats)
            *++last = *next;
        else if (next->directory_offset > last->directory_offset)
            *last = *next;
        last->clashes = clashes;
    }
    table->capacity = table->count = (size_t)(last - table->entries) + 1;
    entry_t *fitted = NEW_ARRAY(entry_t, table->count);
    if (!fitted)
        return;
    memcpy(fitted, table->entries, table->count * sizeof *fitted);
    memory_free(table->entries);
    table->entries = fitted;
}

static bool table_read(table_t *table, const char *path, failure_t *failure)
{
    memory_mark_t mark = memory_mark();
    bool whole = zip_file_each(path, table_add, table, &table->state, failure);
    if (!whole)
        table->count = 0;
    table_sort(table);
    return memory_failed_since(mark) ? FAIL(failure, OUT_OF_MEMORY) : whole;
}

static void replace_table(archive_t *archive, table_t *table)
{
    size_t survivors = 0;
    for (size_t i = 0; i < table->count; i++) {
        entry_t *entry = &table->entries[i];
        const entry_t *old = table_find(&archive->table, entry->id);
        entry->changed =
            !old || old->changed || old->crc != entry->crc || old->bytes != entry->bytes;
        survivors += old != NULL;
    }
    archive->lost_files |= survivors < archive->table.count;
    memory_free(archive->table.entries);
    archive->table = *table;
}

static bool refresh(root_t *root)
{
    archive_t *archive = (archive_t *)root;
    struct stat info;
    uint64_t stamp = stat(archive->root.path, &info) ? 0 : disk_state_of(&info).stamp;
    pthread_mutex_lock(&archive->lock);
    bool current = stamp == archive->table.state.stamp;
    pthread_mutex_unlock(&archive->lock);
    if (current)
        return false;

    table_t table = {0};
    failure_t ignored; /* most likely it is still being written */
    memory_mark_t mark = memory_mark();
    table_read(&table, archive->root.path, &ignored);
    if (memory_failed_since(mark)) {
        memory_free(table.entries);
        return false;
    }
    pthread_mutex_lock(&archive->lock);
    replace_table(archive, &table);
    pthread_mutex_unlock(&archive->lock);
    return true;
}

static streamd_status look_up(archive_t *archive, const char *name, found_file_t *file)
{
    streamd_status status = STREAMD_OK;
    uint64_t id = name_id(name);
    pthread_mutex_lock(&archive->lock);
    const entry_t *entry = table_find(&archive->table, id);
    if (!entry) {
        status = STREAMD_ERROR_NOT_FOUND;
    } else if (entry->clashes || entry->check != (name_check(name) & CHECK_MASK)) {
        status = STREAMD_ERROR_ID_CLASH;
    } else {
        file->bytes = entry->bytes;
        file->stamp = file->content = digest_add(digest_add(id, entry->bytes), entry->crc);
        file->state = archive->table.state;
        file->archived = true;
        file->deflated = entry->deflated;
        file->crc = entry->crc;
        file->place = entry->directory_offset;
        snprintf(file->path, sizeof file->path, "%s", archive->root.path);
    }
    pthread_mutex_unlock(&archive->lock);
    return status;
}

/* Looks at the disk only for a name that the table has. */
static streamd_status find(root_t *root, const char *name, found_file_t *file, failure_t *failure)
{
    (void)failure;
    streamd_status status = look_up((archive_t *)root, name, file);
    if (status == STREAMD_ERROR_NOT_FOUND)
        return status;
    refresh(root);
    return look_up((archive_t *)root, name, file);
}

static streamd_status open_member(const found_file_t *file, const char *name, open_file_t *opened,
                                  failure_t *failure)
{
    streamd_status status = disk_open(file->path, name, &opened->fd, failure);
    if (status != STREAMD_OK)
        return status;
    disk_await_tick(&file->state);
    struct stat info;
    if (fstat(opened->fd, &info)) {
        status = disk_refuse_read(name, errno, failure);
    } else {
        opened->bytes = (uint64_t)info.st_size;
        status = zip_file_locate(file, name, opened, failure);
    }
    if (status != STREAMD_OK)
        close(opened->fd);
    return status;
}

static void visit_if_served(const zip_item_t *item, void *user)
{
    const name_visitor_t *visitor = user;
    pthread_mutex_lock(&visitor->archive->lock);
    const entry_t *entry = table_find(&visitor->archive->table, name_id(item->name));
    bool served = entry && (entry->clashes || entry->directory_offset == item->directory_offset);
    pthread_mutex_unlock(&visitor->archive->lock);
    if (served && !item->is_alias)
        visitor->visit(item->name, visitor->user);
}

static void visit_if_changed(const zip_item_t *item, void *user)
{
    const name_visitor_t *visitor = user;
    pthread_mutex_lock(&visitor->archive->lock);
    entry_t *entry = table_find(&visitor->archive->table, name_id(item->name));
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
    failure_t ignored; /* as in refresh */
    refresh(&visitor.archive->root);
    zip_file_each(visitor.archive->root.path, filter, &visitor, &state, &ignored);
}

static void each_name(root_t *root, root_visitor_t *visit, void *user)
{
    walk((name_visitor_t){(archive_t *)root, visit, user}, visit_if_served);
}

static void each_change(root_t *root, root_visitor_t *visit, void *user)
{
    archive_t *archive = (archive_t *)root;
    walk((name_visitor_t){archive, visit, user}, visit_if_changed);
    pthread_mutex_lock(&archive->lock);
    bool lost_files = archive->lost_files;
    archive->lost_files = false;
    pthread_mutex_unlock(&archive->lock);
    if (lost_files)
        visit(NULL, user);
}

static void destroy(root_t *root)
{
    archive_t *archive = (archive_t *)root;
    pthread_mutex_destroy(&archive->lock);
    memory_free(archive->table.entries);
    memory_free(archive);
}

root_t *archive_create(char *path, failure_t *failure)
{
    static const root_kind_t kind = {find,    open_member, each_name,
                                     destroy, refresh,     .each_change = each_change};
    archive_t *archive = NEW(archive_t);
    if (!archive) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    archive->root.kind = &kind;
    archive->root.path = path;
    pthread_mutex_init(&archive->lock, NULL);
    if (table_read(&archive->table, path, failure))
        return &archive->root;
    destroy(&archive->root);
    return NULL;
}
