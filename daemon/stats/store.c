/* Opening a database: the checks that come before any write, and migrations. Transactions. */
#include "daemon/stats/store.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "daemon/stats/sql.h"
#include "platform/path.h"
#include "platform/volume.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID 0x5374726d /* "Strm" */
#define SQLITE_HEADER_BYTES 100
#define IN_MEMORY_MAX_BYTES (64 << 20)

/* Migration N takes a database from version N - 1 to N. */
extern const char migration_001[];
static const char *const migrations[] = {migration_001};
#define VERSION ((int64_t)COUNT_OF(migrations))

static void disconnect(store_t *store)
{
    while (store->prepared_count)
        sqlite3_finalize(store->prepared[--store->prepared_count].statement);
    if (store->guarded)
        wal_guard_end(&store->guard, store->db, store->path, store->writable);
    store->guarded = false;
    sqlite3_close(store->db);
    store->db = NULL;
}

static void script_with_number(store_t *store, const char *start, int64_t number)
{
    char script[64];
    snprintf(script, sizeof script, "%s%lld", start, (long long)number);
    sql_script(store, script);
}

static void connect_to(store_t *store, const char *uri, int flags)
{
    disconnect(store);
    flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (!sql_check(store,
                   uri ? sqlite3_open_v2(uri, &store->db, flags, path_sqlite_vfs) : SQLITE_NOMEM))
        return;
    sqlite3_busy_timeout(store->db, store->lock_wait_ms);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_LOOKASIDE, NULL, 0, 0);
    /* A file from another machine gets to run no SQL of its own. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, 65536);
}

static char *file_uri(const char *given, const char *query)
{
    char spelled[PATH_MAX + 8];
    const char *path = path_for_sqlite(given, spelled, sizeof spelled) ? spelled : given;
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:");
    for (; *path; path++)
        if (strchr("%?#", *path))
            sqlite3_str_appendf(uri, "%%%02x", *path);
        else
            sqlite3_str_appendchar(uri, 1, *path); /* "%c" would take it for a code point */
    sqlite3_str_appendall(uri, query);
    return sqlite3_str_finish(uri);
}

/* A file that is marked read-only is respected even by root. */
static bool can_write(const char *path, const struct stat *status)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return (status->st_mode & 0222) && !access(path, W_OK) && !access(dirname(copy), W_OK);
}

/* The version of a database of ours, or zero for an empty one. Anything else fails. */
static int64_t identify(store_t *store)
{
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT application_id, user_version,"
                                    " (SELECT count(*) FROM sqlite_schema)"
                                    " FROM pragma_application_id, pragma_user_version",
                                    NO_VALUES);
    int64_t version = 0;
    while (sql_row(store, query)) {
        version = sqlite3_column_int64(query, 1);
        bool empty = !sql_id(query, 0) && !version && !sql_id(query, 2);
        if (!empty && (sql_id(query, 0) != APPLICATION_ID || version < 1))
            sql_fail(store, STORE_UNUSABLE, "%s is another program's database; name another file",
                     store->path);
        if (version > VERSION)
            sql_fail(store, STORE_UNUSABLE,
                     "%s is from a newer streamd (format %lld, and this one knows up to %lld); "
                     "upgrade, or name another file",
                     store->path, (long long)version, (long long)VERSION);
    }
    return version;
}

static void migrate(store_t *store)
{
    sql_script(store, "BEGIN IMMEDIATE");
    /* Another process may have got here first. */
    for (int64_t version = identify(store); version < VERSION && !store->failed; version++) {
        sql_script(store, migrations[version]);
        script_with_number(store, "PRAGMA user_version = ", version + 1);
        script_with_number(store, "PRAGMA application_id = ", APPLICATION_ID);
    }
    sql_script(store, "COMMIT");
}

/* A write-ahead log needs memory that all users of the file share, so a network file system gets
 * a rollback journal. SQLite does not wait for locks while it changes the mode. */
static void choose_journal(store_t *store)
{
    const char *mode = volume_kind(store->path) == VOLUME_LOCAL
                           ? "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
                           : "PRAGMA journal_mode = TRUNCATE";
    int64_t give_up_us = clock_now_us() + store->lock_wait_ms * 1000LL;
    int result;
    while ((result = sqlite3_exec(store->db, mode, NULL, NULL, NULL)) == SQLITE_BUSY &&
           clock_now_us() < give_up_us)
        sqlite3_sleep(2);
    sql_check(store, result);
    sql_script(store, "PRAGMA journal_size_limit = 8388608");
}

