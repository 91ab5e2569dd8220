#include "daemon/assets/roots/callbacks.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <pthread.h>
#include <uv.h>

typedef struct listed_name {
    uint64_t id;
    char name[];
} listed_name_t;

typedef struct callback_root {
    root_t root;
    streamd_root game;
    uint64_t run_stamp;   /* for files that have none, so that no later run trusts it */
    pthread_mutex_t lock; /* for the rest; never held across a callback */
    id_map_t spellings;   /* the listed names that are not in lower case */
    bool listed;
} callback_root_t;

typedef struct callback_file {
    callback_root_t *root;
    streamd_root_file found;
    bool changed; /* as `read` has said */
    char name[];
} callback_file_t;

/* ---- Listing ---- */

static void add_name(void *list, const char *name)
{
    id_map_t *names = list;
    if (!name || !name_is_valid_asset(name) || id_map_find(names, name_id(name)))
        return;
    size_t bytes = strlen(name) + 1;
    listed_name_t *listed = id_map_add_new(names, name_id(name), sizeof *listed + bytes);
    if (listed)
        memcpy(listed->name, name, bytes);
}

static void keep_spelling(void *object, void *spellings)
{
    const listed_name_t *listed = object;
    if (!name_is_folded(listed->name))
        add_name(spellings, listed->name);
}

typedef struct listing {
    root_visitor_t *visit;
    void *user;
} listing_t;

static void visit_listed(void *object, void *user)
{
    const listing_t *listing = user;
    listing->visit(((const listed_name_t *)object)->name, listing->user);
}

/* The names are collected first, since the game may hold a lock of its own while it lists them. */
static void each_name(root_t *base, root_visitor_t *visit, void *user)
{
    callback_root_t *root = (callback_root_t *)base;
    if (!root->game.list)
        return;
    memory_mark_t mark = memory_mark();
    id_map_t names = {0}, spellings = {0};
    root->game.list(root->game.user, add_name, &names);
    id_map_each(&names, keep_spelling, &spellings);
    pthread_mutex_lock(&root->lock);
    id_map_clear(&root->spellings, memory_free);
    root->spellings = spellings;
    root->listed = !memory_failed_since(mark);
    pthread_mutex_unlock(&root->lock);
    if (visit)
        id_map_each(&names, visit_listed, &(listing_t){visit, user});
    id_map_clear(&names, memory_free);
}

static bool copy_listed_spelling(callback_root_t *root, const char *name, char *spelling)
{
    pthread_mutex_lock(&root->lock);
    if (!root->listed) {
        pthread_mutex_unlock(&root->lock);
        each_name(&root->root, NULL, NULL);
        pthread_mutex_lock(&root->lock);
    }
    const listed_name_t *listed = id_map_find(&root->spellings, name_id(name));
    bool found = listed && names_equal(listed->name, name);
    if (found)
        memcpy(spelling, listed->name, strlen(listed->name) + 1);
    pthread_mutex_unlock(&root->lock);
    return found;
}

/* ---- Finding and reading ---- */

static streamd_status ask(const callback_root_t *root, const char *name, streamd_root_file *found)
{
    *found = (streamd_root_file){.size = sizeof *found, .name = name};
    return root->game.find(root->game.user, found);
}

static uint64_t stamp_of(const callback_root_t *root, const char *name,
                         const streamd_root_file *found)
{
    return digest_add(digest_add(name_id(name), found->bytes),
                      found->stamp ? found->stamp : digest_add(root->run_stamp, found->id));
}

static streamd_status find(root_t *base, const char *name, found_file_t *file, failure_t *failure)
{
    callback_root_t *root = (callback_root_t *)base;
    char *spelling = file->path;
    size_t bytes = strlen(name) + 1;
    for (size_t i = 0; i < bytes; i++)
        spelling[i] = name_fold(name[i]);
    streamd_root_file found;
    streamd_status status = ask(root, spelling, &found);
    if (status == STREAMD_ERROR_NOT_FOUND && !name_is_folded(name))
        status = ask(root, memcpy(spelling, name, bytes), &found);
    if (status == STREAMD_ERROR_NOT_FOUND && copy_listed_spelling(root, name, spelling))
        status = ask(root, spelling, &found);
    if (status == STREAMD_ERROR_NOT_FOUND)
        return status;
    if (status != STREAMD_OK)
        return REFUSE(STREAMD_ERROR_READ, failure,
                      "the game's find callback returned %d for %s; check the game's pack",
                      (int)status, name);
    file->bytes = found.bytes;
    file->stamp = file->content = stamp_of(root, name, &found);
    file->place = found.id;
    file->state.stamp = found.stamp;
    return STREAMD_OK;
}

static bool read_parts(const open_file_t *opened, uint64_t offset, const struct iovec *parts,
                       int count)
{
    callback_file_t *file = opened->handle;
    const streamd_root *game = &file->root->game;
    for (const struct iovec *part = parts; part < parts + count; offset += part++->iov_len) {
        streamd_status status = part->iov_len ? game->read(game->user, &file->found, offset,
                                                           part->iov_base, part->iov_len)
                                              : STREAMD_OK;
        if (status != STREAMD_OK) {
            file->changed |= status == STREAMD_ERROR_CHANGED;
            errno = status == STREAMD_ERROR_BAD_FILE ? EBADMSG : EIO;
            return false;
        }
    }
    return true;
}

static bool is_unchanged(const open_file_t *opened)
{
    const callback_file_t *file = opened->handle;
    streamd_root_file now;
    return !file->changed && ask(file->root, file->name, &now) == STREAMD_OK &&
           now.bytes == opened->bytes && now.stamp == opened->state.stamp;
}

static void close_file(const open_file_t *opened)
{
    callback_file_t *file = opened->handle;
    const streamd_root *game = &file->root->game;
    if (file->found.state && game->close)
        game->close(game->user, &file->found);
    memory_free(file);
}

static streamd_status open_asset(const found_file_t *found, const char *name, open_file_t *opened,
                                 failure_t *failure)
{
    static const file_access_t access = {read_parts, is_unchanged, close_file};
    size_t bytes = strlen(found->path) + 1;
    callback_file_t *file = memory_zeroed(1, sizeof *file + bytes);
    if (!file)
        return disk_refuse_read(name, ENOMEM, failure);
    file->root = (callback_root_t *)found->root;
    file->found = (streamd_root_file){.size = sizeof file->found,
                                      .name = memcpy(file->name, found->path, bytes),
                                      .bytes = found->bytes,
                                      .stamp = found->state.stamp,
                                      .id = found->place};
    opened->access = &access;
    opened->handle = file;
    return STREAMD_OK;
}

static void destroy(root_t *base)
{
    callback_root_t *root = (callback_root_t *)base;
    id_map_clear(&root->spellings, memory_free);
    pthread_mutex_destroy(&root->lock);
    memory_free(root);
}

root_t *callbacks_create(const streamd_root *callbacks, failure_t *failure)
{
    static const root_kind_t kind = {find, open_asset, each_name, .destroy = destroy};
    callback_root_t *root = NEW(callback_root_t);
    if (!root) {
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    *root = (callback_root_t){{.kind = &kind}, .game = *callbacks};
    if (uv_random(NULL, NULL, &root->run_stamp, sizeof root->run_stamp, 0, NULL))
        root->run_stamp = uv_hrtime();
    pthread_mutex_init(&root->lock, NULL);
    return &root->root;
}
