/* An open folder keeps those above it from being renamed. So only the top of each tree is opened,
 * with all below it, and a watch is just a path that events are sorted by. */
#include "platform/file_watch.h"

#include "platform/windows/system.h"

#define EVENT_BYTES 32768 /* a network folder takes at most 64 KiB */
#define CHANGES                                                                                    \
    (FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_DIR_NAME | FILE_NOTIFY_CHANGE_SIZE |        \
     FILE_NOTIFY_CHANGE_LAST_WRITE)

const char file_watch_limit_advice[] = "the system is out of handles; close some programs";

typedef struct tree {
    OVERLAPPED request;
    struct tree *next;
    struct tree *above; /* of a deep one: tells when its top folder is renamed */
    HANDLE folder;
    bool deep;
    bool waiting;
    bool gone;          /* its top folder */
    DWORD error, bytes; /* of the last request */
    size_t watches;
    _Alignas(8) char events[EVENT_BYTES];
    char path[];
} tree_t;

typedef struct watch {
    uint64_t hash; /* of the path */
    int number;
    bool is_folder;
    tree_t *tree;
} watch_t;

typedef struct queue {
    object_t object;
    tree_t *trees;
    watch_t *watches;
    size_t count, capacity;
    int last_number;
} queue_t;

typedef struct visitor {
    void (*visit)(const file_event_t *event, void *user);
    void *user;
} visitor_t;

/* Paths come from the file system, and so have its letter case. */
static uint64_t hash_of(const char *path, size_t length)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = ((hash ^ hash >> 29) + (unsigned char)path[i]) * 0x9e3779b97f4a7c15U;
    return hash;
}

/* A copy, with the number zero if there is none: a visitor may add and remove watches. */
static watch_t find_watch(const queue_t *queue, const char *path, size_t length)
{
    uint64_t hash = hash_of(path, length);
    for (size_t i = 0; i < queue->count; i++)
        if (queue->watches[i].hash == hash)
            return queue->watches[i];
    return (watch_t){0};
}

static void CALLBACK on_completed(DWORD error, DWORD bytes, OVERLAPPED *request)
{
    tree_t *tree = (tree_t *)request;
    tree->waiting = false;
    tree->error = error;
    tree->bytes = bytes;
}

static bool ask_for_events(tree_t *tree)
{
    tree->waiting = ReadDirectoryChangesW(tree->folder, tree->events, sizeof tree->events,
                                          tree->deep, CHANGES, NULL, &tree->request, on_completed);
    return tree->waiting || system_failed();
}

static void close_tree(tree_t *tree)
{
    if (tree->folder != INVALID_HANDLE_VALUE) {
        CancelIo(tree->folder);
        while (tree->waiting)
            SleepEx(INFINITE, TRUE);
        CloseHandle(tree->folder);
    }
    free(tree);
}

static void close_unused_trees(queue_t *queue)
{
    for (tree_t **link = &queue->trees, *tree; (tree = *link);) {
        if (tree->watches) {
            link = &tree->next;
        } else {
            *link = tree->next;
            if (tree->above)
                tree->above->watches--;
            close_tree(tree);
        }
    }
}

static void destroy_queue(object_t *object)
{
    queue_t *queue = (queue_t *)object;
    for (tree_t *tree; (tree = queue->trees); close_tree(tree))
        queue->trees = tree->next;
    free(queue->watches);
}

os_handle_t file_watch_create_queue(void)
{
    return handle_of_object(object_create(sizeof(queue_t), destroy_queue, NULL));
}

/* One that reports on the entries of the folder whose path is the first `length` bytes. */
static tree_t *tree_for(queue_t *queue, const char *path, size_t length, bool deep)
{
    for (tree_t *tree = queue->trees; tree; tree = tree->next) {
        size_t top = strlen(tree->path);
        if (tree->watches && !tree->gone && top <= length && !strncmp(tree->path, path, top) &&
            (top == length ? tree->deep || !deep : tree->deep && path[top] == '/'))
            return tree;
    }
    tree_t *tree = calloc(1, sizeof *tree + length + 1);
    if (!tree)
        return NULL;
    memcpy(tree->path, path, length);
    tree->deep = deep;
    wide_path_t wide;
    tree->folder = path_widen(tree->path, &wide)
                       ? CreateFileW(wide.text, FILE_LIST_DIRECTORY, SHARE_ALL, NULL, OPEN_EXISTING,
                                     FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OVERLAPPED, NULL)
                       : INVALID_HANDLE_VALUE;
    if (!ask_for_events(tree)) {
        close_tree(tree);
        return NULL;
    }
    const char *slash = strrchr(tree->path, '/');
    if (deep && slash && (tree->above = tree_for(queue, path, (size_t)(slash - tree->path), false)))
        tree->above->watches++;
    tree->next = queue->trees;
    return queue->trees = tree;
}

