#include "daemon/assets/roots/index.h"

#include "base/memory.h"
#include "daemon/assets/roots/index_table.h"
#include "daemon/assets/roots/packs.h"
#include "platform/file.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <inttypes.h>
#include <unistd.h>

/* A pack's `bytes` and `content` are from when the table was read, and its `stamp` from when its
 * assets were last reported as changed. */
typedef struct index {
    root_t root;
    packs_t packs;
    const logger_t *logger;
    _Atomic uint64_t stamp;  /* of the file as last read, well or not; zero if it is gone */
    pthread_mutex_t reading; /* held across disk reads, by whoever may change the table */
    pthread_mutex_t lock;    /* for the rest; never held across a disk read */
    index_table_t table;
    bool outdated; /* the file has changed since, and cannot be read */
    bool lost_rows;
} index_t;

typedef struct listing {
    index_t *index;
    bool only_changed;
    root_visitor_t *visit;
    void *user;
} listing_t;

bool index_is_meant(const char *path)
{
    const char *extension = strrchr(path, '.');
    if (extension && (names_equal(extension, ".csv") || names_equal(extension, ".tsv")))
        return true;
    sheet_t *sheet = sheet_open(path);
    if (!sheet)
        return false;
    bool meant = index_sheet_has_header(sheet);
    sheet_close(sheet, &(failure_t){""});
    return meant;
}

/* ---- Checking rows against their packs ---- */

static bool lies_within(const index_row_t *row, uint64_t pack_bytes)
{
    return (uint64_t)row->offset + (uint64_t)row->length <= pack_bytes;
}

static streamd_status refuse_pack(const index_t *index, unsigned line, const char *pack, int error,
                                  failure_t *failure)
{
    failure_t cause;
    packs_describe(error, &cause);
    return REFUSE(disk_is_out_of_descriptors(error) ? STREAMD_ERROR_SYSTEM : STREAMD_ERROR_READ,
                  failure, "%s:%u: file '%s' %s", index->root.path, line, pack, cause.text);
}

static streamd_status refuse_row(const index_t *index, const index_row_t *row, const char *pack,
                                 uint64_t pack_bytes, failure_t *failure)
{
    return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                  "%s:%u: offset %" PRIu64 " and length %" PRIu64 " go past the end of '%s', which "
                  "has %" PRIu64 " bytes; write the index again for this pack",
                  index->root.path, (unsigned)row->line, (uint64_t)row->offset,
                  (uint64_t)row->length, pack, pack_bytes);
}

/* Notes the state of every pack. Describes the first that is wrong, or else the first such row. */
static bool check_packs(index_t *index, index_table_t *table, failure_t *failure)
{
    bool good = true;
    for (size_t i = 0; i < table->pack_count; i++) {
        index_pack_t *pack = table->packs[i];
        struct stat info;
        int error = packs_check(&index->packs, pack->name, &info);
        if (error && good)
            refuse_pack(index, pack->line, pack->name, error, failure);
        good &= !error;
        if (!error) {
            pack->bytes = (uint64_t)info.st_size;
            pack->content = disk_state_of(&info).content;
            pack->stamp = disk_state_of(&info).stamp;
        }
    }
    const index_row_t *first = NULL;
    for (size_t i = 0; good && i < table->count; i++) {
        const index_row_t *row = &table->rows[i];
        if (!lies_within(row, table->packs[row->pack]->bytes) &&
            (!first || row->line < first->line))
            first = row;
    }
    if (first)
        refuse_row(index, first, table->packs[first->pack]->name, table->packs[first->pack]->bytes,
                   failure);
    return good && !first;
}

/* ---- Following the file ---- */

/* Zero unless it is a regular file. */
static disk_state_t state_now(const index_t *index)
{
    struct stat info;
    return stat(index->root.path, &info) || !S_ISREG(info.st_mode) ? (disk_state_t){0}
                                                                   : disk_state_of(&info);
}

static void replace_table(index_t *index, index_table_t *table)
{
    index_table_t old = index->table;
    size_t survivors = 0;
    pthread_mutex_lock(&index->lock);
    for (size_t i = 0; i < table->count; i++) {
        index_row_t *row = &table->rows[i];
        const index_row_t *was = index_table_find(&old, row->id);
        row->changed = !was || was->changed || was->offset != row->offset ||
                       was->length != row->length ||
                       old.packs[was->pack]->stamp != table->packs[row->pack]->stamp;
        survivors += was != NULL;
    }
    index->lost_rows |= survivors < old.count;
    index->table = *table;
    index->outdated = false;
    pthread_mutex_unlock(&index->lock);
    index_table_clear(&old);
}

