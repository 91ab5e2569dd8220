#include "daemon/assets/links.h"

#include "base/memory.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_LINKS 40 /* in one path, as in the kernel */

typedef struct dependent {
    uint64_t id;
    struct dependent *next;
    root_t *root;
    char name[];
} dependent_t;

typedef struct entry {
    uint64_t id;
    struct entry *next;
    dependent_t *dependents;
} entry_t;

typedef struct folder {
    uint64_t watch;
    entry_t *entries;
} folder_t;

typedef struct resolution {
    links_t *links;
    os_handle_t queue;
    root_t *root;
    const char *name; /* of the dependent */
    int error;
    bool even_if_plain; /* the target is watched although no link leads to it */
} resolution_t;

static void *find_or_add(id_map_t *map, uint64_t id, size_t bytes, bool *added)
{
    uint64_t *object = id_map_find(map, id);
    *added = !object && (object = id_map_add_new(map, id, bytes));
    return object;
}

static uint64_t entry_id(int watch, const char *entry)
{
    return digest_add(name_id(entry), (uint64_t)watch);
}

static void watch_entry(resolution_t *resolution, const char *folder_path, const char *entry_name,
                        bool with_writes)
{
    int watch = file_watch_add(resolution->queue, *folder_path ? folder_path : "/", with_writes);
    if (watch < 0) {
        resolution->error = errno == ENOENT ? resolution->error : errno;
        return;
    }
    links_t *links = resolution->links;
    bool added;
    folder_t *folder = find_or_add(&links->folders, (uint64_t)watch, sizeof *folder, &added);
    entry_t *entry =
        folder ? find_or_add(&links->entries, entry_id(watch, entry_name), sizeof *entry, &added)
               : NULL;
    if (!entry)
        return;
    if (added) {
        entry->next = folder->entries;
        folder->entries = entry;
    }
    size_t name_bytes = strlen(resolution->name) + 1;
    uint64_t id =
        digest_add(digest_add(entry->id, name_id(resolution->name)), (uintptr_t)resolution->root);
    dependent_t *dependent =
        find_or_add(&links->dependents, id, sizeof *dependent + name_bytes, &added);
    if (added) {
        dependent->next = entry->dependents;
        dependent->root = resolution->root;
        memcpy(dependent->name, resolution->name, name_bytes);
        entry->dependents = dependent;
    }
}

static void replace(char **text, char *next)
{
    memory_free(*text);
    *text = next;
}

/* Takes over both texts. The kernel is left to make sense of "..". */
static void resolve(resolution_t *resolution, char *folder, char *rest)
{
    for (int followed = 0; folder && rest && *rest && followed < MAX_LINKS;) {
        size_t length = strcspn(rest, "/");
        const char *after = rest + length + strspn(rest + length, "/");
        char *path = text_format("%s/%.*s", folder, (int)length, rest);
        if (!path)
            break;
        char target[PATH_MAX];
        ssize_t got = readlink(path, target, sizeof target);
        bool is_plain = got < 0 && errno == EINVAL;
        if (got >= 0 || ((followed || resolution->even_if_plain) && (!is_plain || !*after))) {
            watch_entry(resolution, folder, path + strlen(folder) + 1,
                        *resolution->name && !*after);
            got = readlink(path, target, sizeof target); /* it may have changed meanwhile */
            is_plain = got < 0 && errno == EINVAL;
        }
        if (got > 0) {
            followed++;
            if (*target == '/')
                *folder = '\0';
            replace(&rest, text_format("%.*s/%s", (int)got, target, after));
        } else {
            replace(&rest, text_copy(is_plain ? after : ""));
            if (length)
                replace(&folder, text_copy(path));
        }
        memory_free(path);
    }
    memory_free(folder);
    memory_free(rest);
}

int links_follow(links_t *links, os_handle_t queue, root_t *root, const char *name)
{
    char *path = text_format("%s%s%s", root->path, *name ? "/" : "", name);
    if (!path)
        return 0;
    struct stat info;
    bool is_folder = !stat(path, &info) && S_ISDIR(info.st_mode);
    resolution_t resolution = {links, queue, root, .name = is_folder ? "" : name};
    char *start = *name ? strrchr(path, '/') : path;
    char *rest = text_copy(start + (*start == '/'));
    *start = '\0';
    resolve(&resolution, path, rest);
    return resolution.error;
}

int links_follow_file(links_t *links, os_handle_t queue, root_t *root, const char *path)
{
    resolution_t resolution = {links, queue, root, path, .even_if_plain = true};
    resolve(&resolution, text_copy(""), text_copy(path + (*path == '/')));
    return resolution.error;
}

static void forget_folder(links_t *links, folder_t *folder)
{
    for (entry_t *entry; folder && (entry = folder->entries);) {
        for (dependent_t *dependent; (dependent = entry->dependents);) {
            entry->dependents = dependent->next;
            memory_free(id_map_remove(&links->dependents, dependent->id));
        }
        folder->entries = entry->next;
        memory_free(id_map_remove(&links->entries, entry->id));
    }
    memory_free(folder);
}

void links_on_event(links_t *links, const file_event_t *event,
                    void (*visit)(root_t *root, const char *name, file_event_kind_t kind,
                                  void *user),
                    void *user)
{
    const folder_t *folder = id_map_find(&links->folders, (uint64_t)event->watch);
    bool moves = event->kind == FILE_ADDED || file_event_is_removal(event->kind);
    const entry_t *entry = NULL;
    if (folder && event->entry)
        entry = id_map_find(&links->entries, entry_id(event->watch, event->entry));
    else if (folder && moves)
        entry = folder->entries;
    for (; entry; entry = event->entry ? NULL : entry->next)
        for (const dependent_t *each = entry->dependents; each; each = each->next)
            if (moves || *each->name)
                visit(each->root, each->name, event->kind, user);
    if (event->kind == FILE_WATCH_ENDED)
        forget_folder(links, id_map_remove(&links->folders, (uint64_t)event->watch));
}

bool links_use_watch(const links_t *links, int watch)
{
    return id_map_find(&links->folders, (uint64_t)watch);
}

void links_clear(links_t *links)
{
    id_map_clear(&links->dependents, memory_free);
    id_map_clear(&links->entries, memory_free);
    id_map_clear(&links->folders, memory_free);
}
