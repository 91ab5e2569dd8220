#include "daemon/assets/roots.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/folder.h"
#include "daemon/assets/zip_file.h"
#include "schema/names.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT_LISTINGS 32

typedef struct root_visitor {
    roots_t *roots;
    const root_t *root;
    void (*visit)(const char *name, void *user);
    void *user;
} root_visitor_t;

static bool root_open(root_t *root, const char *path, failure_t *failure)
{
    struct stat info;
    root->path = disk_absolute_path(path);
    if (stat(path, &info) || access(path, S_ISDIR(info.st_mode) ? X_OK : R_OK))
        return FAIL(failure, "cannot use the asset root %s: %s; name a folder or a zip archive",
                    path, strerror(errno));
    if (S_ISDIR(info.st_mode))
        return true;
    if (!S_ISREG(info.st_mode))
        return FAIL(failure, "the asset root %s is neither a folder nor a zip archive", path);
    root->archive = archive_create(root->path, failure);
    return root->archive;
}

bool roots_open(roots_t *roots, const char *const *paths, size_t count, failure_t *failure)
{
    idle_pool_init(&roots->listings, KEPT_LISTINGS, 0, folder_listing_destroy);
    roots->list = NEW_ARRAY(root_t, count);
    roots->count = count;
    for (size_t i = 0; i < count; i++)
        if (!root_open(&roots->list[i], paths[i], failure))
            return false;
    return true;
}

void roots_close(roots_t *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        archive_destroy(roots->list[i].archive);
        memory_free(roots->list[i].path);
    }
    memory_free(roots->list);
    idle_pool_finish(&roots->listings);
}

static streamd_status find_in_folder(roots_t *roots, const root_t *root, const char *name,
                                     found_file_t *file, failure_t *failure)
{
    struct stat info;
    int error = folder_find(&roots->listings, root->path, name, file->path, &info);
    if (error)
        return error == ENOENT ? STREAMD_ERROR_NOT_FOUND : disk_refuse_read(name, error, failure);
    if (!S_ISREG(info.st_mode))
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s is a pipe, socket or device; an asset must be a regular file", name);
    file->bytes = (uint64_t)info.st_size;
    file->state = disk_state_of(&info);
    file->stamp = file->state.stamp;
    file->archived = file->deflated = false;
    file->crc = file->directory_offset = 0;
    return STREAMD_OK;
}

/* Searches from the last root down to `first`. */
static streamd_status find_from(roots_t *roots, const root_t *first, const char *name,
                                found_file_t *file, failure_t *failure)
{
    streamd_status status = STREAMD_ERROR_NOT_FOUND;
    for (const root_t *root = roots->list + roots->count;
         root > first && status == STREAMD_ERROR_NOT_FOUND;) {
        root--;
        status = root->archive ? archive_find(root->archive, name, file)
                               : find_in_folder(roots, root, name, file, failure);
    }
    return status;
}

static bool refresh_archives(roots_t *roots)
{
    bool changed = false;
    for (size_t i = 0; i < roots->count; i++)
        changed |= roots->list[i].archive && archive_refresh(roots->list[i].archive);
    return changed;
}

streamd_status roots_find(roots_t *roots, const char *name, found_file_t *file, failure_t *failure)
{
    if (!name_is_valid_asset(name))
        return REFUSE(STREAMD_ERROR_BAD_NAME, failure,
                      "\"%.1100s\" is no asset name; use a relative path of at most %d bytes, "
                      "without \"..\"",
                      name, NAME_MAX_BYTES);
    streamd_status status = find_from(roots, roots->list, name, file, failure);
    if (status == STREAMD_ERROR_NOT_FOUND && refresh_archives(roots))
        status = find_from(roots, roots->list, name, file, failure);
    if (status == STREAMD_ERROR_NOT_FOUND)
        failure_set(failure, "%s is in none of the asset roots; check the name and --assets", name);
    if (status == STREAMD_ERROR_ID_CLASH)
        failure_set(failure, "%s has the same ID as another name in an archive; rename one of them",
                    name);
    return status;
}

static streamd_status locate(const found_file_t *file, const char *name, open_file_t *opened,
                             failure_t *failure)
{
    while (disk_state_is_fresh(&file->state))
        clock_sleep_until_us(clock_now_us() + 500);
    if (!file->archived)
        return STREAMD_OK;
    struct stat info;
    if (fstat(opened->fd, &info))
        return disk_refuse_read(name, errno, failure);
    opened->bytes = (uint64_t)info.st_size;
    return zip_file_locate(file, name, opened, failure);
}

streamd_status roots_open_file(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure)
{
    *opened = (open_file_t){
        .fd = open(file->path, DISK_READ_FLAGS), .bytes = file->bytes, .state = file->state};
    if (opened->fd < 0)
        return errno == ENOENT ? disk_refuse_changed(name, failure)
                               : disk_refuse_read(name, errno, failure);
    streamd_status status = locate(file, name, opened, failure);
    if (status != STREAMD_OK)
        close(opened->fd);
    return status;
}

static bool is_winning_spelling(const root_visitor_t *visitor, const char *name)
{
    char path[PATH_MAX];
    struct stat info;
    const char *root = visitor->root->path;
    if (!strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ\\"))
        return true;
    return !folder_find(&visitor->roots->listings, root, name, path, &info) &&
           !strcmp(path + strlen(root) + 1, name);
}

static void visit_unless_overridden(const char *name, void *user)
{
    const root_visitor_t *visitor = user;
    found_file_t file;
    failure_t ignored;
    if ((visitor->root->archive || is_winning_spelling(visitor, name)) &&
        find_from(visitor->roots, visitor->root + 1, name, &file, &ignored) ==
            STREAMD_ERROR_NOT_FOUND)
        visitor->visit(name, visitor->user);
}

void roots_each_name(roots_t *roots, void (*visit)(const char *name, void *user), void *user)
{
    refresh_archives(roots);
    for (const root_t *root = roots->list; root < roots->list + roots->count; root++) {
        root_visitor_t visitor = {roots, root, visit, user};
        if (root->archive)
            archive_each_name(root->archive, visit_unless_overridden, &visitor);
        else
            folder_walk(root->path, "",
                        &(folder_visitor_t){.file = visit_unless_overridden, .user = &visitor});
    }
}
