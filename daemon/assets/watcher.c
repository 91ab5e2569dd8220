#include "daemon/assets/watcher.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/assets/links.h"
#include "daemon/assets/roots/folder.h"
#include "platform/file.h"
#include "platform/file_watch.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SETTLE_US 300000
#define SETTLE_AFTER_REMOVAL_US 600000 /* the file may be about to be made again */
#define TICK_US 50000                  /* changes that settle within it share one pass */
#define NEVER INT64_MAX

/* A folder, or a root that is a file. Links and overlapping roots can give one several names. */
typedef struct place {
    struct place *next;
    root_t *root;
    char name[];
} place_t;

typedef struct watched {
    uint64_t descriptor;
    place_t *places;
} watched_t;

/* A change that has yet to settle. An empty name stands for the root itself. */
typedef struct change {
    uint64_t id;
    root_t *root;
    int64_t due_us;
    int64_t written_us;
    bool unclosed;
    char name[];
} change_t;

typedef struct watcher {
    watcher_options_t options;
    os_handle_t queue;
    id_map_t watched;
    id_map_t changes;
    int64_t next_pass_us;
    links_t links;
    memory_mark_t mark; /* an allocation that has failed since may have cost a watch or a change */
} watcher_t;

/* What a walk, or a pass over one of the maps, carries along. */
typedef struct visit {
    watcher_t *watcher;
    root_t *root;
    const char *name;
    int64_t now_us;
    void **found;
    size_t count, capacity;
} visit_t;

static void report(const watcher_t *watcher, const char *name)
{
    watcher->options.changed(name, watcher->options.user);
}

static void warn(watcher_t *watcher, const char *path, int error)
{
    bool over_limit = error == ENOSPC || error == EMFILE;
    if (!*watcher->options.failed)
        log_line(watcher->options.logger, "changes under %s will not be reloaded: %s", path,
                 over_limit ? file_watch_limit_advice : strerror(error));
    *watcher->options.failed = true;
}

static void plan_pass(watcher_t *watcher, const change_t *change)
{
    watcher->next_pass_us = MIN(watcher->next_pass_us, change->due_us + TICK_US);
}

static void note_change(watcher_t *watcher, root_t *root, const char *name, file_event_kind_t kind)
{
    uint64_t id = digest_add(name_id(name), (uintptr_t)root);
    change_t *change = id_map_find(&watcher->changes, id);
    if (!change) {
        if (!(change = id_map_add_new(&watcher->changes, id, sizeof *change + strlen(name) + 1)))
            return;
        change->root = root;
    }
    memcpy(change->name, name, strlen(name) + 1);
    change->written_us = clock_now_us();
    change->due_us =
        change->written_us + (file_event_is_removal(kind) ? SETTLE_AFTER_REMOVAL_US : SETTLE_US);
    plan_pass(watcher, change);
    if (kind != FILE_TOUCHED)
        change->unclosed = kind == FILE_WRITTEN;
}

static bool add_place(watcher_t *watcher, root_t *root, const char *path, const char *name)
{
    int descriptor = file_watch_add(watcher->queue, path, true);
    if (descriptor < 0) {
        if (errno != ENOENT)
            warn(watcher, path, errno);
        return false;
    }
    watched_t *watched = id_map_find(&watcher->watched, (uint64_t)descriptor);
    if (!watched &&
        !(watched = id_map_add_new(&watcher->watched, (uint64_t)descriptor, sizeof *watched)))
        return false;
    for (const place_t *known = watched->places; known; known = known->next)
        if (known->root == root && !strcmp(known->name, name))
            return true;
    place_t *place = memory_zeroed(1, sizeof *place + strlen(name) + 1);
    if (!place)
        return false;
    place->next = watched->places;
    place->root = root;
    memcpy(place->name, name, strlen(name) + 1);
    watched->places = place;
    return true;
}

static bool add_folder(const char *path, const char *name, void *user)
{
    visit_t *visit = user;
    return !*visit->watcher->options.stopping && add_place(visit->watcher, visit->root, path, name);
}

static void note_new_file(const char *name, void *user)
{
    visit_t *visit = user;
    note_change(visit->watcher, visit->root, name, FILE_ADDED);
}

static void follow_link(watcher_t *watcher, root_t *root, const char *name)
{
    int error = links_follow(&watcher->links, watcher->queue, root, name);
    if (error)
        warn(watcher, root->path, error);
}

static void add_link(const char *name, void *user)
{
    visit_t *visit = user;
    follow_link(visit->watcher, visit->root, name);
}

static void add_pack(const char *path, void *user)
{
    visit_t *visit = user;
    watcher_t *watcher = visit->watcher;
    int error = links_follow_file(&watcher->links, watcher->queue, visit->root, path);
    if (error)
        warn(watcher, path, error);
}

