#include "daemon/assets/roots/folder.h"

#include "base/memory.h"
#include "schema/cache_file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

/* The names in one folder that have capitals, by folded name. Its tag is the folder's stamp, so a
 * folder that has changed finds no listing. */
typedef struct listing {
    idle_item_t idle;
    char **names;
    size_t count, capacity;
} listing_t;

typedef struct ancestor {
    const struct ancestor *parent;
    dev_t device;
    ino_t inode;
} ancestor_t;

void folder_listing_destroy(void *listing)
{
    listing_t *names = listing;
    for (size_t i = 0; i < names->count; i++)
        memory_free(names->names[i]);
    memory_free(names->names);
    memory_free(names);
}

/* Compares a whole name with one part of a path. */
static int compare_folded(const char *name, const char *part, size_t length)
{
    for (; length && name_fold(*name) == name_fold(*part); length--)
        name++, part++;
    return (unsigned char)name_fold(*name) - (length ? (unsigned char)name_fold(*part) : 0);
}

static int compare_spellings(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    int order = compare_folded(first, second, strlen(second));
    return order ? order : strcmp(first, second);
}

static bool listing_add(listing_t *listing, const char *name)
{
    char *copy =
        RESERVE(listing->names, listing->capacity, listing->count + 1) ? text_copy(name) : NULL;
    if (copy)
        listing->names[listing->count++] = copy;
    return copy;
}

