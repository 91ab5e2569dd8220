/* The database and the index are reached only through SQLite's own handles, because closing another
 * descriptor would drop this process's locks on them. */
#include "daemon/stats/wal.h"

#include "base/memory.h"
#include "platform/volume.h"
#include "schema/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* The start of the index, in 32-bit words, as SQLite's "WAL-mode File Format" has it. */
#define INDEX_REGION_BYTES 32768
enum {
    INDEX_SALT = 8,
    INDEX_HEADER_WORDS = 24,
    INDEX_FRAMES_COPIED = 24,
    INDEX_FRAMES_TO_COPY = 32
};

/* Every table has its first page within this much, and a new run changes two of those. */
#define DIGEST_BYTES (128 << 10)

/* On the log. It names the log too, so that it says nothing of copies of the pair. */
typedef struct owner_note {
    uint64_t log, database;
} owner_note_t;

typedef struct file_name {
    char text[PATH_MAX + 8];
} file_name_t;

static file_name_t beside(const char *path, const char *suffix)
{
    char real[PATH_MAX];
    file_name_t name;
    snprintf(name.text, sizeof name.text, "%s%s", realpath(path, real) ? real : path, suffix);
    return name;
}

static int64_t size_beside(const char *path, const char *suffix)
{
    struct stat status;
    return stat(beside(path, suffix).text, &status) ? -1 : status.st_size;
}

int64_t wal_size(const char *path)
{
    return size_beside(path, "-wal");
}

bool wal_has_index(const char *path)
{
    return size_beside(path, "-shm") >= 0;
}

uint64_t wal_database_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return 0;
    uint64_t stamp = digest_add(digest_add(0, status.st_ino), (uint64_t)status.st_size);
    return digest_add(digest_add(stamp, (uint64_t)status.st_mtim.tv_sec),
                      (uint64_t)status.st_mtim.tv_nsec);
}

/* The index goes first, so that whoever finds no log finds no old index either. */
bool wal_remove(const char *path)
{
    return (!unlink(beside(path, "-shm").text) || errno == ENOENT) &&
           (!unlink(beside(path, "-wal").text) || errno == ENOENT);
}

/* Of several processes that find the same foreign log, none may delete the next one. */
static bool remove_if_still(const char *path, const char *log, uint64_t identity)
{
    int fd = open(log, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    flock(fd, LOCK_EX);
    bool gone = volume_file_identity(log) != identity || wal_remove(path);
    flock(fd, LOCK_UN);
    close(fd);
    return gone;
}

bool wal_remove_foreign(const char *path)
{
    file_name_t log = beside(path, "-wal");
    owner_note_t note;
    bool foreign = volume_get_note(log.text, &note, sizeof note) &&
                   note.database != volume_file_identity(path) &&
                   note.log == volume_file_identity(log.text);
    return !foreign || remove_if_still(path, log.text, note.log);
}

static const char *log_of(sqlite3 *db)
{
    return sqlite3_filename_wal(sqlite3_db_filename(db, "main"));
}

static sqlite3_file *handle_of(sqlite3 *db, int which)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", which, &file);
    return file;
}

static volatile uint32_t *index_of(sqlite3 *db)
{
    sqlite3_file *file = handle_of(db, SQLITE_FCNTL_FILE_POINTER);
    volatile void *index = NULL;
    file->pMethods->xShmMap(file, 0, INDEX_REGION_BYTES, 0, &index);
    return index;
}

/* Differs after any process's checkpoint, and is zero during one. */
static uint64_t checkpoint_state(sqlite3 *db)
{
    volatile uint32_t *index = index_of(db);
    uint32_t copied = index ? index[INDEX_FRAMES_COPIED] : 0;
    if (!index || copied != index[INDEX_FRAMES_TO_COPY])
        return 0;
    return digest_add(digest_add(digest_add(0, copied), index[INDEX_SALT]), index[INDEX_SALT + 1]);
}

static uint64_t digest_of(sqlite3 *db)
{
    sqlite3_file *file = handle_of(db, SQLITE_FCNTL_FILE_POINTER);
    sqlite3_int64 size = 0;
    file->pMethods->xFileSize(file, &size);
    uint64_t digest = (uint64_t)size;
    uint64_t words[512];
    for (sqlite3_int64 at = 0; at < size && at < DIGEST_BYTES; at += (int)sizeof words) {
        file->pMethods->xRead(file, words, sizeof words, at);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            digest = digest_add(digest, words[i]);
    }
    return digest;
}

/* Only a checkpoint writes to the database itself, so a change without one is an overwrite. The
 * state is read before the first look at the file and after the second, so none can slip between.
 */
static void look_for_overwrite(wal_guard_t *guard, sqlite3 *db, const char *path)
{
    uint64_t stamp = wal_database_stamp(path);
    bool changed = stamp != guard->stamp && digest_of(db) != guard->digest;
    uint64_t checkpoints = checkpoint_state(db);
    if (checkpoints && checkpoints == guard->checkpoints) {
        guard->overwritten |= changed;
        guard->stamp = stamp;
        return;
    }
    guard->checkpoints = checkpoints;
    guard->stamp = wal_database_stamp(path);
    guard->digest = digest_of(db);
}

wal_guard_t wal_guard_start(sqlite3 *db, const char *path, bool writer)
{
    wal_guard_t guard = {.database = volume_file_identity(path),
                         .log = volume_file_identity(log_of(db))};
    if (writer && guard.log && !wal_guard_is_replaced(&guard, db, path))
        volume_set_note(log_of(db), &(owner_note_t){guard.log, guard.database},
                        sizeof(owner_note_t));
    return guard;
}

static bool has_moved(sqlite3 *db)
{
    int moved = 0;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

bool wal_guard_is_replaced(wal_guard_t *guard, sqlite3 *db, const char *path)
{
    if (has_moved(db) || volume_file_identity(path) != guard->database)
        return true;
    if (guard->log && !guard->overwritten)
        look_for_overwrite(guard, db, path);
    return guard->overwritten;
}

/* In place, since other connections to the file share it. A zeroed index is made again. */
static void empty_log(sqlite3 *db)
{
    sqlite3_file *log = handle_of(db, SQLITE_FCNTL_JOURNAL_POINTER);
    log->pMethods->xTruncate(log, 0);
    volatile uint32_t *index = index_of(db);
    for (int i = 0; index && i < INDEX_HEADER_WORDS; i++)
        index[i] = 0;
}

void wal_guard_end(wal_guard_t *guard, sqlite3 *db, const char *path, bool writer)
{
    bool replaced = writer && wal_guard_is_replaced(guard, db, path);
    if (replaced && guard->overwritten) {
        empty_log(db);
    } else if (replaced && guard->log) {
        /* This goes to the file that was opened, under whatever name it has now. */
        sqlite3_wal_checkpoint_v2(db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        if (has_moved(db))
            remove_if_still(sqlite3_db_filename(db, "main"), log_of(db), guard->log);
    }
    /* The last connection to close moves the log into the file, and deletes it by name. */
    bool may_tidy =
        writer ? !replaced : !wal_size(path) && guard->log == volume_file_identity(log_of(db));
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !may_tidy, NULL);
}