/* Both of these return the file's version. */
static int64_t connect_shared(store_t *store)
{
    /* Closing would move the log into the file, which may yet turn out not to be ours. */
    bool had_log = wal_size(store->path) >= 0;
    char *uri = file_uri(store->path, "");
    connect_to(store, uri, store->writable ? SQLITE_OPEN_CREATE : 0);
    sqlite3_free(uri);
    if (!store->failed)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log, NULL);
    return identify(store);
}

/* Reads a file that nobody is writing, with no lock and no new file beside it. */
static int64_t connect_alone(store_t *store, bool with_log)
{
    store->failed = false;
    char unlocked[64];
    snprintf(unlocked, sizeof unlocked, "?mode=ro&vfs=%s", path_sqlite_vfs_without_locks);
    char *uri = file_uri(store->path, with_log ? unlocked : "?immutable=1");
    connect_to(store, uri, 0);
    sqlite3_free(uri);
    if (!store->failed)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    /* This keeps the log's index in private memory. */
    sql_script(store, "PRAGMA locking_mode = EXCLUSIVE");
    return identify(store);
}

static int64_t open_to_read(store_t *store, bool can_share)
{
    if (!wal_remove_foreign(store->path))
        return connect_alone(store, false);
    /* Where there is an index, another user's daemon may be writing. */
    if (can_share || wal_has_index(store->path)) {
        int64_t version = connect_shared(store);
        int error = store->failed ? sqlite3_errcode(store->db) & 0xff : SQLITE_OK;
        if (error != SQLITE_IOERR && error != SQLITE_CANTOPEN && error != SQLITE_READONLY)
            return version;
    }
    return connect_alone(store, wal_size(store->path) > 0);
}

static int64_t open_to_write(store_t *store)
{
    if (volume_kind(store->path) == VOLUME_NETWORK_WITHOUT_LOCKS)
        sql_fail(store, STORE_READ_ONLY,
                 "%s is on a network file system without shared locks, where writing could damage "
                 "it; choose a file on a local disk with --db",
                 store->path);
    else if (!wal_remove_foreign(store->path))
        sql_check(store, SQLITE_READONLY);
    return store->failed ? 0 : connect_shared(store);
}

static int64_t open_existing(store_t *store, const store_options_t *options,
                             const struct stat *status)
{
    bool writable = can_write(store->path, status);
    /* SQLite would take a file of one byte for an empty database. */
    if (!S_ISREG(status->st_mode) || (status->st_size && status->st_size < SQLITE_HEADER_BYTES))
        sql_check(store, SQLITE_NOTADB);
    else if (options->writable && !writable)
        sql_check(store, SQLITE_READONLY);
    if (store->failed)
        return 0;
    if (options->writable)
        return open_to_write(store);
    return open_to_read(store,
                        writable && volume_kind(store->path) != VOLUME_NETWORK_WITHOUT_LOCKS);
}

static int64_t open_file(store_t *store, const store_options_t *options)
{
    struct stat status;
    if (!stat(store->path, &status))
        return open_existing(store, options, &status);
    if (errno != ENOENT)
        sql_fail(store, STORE_READ_ONLY, "cannot open %s: %s", store->path, strerror(errno));
    else if (options->writable && !paths_make_parents(store->path))
        sql_fail(store, errno == ENOSPC || errno == ENOMEM ? STORE_PASSING : STORE_READ_ONLY,
                 "cannot make the folder for %s (%s); choose another with --db", store->path,
                 strerror(errno));
    else if (options->writable)
        return open_to_write(store);
    else if (!options->may_be_absent)
        sql_fail(store, STORE_PASSING, "there is no database at %s; check the path", store->path);
    return 0;
}

static int64_t open_in_memory(store_t *store)
{
    char *uri = sqlite3_mprintf("file:/%s?vfs=memdb", store->path);
    connect_to(store, uri, SQLITE_OPEN_CREATE);
    sqlite3_free(uri);
    sqlite3_int64 limit = IN_MEMORY_MAX_BYTES;
    if (!store->failed)
        sqlite3_file_control(store->db, NULL, SQLITE_FCNTL_SIZE_LIMIT, &limit);
    return identify(store);
}

