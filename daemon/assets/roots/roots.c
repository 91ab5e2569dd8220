#include "daemon/assets/roots/roots.h"

#include "base/memory.h"
#include "daemon/assets/roots/archive.h"
#include "daemon/assets/roots/callbacks.h"
#include "daemon/assets/roots/folder.h"
#include "daemon/assets/roots/index.h"
#include "schema/names.h"

#include <errno.h>
#include <unistd.h>

#define KEPT_LISTINGS 32

typedef struct listing {
    roots_t *roots;
    size_t later; /* the first root that can override the one being listed */
    root_visitor_t *visit;
    void *user;
} listing_t;

void roots_init(roots_t *roots)
{
    idle_pool_init(&roots->listings, KEPT_LISTINGS, 0, folder_listing_destroy);
}

void roots_close(roots_t *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        char *path = roots->list[i]->path;
        roots->list[i]->kind->destroy(roots->list[i]);
        memory_free(path);
    }
    memory_free(roots->list);
    idle_pool_finish(&roots->listings);
}

static root_t *open_path(roots_t *roots, char *path, const logger_t *logger, failure_t *failure)
{
    struct stat info;
    if (stat(path, &info) || access(path, S_ISDIR(info.st_mode) ? X_OK : R_OK)) {
        failure_set(failure,
                    "cannot use the asset root %s: %s; name a folder, a zip archive or an index",
                    path, strerror(errno));
        return NULL;
    }
    if (S_ISDIR(info.st_mode))
        return folder_create(path, &roots->listings, failure);
    if (!S_ISREG(info.st_mode)) {
        failure_set(failure, "the asset root %s is neither a folder nor a regular file", path);
        return NULL;
    }
    memory_mark_t mark = memory_mark();
    root_t *archive = archive_create(path, failure);
    if (!archive && index_is_meant(path))
        return index_create(path, &roots->listings, logger, failure);
    if (memory_failed_since(mark))
        failure_set(failure, OUT_OF_MEMORY);
    return archive;
}

static bool make_room(roots_t *roots, failure_t *failure)
{
    return RESERVE(roots->list, roots->capacity, roots->count + 1) || FAIL(failure, OUT_OF_MEMORY);
}

static bool add(roots_t *roots, root_t *root)
{
    if (root)
        roots->list[roots->count++] = root;
    return root;
}

bool roots_add_path(roots_t *roots, const char *path, const logger_t *logger, failure_t *failure)
{
    char *absolute = disk_absolute_path(path);
    if (!absolute)
        return FAIL(failure, OUT_OF_MEMORY);
    if (make_room(roots, failure) && add(roots, open_path(roots, absolute, logger, failure)))
        return true;
    memory_free(absolute);
    return false;
}

bool roots_add_callbacks(roots_t *roots, const streamd_root *callbacks, failure_t *failure)
{
    return make_room(roots, failure) && add(roots, callbacks_create(callbacks, failure));
}

/* Searches from the last root down to `first`. */
static streamd_status find_from(roots_t *roots, size_t first, const char *name, found_file_t *file,
                                failure_t *failure)
{
    streamd_status status = STREAMD_ERROR_NOT_FOUND;
    for (size_t i = roots->count; i > first && status == STREAMD_ERROR_NOT_FOUND;) {
        memset(file, 0, offsetof(found_file_t, path) + 1);
        file->root = roots->list[--i];
        status = file->root->kind->find(file->root, name, file, failure);
    }
    return status;
}

static bool refresh_all(roots_t *roots)
{
    bool changed = false;
    for (size_t i = 0; i < roots->count; i++)
        changed |= root_is_file(roots->list[i]) && roots->list[i]->kind->refresh(roots->list[i]);
    return changed;
}

streamd_status roots_find(roots_t *roots, const char *name, found_file_t *file, failure_t *failure)
{
    if (!name_is_valid_asset(name))
        return REFUSE(STREAMD_ERROR_BAD_NAME, failure,
                      "\"%.1100s\" is no asset name; use a relative path of at most %d bytes, "
                      "without \"..\"",
                      name, NAME_MAX_BYTES);
    memory_mark_t mark = memory_mark();
    streamd_status status = find_from(roots, 0, name, file, failure);
    if (status == STREAMD_ERROR_NOT_FOUND && refresh_all(roots))
        status = find_from(roots, 0, name, file, failure);
    if (memory_failed_since(mark)) /* a root may have missed the name for that reason */
        return disk_refuse_memory(name, failure);
    if (status == STREAMD_ERROR_NOT_FOUND)
        failure_set(failure, "%s is in none of the asset roots; check the name and --assets", name);
    if (status == STREAMD_ERROR_ID_CLASH)
        failure_set(failure, "%s has the same ID as another name in %s; rename one of them", name,
                    file->root->path);
    return status;
}

streamd_status roots_open_file(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure)
{
    *opened = (open_file_t){.fd = -1, .bytes = file->bytes, .state = file->state};
    streamd_status status = file->root->kind->open(file, name, opened, failure);
    if (status == STREAMD_OK)
        disk_await_tick(&file->state);
    return status;
}

static void visit_unless_overridden(const char *name, void *user)
{
    const listing_t *listing = user;
    found_file_t file;
    failure_t ignored;
    if (find_from(listing->roots, listing->later, name, &file, &ignored) == STREAMD_ERROR_NOT_FOUND)
        listing->visit(name, listing->user);
}

void roots_each_name(roots_t *roots, root_visitor_t *visit, void *user)
{
    refresh_all(roots);
    for (size_t i = 0; i < roots->count; i++)
        roots->list[i]->kind->each_name(roots->list[i], visit_unless_overridden,
                                        &(listing_t){roots, i + 1, visit, user});
}