/* Half of a CSV file is often a valid one, with a wrong last number. */
static bool is_ready_to_read(const index_t *index, const disk_state_t *state)
{
    disk_await_tick(state);
    int fd = open(index->root.path, DISK_SOURCE_FLAGS);
    if (fd < 0)
        return errno != EBUSY && !disk_is_out_of_descriptors(errno);
    bool written =
        disk_age_us(state) < DISK_WRITER_TIMEOUT_US && file_writers(fd) == FILE_HAS_WRITER;
    close(fd);
    return !written;
}

static bool read_again(index_t *index, const disk_state_t *state)
{
    index_table_t table = {0};
    failure_t failure;
    memory_mark_t mark = memory_mark();
    if (state->stamp && !is_ready_to_read(index, state))
        return false;
    bool read = !state->stamp || index_table_read(&table, sheet_open(index->root.path), &failure);
    if (memory_failed_since(mark) || state_now(index).stamp != state->stamp) {
        index_table_clear(&table);
        return false;
    }
    if (read) {
        if (!check_packs(index, &table, &failure))
            log_line(index->logger, "%s", failure.text);
        replace_table(index, &table);
    } else {
        log_line(index->logger, "%s; until then, the index is used as it was", failure.text);
        pthread_mutex_lock(&index->lock);
        index->outdated = true;
        pthread_mutex_unlock(&index->lock);
    }
    index->stamp = state->stamp;
    return read;
}

static bool refresh(root_t *root)
{
    index_t *index = (index_t *)root;
    uint64_t known = index->stamp;
    if (state_now(index).stamp == known)
        return false;
    pthread_mutex_lock(&index->reading);
    disk_state_t state = state_now(index);
    bool changed = state.stamp == index->stamp ? state.stamp != known : read_again(index, &state);
    pthread_mutex_unlock(&index->reading);
    return changed;
}

/* ---- Finding and opening ---- */

/* A copy, which outlasts the table. */
typedef struct found_row {
    index_row_t row;
    bool outdated;
    uint64_t pack_content;
    char pack[NAME_MAX_BYTES + 1];
} found_row_t;

static bool look_up(index_t *index, uint64_t id, found_row_t *found)
{
    pthread_mutex_lock(&index->lock);
    const index_row_t *row = index_table_find(&index->table, id);
    if (row) {
        const index_pack_t *pack = index->table.packs[row->pack];
        found->row = *row;
        found->outdated = index->outdated;
        found->pack_content = pack->content;
        memcpy(found->pack, pack->name, strlen(pack->name) + 1);
    }
    pthread_mutex_unlock(&index->lock);
    return row;
}

static streamd_status find(root_t *root, const char *name, found_file_t *file, failure_t *failure)
{
    index_t *index = (index_t *)root;
    uint64_t id = name_id(name);
    found_row_t found;
    if (!look_up(index, id, &found) || (refresh(root) && !look_up(index, id, &found)))
        return STREAMD_ERROR_NOT_FOUND;
    const index_row_t *row = &found.row;
    if (row->check != (name_check(name) & INDEX_CHECK_MASK))
        return STREAMD_ERROR_ID_CLASH;

    struct stat info;
    int error = packs_find(&index->packs, found.pack, file->path, &info);
    if (!error && !lies_within(row, (uint64_t)info.st_size) &&
        !(error = packs_check(&index->packs, found.pack, &info)))
        return refuse_row(index, row, found.pack, (uint64_t)info.st_size, failure);
    if (error)
        return refuse_pack(index, row->line, found.pack, error, failure);
    file->state = disk_state_of(&info);
    if (found.outdated && file->state.content != found.pack_content)
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s is in %s, which has changed while %s cannot be read; correct the index",
                      name, found.pack, root->path);
    uint64_t range = digest_add(row->offset, digest_add(0, row->length));
    file->bytes = row->length;
    file->place = row->offset;
    file->stamp = digest_add(file->state.stamp, range);
    file->content = digest_add(file->state.content, range);
    return STREAMD_OK;
}