int file_watch_add(os_handle_t queue, const char *path, bool with_writes)
{
    (void)with_writes;
    queue_t *own = object_of(queue);
    char real[PATH_MAX];
    struct stat info;
    if (!realpath(path, real) || stat(real, &info))
        return -1;
    size_t length = strlen(real) - (real[strlen(real) - 1] == '/');
    watch_t known = find_watch(own, real, length);
    if (known.number)
        return known.number;
    if (own->count == own->capacity) {
        watch_t *more = reallocarray(own->watches, 2 * own->count + 16, sizeof *more);
        if (!more)
            return -1;
        own->watches = more;
        own->capacity = 2 * own->count + 16;
    }
    bool is_folder = S_ISDIR(info.st_mode);
    tree_t *tree =
        tree_for(own, real, is_folder ? length : (size_t)(basename(real) - 1 - real), is_folder);
    if (!tree)
        return -1;
    tree->watches++;
    own->watches[own->count++] =
        (watch_t){hash_of(real, length), ++own->last_number, is_folder, tree};
    return own->last_number;
}

/* A tree that this leaves unused is closed by the next wait: its events may be being visited. */
void file_watch_remove(os_handle_t queue, int watch)
{
    queue_t *own = object_of(queue);
    for (size_t i = 0; i < own->count; i++)
        if (own->watches[i].number == watch) {
            own->watches[i].tree->watches--;
            own->watches[i] = own->watches[--own->count];
        }
}

static void end_watch(queue_t *queue, watch_t watch, const visitor_t *visitor)
{
    file_watch_remove(handle_of_object(queue), watch.number);
    visitor->visit(&(file_event_t){FILE_DELETED, watch.number, NULL, watch.is_folder},
                   visitor->user);
    visitor->visit(&(file_event_t){.kind = FILE_WATCH_ENDED, watch.number}, visitor->user);
}

static void end_tree(queue_t *queue, const tree_t *tree, const visitor_t *visitor)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->watches[i].tree == tree) {
            end_watch(queue, queue->watches[i], visitor);
            i = SIZE_MAX; /* the list has changed, so start again */
        }
}

static void report(queue_t *queue, const tree_t *tree, const char *path, DWORD action,
                   const visitor_t *visitor)
{
    const char *entry = basename(path);
    watch_t own = find_watch(queue, path, strlen(path));
    watch_t parent = find_watch(queue, path, (size_t)(entry - 1 - path));
    /* Windows says the same of a deleted folder as of one moved away with all that it holds. */
    file_event_kind_t kind = action == FILE_ACTION_MODIFIED ? FILE_WRITTEN
                             : action == FILE_ACTION_ADDED || action == FILE_ACTION_RENAMED_NEW_NAME
                                 ? FILE_ADDED
                                 : FILE_MOVED_AWAY;
    if (parent.number && parent.tree == tree)
        visitor->visit(&(file_event_t){kind, parent.number, entry, own.is_folder}, visitor->user);
    if (own.number && own.tree == tree && kind == FILE_MOVED_AWAY)
        end_watch(queue, own, visitor);
    else if (own.number && own.tree->above == tree && kind == FILE_MOVED_AWAY)
        end_tree(queue, own.tree, visitor);
    else if (own.number && !own.is_folder)
        visitor->visit(&(file_event_t){.kind = kind, own.number}, visitor->user);
}

static void take_events(queue_t *queue, tree_t *tree, const visitor_t *visitor)
{
    bool lost = tree->error ? tree->error == ERROR_NOTIFY_ENUM_DIR : !tree->bytes;
    if (lost)
        visitor->visit(&(file_event_t){.kind = FILE_EVENTS_LOST, -1}, visitor->user);
    char path[PATH_MAX];
    size_t top = (size_t)snprintf(path, sizeof path, "%s/", tree->path);
    for (const char *at = tree->error || lost ? NULL : tree->events; at;) {
        const FILE_NOTIFY_INFORMATION *event = (const void *)at;
        if (top < sizeof path - 1 &&
            path_narrow(event->FileName, event->FileNameLength / 2, path + top, sizeof path - top))
            report(queue, tree, path, event->Action, visitor);
        at = event->NextEntryOffset ? at + event->NextEntryOffset : NULL;
    }
    tree->gone = (tree->error && !lost) || !ask_for_events(tree);
    if (tree->gone)
        end_tree(queue, tree, visitor);
}

void file_watch_wait(os_handle_t queue, os_handle_t wakeup, int timeout_ms,
                     void (*visit)(const file_event_t *event, void *user), void *user)
{
    queue_t *own = object_of(queue);
    close_unused_trees(own);
    for (const tree_t *tree = own->trees; tree; tree = tree->next)
        timeout_ms = tree->waiting || tree->gone ? timeout_ms : 0;
    WaitForSingleObjectEx(system_handle(wakeup), (DWORD)timeout_ms, TRUE);
    for (tree_t *tree = own->trees; tree; tree = tree->next)
        if (!tree->waiting && !tree->gone)
            take_events(own, tree, &(visitor_t){visit, user});
}