/* A new folder may have been filled before it could be watched. */
static void add_tree(watcher_t *watcher, root_t *root, const char *name, bool is_new)
{
    visit_t visit = {.watcher = watcher, .root = root};
    follow_link(watcher, root, name);
    if (root->kind->each_pack)
        root->kind->each_pack(root, add_pack, &visit);
    if (root_is_file(root))
        add_place(watcher, root, root->path, "");
    else
        folder_walk(
            root->path, name,
            &(folder_visitor_t){add_folder, is_new ? note_new_file : NULL, &visit, add_link});
}

static void watched_destroy(void *object)
{
    watched_t *watched = object;
    for (place_t *place; watched && (place = watched->places); memory_free(place))
        watched->places = place->next;
    memory_free(watched);
}

static void drop_places_below(void *object, void *user)
{
    watched_t *watched = object;
    visit_t *visit = user;
    size_t length = strlen(visit->name), before = visit->count;
    for (place_t **link = &watched->places, *place; (place = *link);) {
        if (place->root == visit->root && !strncmp(place->name, visit->name, length) &&
            (!length || !place->name[length] || place->name[length] == '/')) {
            *link = place->next;
            memory_free(place);
            visit->count++;
        } else {
            link = &place->next;
        }
    }
    if (visit->count > before && !watched->places &&
        !links_use_watch(&visit->watcher->links, (int)watched->descriptor))
        file_watch_remove(visit->watcher->queue, (int)watched->descriptor);
}

static void drop_tree(watcher_t *watcher, root_t *root, const char *name)
{
    visit_t visit = {.watcher = watcher, .root = root, .name = name};
    id_map_each(&watcher->watched, drop_places_below, &visit);
}

static bool is_folder(root_t *root, const char *name)
{
    struct stat info;
    char *path = text_format("%s/%s", root->path, name);
    bool folder = path && !stat(path, &info) && S_ISDIR(info.st_mode);
    memory_free(path);
    return folder;
}

static void on_entry_event(watcher_t *watcher, root_t *root, const char *name,
                           const file_event_t *event)
{
    if (event->kind == FILE_ADDED && (event->is_folder || is_folder(root, name))) {
        add_tree(watcher, root, name, true);
    } else if (!event->is_folder) {
        note_change(watcher, root, name, event->kind);
    } else if (event->kind == FILE_MOVED_AWAY) { /* what it held is no longer known */
        drop_tree(watcher, root, name);
        note_change(watcher, root, "", event->kind);
    }
}

static const place_t *place_at(const watcher_t *watcher, int descriptor, size_t index)
{
    const watched_t *watched = id_map_find(&watcher->watched, (uint64_t)descriptor);
    const place_t *place = watched ? watched->places : NULL;
    for (; place && index; index--)
        place = place->next;
    return place;
}

static void on_link_event(root_t *root, const char *name, file_event_kind_t kind, void *user)
{
    note_change(user, root, root_is_file(root) ? "" : name, kind);
}

static void on_event(const file_event_t *event, void *user)
{
    watcher_t *watcher = user;
    const roots_t *roots = watcher->options.roots;
    for (size_t i = 0; event->kind == FILE_EVENTS_LOST && i < roots->count; i++)
        if (roots->list[i]->path)
            note_change(watcher, roots->list[i], "", event->kind);
    if (event->kind == FILE_WATCH_ENDED)
        watched_destroy(id_map_remove(&watcher->watched, (uint64_t)event->watch));
    links_on_event(&watcher->links, event, on_link_event, watcher);

    /* Handling an event can add and drop places, so none is held across it. */
    const place_t *place;
    for (size_t i = 0; (place = place_at(watcher, event->watch, i)); i++) {
        if (event->entry) {
            char *name = text_format("%s%s%s", place->name, *place->name ? "/" : "", event->entry);
            if (name && folder_name_is_asset(name))
                on_entry_event(watcher, place->root, name, event);
            memory_free(name);
        } else if (!*place->name &&
                   (root_is_file(place->root) || file_event_is_removal(event->kind))) {
            note_change(watcher, place->root, "", event->kind);
        }
    }
}

typedef struct writer_search {
    bool unclosed; /* the answer where the system gives none */
    bool found;
} writer_search_t;

static void look_for_writer(const char *path, void *user)
{
    writer_search_t *search = user;
    struct stat info;
    if (stat(path, &info) || !S_ISREG(info.st_mode))
        return;
    int fd = open(path, DISK_SOURCE_FLAGS);
    if (fd < 0) {
        search->found |= errno == EBUSY; /* on Windows, a writer may keep readers out */
        return;
    }
    file_writers_t writers = file_writers(fd);
    close(fd);
    search->found |=
        writers == FILE_WRITERS_UNKNOWN ? search->unclosed : writers == FILE_HAS_WRITER;
}