static streamd_status open_asset(const found_file_t *file, const char *name, open_file_t *opened,
                                 failure_t *failure)
{
    index_t *index = (index_t *)file->root;
    opened->start = file->place;
    int error = packs_open(&index->packs, file->path, opened);
    if (!error)
        return STREAMD_OK;
    found_row_t found;
    if (error == ENOENT || error == ESTALE || !look_up(index, name_id(name), &found))
        return disk_refuse_changed(name, failure);
    return error == EXDEV ? refuse_pack(index, found.row.line, found.pack, error, failure)
                          : disk_refuse_read(name, error, failure);
}

/* ---- Listing ---- */

static void visit_row(const char *name, size_t line, void *user)
{
    const listing_t *listing = user;
    index_t *index = listing->index;
    pthread_mutex_lock(&index->lock);
    index_row_t *row = index_table_find(&index->table, name_id(name));
    bool wanted = row && (listing->only_changed ? row->changed : row->line == line);
    if (wanted && listing->only_changed)
        row->changed = false;
    pthread_mutex_unlock(&index->lock);
    if (wanted)
        listing->visit(name, listing->user);
}

static void walk(listing_t listing)
{
    if (state_now(listing.index).stamp)
        index_sheet_each_name(sheet_open(listing.index->root.path), visit_row, &listing);
}

static void each_name(root_t *root, root_visitor_t *visit, void *user)
{
    walk((listing_t){(index_t *)root, false, visit, user});
}

/* An index has no checksums, so every asset in a pack that has changed counts as changed. */
static void mark_changed_packs(index_t *index)
{
    index_table_t *table = &index->table;
    for (size_t i = 0; i < table->pack_count; i++) {
        index_pack_t *pack = table->packs[i];
        char path[PATH_MAX];
        struct stat info;
        uint64_t stamp =
            packs_find(&index->packs, pack->name, path, &info) ? 0 : disk_state_of(&info).stamp;
        pack->changed = stamp != pack->stamp;
        pack->stamp = stamp;
    }
    pthread_mutex_lock(&index->lock);
    for (size_t i = 0; i < table->count; i++)
        if (table->packs[table->rows[i].pack]->changed)
            table->rows[i].changed = true;
    pthread_mutex_unlock(&index->lock);
}

static void each_change(root_t *root, root_visitor_t *visit, void *user)
{
    index_t *index = (index_t *)root;
    refresh(root);
    pthread_mutex_lock(&index->reading);
    mark_changed_packs(index);
    bool lost_rows = index->lost_rows;
    index->lost_rows = false;
    pthread_mutex_unlock(&index->reading);
    walk((listing_t){index, true, visit, user});
    if (lost_rows)
        visit(NULL, user);
}

static void each_pack(root_t *root, root_visitor_t *visit, void *user)
{
    index_t *index = (index_t *)root;
    pthread_mutex_lock(&index->reading);
    for (size_t i = 0; i < index->table.pack_count; i++) {
        char path[PATH_MAX];
        packs_find(&index->packs, index->table.packs[i]->name, path, &(struct stat){0});
        if (*path)
            visit(path, user);
    }
    pthread_mutex_unlock(&index->reading);
}

static void destroy(root_t *root)
{
    index_t *index = (index_t *)root;
    index_table_clear(&index->table);
    packs_finish(&index->packs);
    pthread_mutex_destroy(&index->reading);
    pthread_mutex_destroy(&index->lock);
    memory_free(index);
}

root_t *index_create(char *path, idle_pool_t *listings, const logger_t *logger, failure_t *failure)
{
    static const root_kind_t kind = {find,    open_asset,  each_name, destroy,
                                     refresh, each_change, each_pack};
    failure_set(failure, OUT_OF_MEMORY);
    index_t *index = NEW(index_t);
    if (!index)
        return NULL;
    index->root.kind = &kind;
    index->root.path = path;
    index->logger = logger;
    pthread_mutex_init(&index->reading, NULL);
    pthread_mutex_init(&index->lock, NULL);
    disk_state_t state = state_now(index);
    disk_await_tick(&state);
    index->stamp = state.stamp;
    if (packs_init(&index->packs, path, listings) &&
        index_table_read(&index->table, sheet_open(path), failure) &&
        check_packs(index, &index->table, failure))
        return &index->root;
    destroy(&index->root);
    return NULL;
}
