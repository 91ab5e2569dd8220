/* Opening a database: the checks that come before any write, and migrations. Transactions. */
#include "daemon/stats/store.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/paths.h"
#include "daemon/stats/sql.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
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
    sqlite3_close(store->db);
    store->db = NULL;
}

static void script_with_number(store_t *store, const char *start, int64_t number)
{
    char *script = text_format("%s%lld", start, (long long)number);
    sql_script(store, script);
    free(script);
}

static int lock_wait_ms(const store_options_t *options)
{
    return options->lock_wait_ms ? options->lock_wait_ms : 5000;
}

static void connect_to(store_t *store, const char *uri, int flags, const store_options_t *options)
{
    disconnect(store);
    flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (!sql_check(store, sqlite3_open_v2(uri, &store->db, flags, NULL)))
        return;
    sqlite3_busy_timeout(store->db, lock_wait_ms(options));
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_LOOKASIDE, NULL, 0, 0);
    /* A file from another machine gets to run no SQL of its own. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_limit(store->db, SQLITE_LIMIT_LENGTH, 65536);
}

static char *file_uri(const char *path, const char *query)
{
    sqlite3_str *uri = sqlite3_str_new(NULL);
    sqlite3_str_appendall(uri, *path == '/' ? "file://" : "file:./");
    for (; *path; path++)
        sqlite3_str_appendf(uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    sqlite3_str_appendall(uri, query);
    return sqlite3_str_finish(uri);
}

/* The size of the write-ahead log, or -1 if there is none. */
static off_t log_size(const char *path)
{
    char *real = realpath(path, NULL);
    char *log = text_format("%s-wal", real ? real : path);
    struct stat status;
    off_t size = stat(log, &status) ? -1 : status.st_size;
    free(log);
    free(real);
    return size;
}

/* A file that is marked read-only is respected even by root. */
static bool can_write(const char *path, const struct stat *status)
{
    char *copy = text_copy(path);
    bool can = (status->st_mode & 0222) && !access(path, W_OK) && !access(dirname(copy), W_OK);
    free(copy);
    return can;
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

/* SQLite does not wait for locks while it changes the journal mode. */
static void use_write_ahead_log(store_t *store, const store_options_t *options)
{
    int64_t give_up_us = clock_now_us() + lock_wait_ms(options) * 1000LL;
    int result;
    while ((result = sqlite3_exec(store->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL)) ==
               SQLITE_BUSY &&
           clock_now_us() < give_up_us)
        sqlite3_sleep(2);
    sql_check(store, result);
    sql_script(store, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608");
}

static void connect_file(store_t *store, const store_options_t *options, bool frozen)
{
    /* Closing would move the log into the file, and one that we did not start is not ours to move
     * unless we go on to write. */
    bool had_log = log_size(store->path) >= 0;
    char *uri = file_uri(store->path, frozen ? "?immutable=1" : "");
    connect_to(store, uri, options->writable ? SQLITE_OPEN_CREATE : 0, options);
    sqlite3_free(uri);
    if (!store->failed)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log, NULL);
}

/* Returns the file's version. */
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

    /* Even a reader needs files beside the database, unless it is told that nothing will change. */
    connect_file(store, options, !writable && log_size(store->path) < 0);
    int64_t version = identify(store);
    bool no_space = store->failed && (sqlite3_errcode(store->db) & 0xff) == SQLITE_IOERR;
    if (no_space && !options->writable && log_size(store->path) <= 0) {
        store->failed = false;
        connect_file(store, options, true);
        version = identify(store);
    }
    return version;
}

static int64_t open_file(store_t *store, const store_options_t *options)
{
    struct stat status;
    if (!stat(store->path, &status))
        return open_existing(store, options, &status);
    if (errno != ENOENT)
        sql_fail(store, STORE_READ_ONLY, "cannot open %s: %s", store->path, strerror(errno));
    else if (options->writable && !paths_make_parents(store->path))
        sql_fail(store, errno == ENOSPC ? STORE_PASSING : STORE_READ_ONLY,
                 "cannot make the folder for %s (%s); choose another with --db", store->path,
                 strerror(errno));
    else if (options->writable)
        connect_file(store, options, false);
    else if (!options->may_be_absent)
        sql_fail(store, STORE_PASSING, "there is no database at %s; check the path", store->path);
    return options->writable ? identify(store) : 0;
}

static int64_t open_in_memory(store_t *store, const store_options_t *options)
{
    char *uri = text_format("file:/%s?vfs=memdb", store->path);
    connect_to(store, uri, SQLITE_OPEN_CREATE, options);
    free(uri);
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
    store->path = text_copy(options->path);
    store->writable = options->writable;
    int64_t version =
        options->in_memory ? open_in_memory(store, options) : open_file(store, options);

    if (!store->failed && !options->writable && !version)
        connect_to(store, ":memory:", SQLITE_OPEN_CREATE, options);
    script_with_number(store, "PRAGMA cache_size = -",
                       options->cache_kib ? options->cache_kib : 64);
    /* SQLite took its first 20 pages in one piece, before it knew the size of the cache. */
    if (!store->failed)
        sqlite3_db_release_memory(store->db);
    if (!store->failed && options->writable && !options->in_memory) {
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        use_write_ahead_log(store, options);
    }
    if (version < VERSION && (options->writable || !version))
        migrate(store);
    if (!options->writable)
        sql_script(store, "PRAGMA query_only = 1");
    return finish_opening(store, trouble, failure);
}

store_t *store_open_scratch(failure_t *failure)
{
    store_t *store = NEW(store_t);
    store->path = text_copy("a temporary database");
    store->writable = true;
    connect_to(store, "", SQLITE_OPEN_CREATE, &(store_options_t){0});
    sql_script(store, "PRAGMA cache_size = -65536");
    migrate(store);
    return finish_opening(store, NULL, failure);
}

bool store_has_moved(store_t *store)
{
    int moved = 0;
    sqlite3_file_control(store->db, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

void store_close(store_t *store)
{
    if (!store)
        return;
    disconnect(store);
    free(store->prepared);
    free(store->path);
    free(store);
}

void store_begin(store_t *store)
{
    if (store->depth++)
        return;
    store->failed = false;
    store->trouble = STORE_FINE;
    sql_run(store, store->writable ? "BEGIN IMMEDIATE" : "BEGIN", NO_VALUES);
}

bool store_end(store_t *store, failure_t *failure)
{
    assert(store->depth > 0);
    if (!--store->depth) {
        for (size_t i = 0; i < store->prepared_count; i++)
            sqlite3_reset(store->prepared[i].statement);
        sql_run(store, "COMMIT", NO_VALUES);
        if (!sqlite3_get_autocommit(store->db))
            sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    }
    if (store->failed)
        *failure = store->failure;
    return !store->failed;
}

store_trouble_t store_trouble(const store_t *store)
{
    return store->trouble;
}