static bool is_being_written(const change_t *change, int64_t now_us)
{
    if (now_us - change->written_us > DISK_WRITER_TIMEOUT_US + SETTLE_US)
        return false;
    root_t *root = change->root;
    writer_search_t search = {.unclosed = change->unclosed};
    char *path = text_format("%s%s%s", root->path, *change->name ? "/" : "", change->name);
    if (path)
        look_for_writer(path, &search);
    memory_free(path);
    if (root->kind->each_pack)
        root->kind->each_pack(root, look_for_writer, &search);
    return search.found;
}

/* The root may be another file or folder by now. False while there is none: nothing is left to
 * watch then, so the change stays pending until the root is back. */
static bool renew_root(watcher_t *watcher, root_t *root)
{
    if (access(root->path, F_OK))
        return false;
    if (root_is_file(root))
        root->kind->refresh(root); /* it may have other packs to watch by now */
    drop_tree(watcher, root, "");
    add_tree(watcher, root, "", false);
    if (root_is_file(root))
        root->kind->each_change(root, watcher->options.changed, watcher->options.user);
    else
        report(watcher, NULL);
    return true;
}

/* If it is a link, it may lead elsewhere by now, even to a folder. */
static void renew_name(watcher_t *watcher, root_t *root, const char *name)
{
    if (is_folder(root, name))
        add_tree(watcher, root, name, true);
    else
        follow_link(watcher, root, name);
    report(watcher, name);
}

static void collect_if_due(void *object, void *user)
{
    visit_t *visit = user;
    if (((change_t *)object)->due_us > visit->now_us) {
        plan_pass(visit->watcher, object);
        return;
    }
    if (RESERVE(visit->found, visit->capacity, visit->count + 1))
        visit->found[visit->count++] = object;
}

static int compare_due(const void *a, const void *b)
{
    const change_t *first = *(void *const *)a, *second = *(void *const *)b;
    return (first->due_us > second->due_us) - (first->due_us < second->due_us);
}

static void report_settled(watcher_t *watcher)
{
    visit_t due = {.watcher = watcher, .now_us = clock_now_us()};
    watcher->next_pass_us = NEVER;
    id_map_each(&watcher->changes, collect_if_due, &due);
    if (due.count)
        qsort(due.found, due.count, sizeof *due.found, compare_due);
    for (size_t i = 0; i < due.count && !*watcher->options.stopping; i++) {
        change_t *change = due.found[i];
        if (is_being_written(change, due.now_us) ||
            (!*change->name && !renew_root(watcher, change->root))) {
            change->due_us = due.now_us + SETTLE_US;
            plan_pass(watcher, change);
            continue;
        }
        if (*change->name)
            renew_name(watcher, change->root, change->name);
        memory_free(id_map_remove(&watcher->changes, change->id));
    }
    memory_free(due.found);
    if (!watcher->changes.count)
        id_map_clear(&watcher->changes, NULL);
}

/* After a failed allocation: watches everything anew, and if that works, reports any file. */
static void start_over(watcher_t *watcher)
{
    memory_mark_t mark = memory_mark();
    const roots_t *roots = watcher->options.roots;
    for (size_t i = 0; i < roots->count; i++) {
        root_t *root = roots->list[i];
        if (root_is_file(root))
            root->kind->refresh(root);
        if (root->path)
            add_tree(watcher, root, "", false);
    }
    if (memory_failed_since(mark))
        return;
    watcher->mark = mark;
    report(watcher, NULL);
}

static void serve(watcher_t *watcher)
{
    watcher->next_pass_us = NEVER;
    while (!*watcher->options.stopping) {
        bool incomplete = memory_failed_since(watcher->mark);
        if (incomplete)
            watcher->next_pass_us = MIN(watcher->next_pass_us, clock_now_us() + SETTLE_US);
        int64_t wait_us = watcher->next_pass_us - clock_now_us();
        int timeout_ms = watcher->next_pass_us == NEVER ? -1 : (int)(wait_us / 1000 + 1);
        if (wait_us <= 0 && incomplete)
            start_over(watcher);
        if (wait_us <= 0)
            report_settled(watcher);
        else
            file_watch_wait(watcher->queue, watcher->options.wakeup, timeout_ms, on_event, watcher);
    }
}

void watcher_run(const watcher_options_t *options)
{
    watcher_t watcher = {
        .options = *options, .queue = file_watch_create_queue(), .mark = memory_mark()};
    if (!os_handle_is_open(watcher.queue)) {
        warn(&watcher, "the asset roots", errno);
        *options->ready = true;
        return;
    }
    for (size_t i = 0; i < options->roots->count; i++)
        if (options->roots->list[i]->path)
            add_tree(&watcher, options->roots->list[i], "", false);
    *options->ready = true;
    serve(&watcher);
    os_handle_close(&watcher.queue);
    id_map_clear(&watcher.watched, watched_destroy);
    id_map_clear(&watcher.changes, memory_free);
    links_clear(&watcher.links);
}