static store_t *finish_opening(store_t *store, store_trouble_t *trouble, failure_t *failure)
{
    if (trouble)
        *trouble = store->failed ? store->trouble : STORE_FINE;
    if (!store->failed)
        return store;
    *failure = store->failure;
    store_close(store);
    return NULL;
}

store_t *store_open(const store_options_t *options, store_trouble_t *trouble, failure_t *failure)
{
    store_t *store = NEW(store_t);
    if (!store || !(store->path = text_copy(options->path))) {
        memory_free(store);
        if (trouble)
            *trouble = STORE_PASSING;
        failure_set(failure, OUT_OF_MEMORY);
        return NULL;
    }
    store->mark = memory_mark();
    store->writable = options->writable;
    store->lock_wait_ms = options->lock_wait_ms ? options->lock_wait_ms : 5000;
    int64_t version = options->in_memory ? open_in_memory(store) : open_file(store, options);

    if (!store->failed && !options->writable && !version)
        connect_to(store, ":memory:", SQLITE_OPEN_CREATE);
    script_with_number(store, "PRAGMA cache_size = -",
                       options->cache_kib ? options->cache_kib : 64);
    /* SQLite took its first 20 pages in one piece, before it knew the size of the cache. */
    if (!store->failed)
        sqlite3_db_release_memory(store->db);
    if (!store->failed && options->writable && !options->in_memory) {
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        choose_journal(store);
    }
    if (version < VERSION && (options->writable || !version))
        migrate(store);
    if (!options->writable)
        sql_script(store, "PRAGMA query_only = 1");
    store->guarded =
        !options->in_memory && (version || options->writable) && identify(store) && !store->failed;
    if (store->guarded)
        store->guard = wal_guard_start(store->db, store->path, store->writable);
    return finish_opening(store, trouble, failure);
}

store_t *store_open_scratch(failure_t *failure)
{
    store_t *store = NEW(store_t);
    store->path = text_copy("a temporary database");
    store->writable = true;
    connect_to(store, "", SQLITE_OPEN_CREATE);
    sql_script(store, "PRAGMA cache_size = -65536");
    migrate(store);
    return finish_opening(store, NULL, failure);
}

bool store_is_replaced(store_t *store)
{
    return store->guarded && store->writable &&
           wal_guard_is_replaced(&store->guard, store->db, store->path);
}

bool store_empty_log(store_t *store)
{
    if (store_is_replaced(store))
        return false;
    sqlite3_busy_timeout(store->db, 50);
    int result = sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->db, store->lock_wait_ms);
    return !store_is_replaced(store) && result == SQLITE_OK;
}

void store_drop_cache(store_t *store)
{
    sqlite3_db_release_memory(store->db);
}

void store_close(store_t *store)
{
    if (!store)
        return;
    disconnect(store);
    memory_free(store->prepared);
    memory_free(store->path);
    memory_free(store);
}

void store_begin(store_t *store)
{
    if (store->depth++)
        return;
    store->failed = false;
    store->trouble = STORE_FINE;
    store->mark = memory_mark();
    sql_run(store, store->writable ? "BEGIN IMMEDIATE" : "BEGIN", NO_VALUES);
}

void store_keep_assets(store_t *store)
{
    assert(store->depth > 0);
    store->keeps_assets = !store->writable;
}

bool store_end(store_t *store, failure_t *failure)
{
    assert(store->depth > 0);
    if (!--store->depth) {
        store->keeps_assets = false;
        id_map_clear(&store->kept_assets, memory_free);
        for (size_t i = 0; i < store->prepared_count; i++)
            sqlite3_reset(store->prepared[i].statement);
        if (store_is_replaced(store)) {
            store->failed = false; /* this is the cause of whatever else went wrong */
            sql_fail(store, STORE_PASSING, "%s was replaced or deleted while in use; try again",
                     store->path);
        }
        sql_run(store, "COMMIT", NO_VALUES);
        if (!sqlite3_get_autocommit(store->db))
            sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        store_is_replaced(store); /* takes note of the commit's checkpoint */
    }
    if (store->failed)
        *failure = store->failure;
    return !store->failed;
}

void store_on_progress(store_t *store, void (*show)(const char *step, double done, double total))
{
    store->show_progress = show;
}

store_trouble_t store_trouble(const store_t *store)
{
    return store->trouble;
}