/* Sets errno on failure. */
static listing_t *listing_read(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    listing_t *listing = NEW(listing_t);
    for (const struct dirent *entry; listing && (entry = readdir(folder));) {
        if (strpbrk(entry->d_name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") &&
            !listing_add(listing, entry->d_name)) {
            folder_listing_destroy(listing);
            listing = NULL;
        }
    }
    closedir(folder);
    if (!listing)
        errno = ENOMEM;
    else if (listing->count)
        qsort(listing->names, listing->count, sizeof *listing->names, compare_spellings);
    return listing;
}

static size_t listing_first(const listing_t *listing, const char *part, size_t length)
{
    size_t low = 0, high = listing->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_folded(listing->names[middle], part, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void copy_folded(char *to, const char *from, size_t length)
{
    for (size_t i = 0; i < length; i++)
        to[i] = name_fold(from[i]);
    to[length] = '\0';
}

static int stat_file(const char *path, struct stat *info)
{
    if (stat(path, info))
        return errno == ENOTDIR || errno == ENAMETOOLONG ? ENOENT : errno;
    return S_ISDIR(info->st_mode) ? ENOENT : 0;
}

static int search(idle_pool_t *listings, char *path, size_t end, const char *rest,
                  struct stat *info);

/* The path has just been given a spelling of the first `length` bytes of `rest`. */
static int descend(idle_pool_t *listings, char *path, size_t end, const char *rest, size_t length,
                   struct stat *info)
{
    return rest[length] ? search(listings, path, end + 1 + length, rest + length + 1, info)
                        : stat_file(path, info);
}

/* Looks for `rest` in the folder whose path is the first `end` bytes of `path`. */
static int search(idle_pool_t *listings, char *path, size_t end, const char *rest,
                  struct stat *info)
{
    path[end] = '\0';
    if (stat(path, info) || !S_ISDIR(info->st_mode))
        return ENOENT;
    disk_state_t state = disk_state_of(info);
    size_t length = strcspn(rest, "/\\");
    path[end] = '/';
    copy_folded(path + end + 1, rest, length);
    int error = descend(listings, path, end, rest, length, info);
    if (error != ENOENT)
        return error;

    uint64_t tag = state.stamp >> 2 | 1;
    bool fresh = disk_state_is_fresh(&state);
    path[end] = '\0';
    listing_t *listing = idle_pool_take(listings, tag);
    if (!listing && !(listing = listing_read(path)))
        return errno == EACCES ? ENOENT : errno;
    path[end] = '/';
    for (size_t i = listing_first(listing, rest, length);
         error == ENOENT && i < listing->count && !compare_folded(listing->names[i], rest, length);
         i++) {
        memcpy(path + end + 1, listing->names[i], length + 1);
        error = descend(listings, path, end, rest, length, info);
    }
    if (fresh)
        idle_pool_discard(listings, listing);
    else
        idle_pool_put(listings, listing, tag, 0);
    return error;
}

int folder_find(idle_pool_t *listings, const char *root, const char *name, char *path,
                struct stat *info)
{
    size_t end = strlen(root), length = strlen(name);
    if (end + 1 + length >= PATH_MAX)
        return ENAMETOOLONG;
    memcpy(path, root, end + 1);
    path[end] = '/';
    copy_folded(path + end + 1, name, length);
    int error = stat_file(path, info);
    return error == ENOENT ? search(listings, path, end, name, info) : error;
}

bool folder_name_is_asset(const char *name)
{
    const char *suffix = strrchr(name, '.');
    if (suffix && (!strcmp(suffix, CACHE_SUFFIX) || !strcmp(suffix, CACHE_PARTIAL_SUFFIX) ||
                   !strcmp(suffix, strchr(CACHE_HEADS_NAME, '.'))))
        return false;
    return name_is_valid_asset(name);
}

static unsigned entry_type(DIR *folder, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
        return entry->d_type;
    return fstatat(dirfd(folder), entry->d_name, &info, 0) ? DT_UNKNOWN : IFTODT(info.st_mode);
}

static void walk(const char *root, const char *name, const folder_visitor_t *visitor,
                 const ancestor_t *parent);

static void walk_entries(DIR *folder, const char *root, const char *name,
                         const folder_visitor_t *visitor, const ancestor_t *self)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        unsigned type = entry_type(folder, entry);
        bool wanted = type == DT_DIR || (type == DT_REG && visitor->file);
        bool link = visitor->link && (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN);
        if (!(wanted || link) || !strcmp(entry->d_name, "."))
            continue;
        char *child = text_format("%s%s%s", name, *name ? "/" : "", entry->d_name);
        if (child && folder_name_is_asset(child)) {
            if (link)
                visitor->link(child, visitor->user);
            if (type == DT_DIR)
                walk(root, child, visitor, self);
            else if (wanted)
                visitor->file(child, visitor->user);
        }
        memory_free(child);
    }
}

static void walk(const char *root, const char *name, const folder_visitor_t *visitor,
                 const ancestor_t *parent)
{
    char *path = text_format("%s/%s", root, name);
    DIR *folder = path ? opendir(path) : NULL;
    struct stat info;
    bool enter = folder && !fstat(dirfd(folder), &info);
    for (const ancestor_t *above = parent; enter && above; above = above->parent)
        enter = above->device != info.st_dev || above->inode != info.st_ino;
    if (enter && (!visitor->folder || visitor->folder(path, name, visitor->user)))
        walk_entries(folder, root, name, visitor, &(ancestor_t){parent, info.st_dev, info.st_ino});
    if (folder)
        closedir(folder);
    memory_free(path);
}

void folder_walk(const char *root, const char *name, const folder_visitor_t *visitor)
{
    walk(root, name, visitor, NULL);
}

/* ---- As a kind of root ---- */

typedef struct folder_root {
    root_t root;
    idle_pool_t *listings;
} folder_root_t;

typedef struct name_visitor {
    const folder_root_t *folder;
    root_visitor_t *visit;
    void *user;
} name_visitor_t;

static streamd_status find(root_t *root, const char *name, found_file_t *file, failure_t *failure)
{
    struct stat info;
    int error = folder_find(((folder_root_t *)root)->listings, root->path, name, file->path, &info);
    if (error)
        return error == ENOENT ? STREAMD_ERROR_NOT_FOUND : disk_refuse_read(name, error, failure);
    if (!S_ISREG(info.st_mode))
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s is a pipe, socket or device; an asset must be a regular file", name);
    file->bytes = (uint64_t)info.st_size;
    file->state = disk_state_of(&info);
    file->stamp = file->state.stamp;
    file->content = file->state.content;
    return STREAMD_OK;
}

static streamd_status open_loose(const found_file_t *file, const char *name, open_file_t *opened,
                                 failure_t *failure)
{
    return disk_open(file->path, name, &opened->fd, failure);
}

/* Of several spellings, only one is. A file system that ignores case finds it by another. */
static bool is_served(const folder_root_t *folder, const char *name)
{
    const char *root = folder->root.path;
    char path[PATH_MAX];
    struct stat found, own;
    if (folder_find(folder->listings, root, name, path, &found))
        return false;
    char *spelling = path + strlen(root) + 1;
    if (!strcmp(spelling, name))
        return true;
    memcpy(spelling, name, strlen(name) + 1);
    return !stat(path, &own) && own.st_ino == found.st_ino;
}

static void visit_if_served(const char *name, void *user)
{
    const name_visitor_t *visitor = user;
    if (name_is_folded(name) || is_served(visitor->folder, name))
        visitor->visit(name, visitor->user);
}

static void each_name(root_t *root, root_visitor_t *visit, void *user)
{
    name_visitor_t visitor = {(folder_root_t *)root, visit, user};
    folder_walk(root->path, "", &(folder_visitor_t){.file = visit_if_served, .user = &visitor});
}

static void destroy(root_t *root)
{
    memory_free(root);
}

root_t *folder_create(char *path, idle_pool_t *listings, failure_t *failure)
{
    static const root_kind_t kind = {find, open_loose, each_name, .destroy = destroy};
    folder_root_t *folder = NEW(folder_root_t);
    if (!folder) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    folder->root.kind = &kind;
    folder->root.path = path;
    folder->listings = listings;
    return &folder->root;
}
