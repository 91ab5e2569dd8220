#include "daemon/stats/rollup.h"

#include "base/memory.h"
#include "daemon/stats/declared.h"
#include "daemon/stats/fold.h"
#include "daemon/stats/merge.h"
#include "daemon/stats/parts.h"
#include "daemon/stats/rows.h"
#include "platform/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Into the first part, in place: its contexts that no other part has are not touched. */
static void roll_up(store_t *store, const part_t *parts, size_t count)
{
    uint64_t target = parts[0].key;
    uint64_t revision = 0;
    part_shares_t chosen = {.otherwise = 0};
    id_list_t contexts = {0};
    for (size_t i = 0; i < count; i++) {
        part_shares_set(&chosen, parts[i].key, 1);
        revision += parts[i].revision;
        if (i)
            rows_contexts(store, parts[i].key, &contexts);
    }
    id_list_sort_unique(&contexts);

    for (size_t i = 0; i < contexts.count; i++) {
        sql_progress(store, "Adding up runs", i, contexts.count);
        fold_t fold = {.context = contexts.ids[i]};
        fold_add(&fold, store, &chosen);
        batch_t sum = fold_finish(&fold);
        rows_delete(store, target, fold.context);
        rows_add(store, target, &sum);
        batch_clear(&sum);
    }
    for (size_t i = 1; i < count; i++) {
        sql_progress(store, "Removing single runs", i, count);
        sql_run(store, "UPDATE runs SET part = ? WHERE part = ?",
                SQL_VALUES(INTEGER(target), INTEGER(parts[i].key)));
        parts_delete(store, parts[i].key);
    }
    sql_run(store, "UPDATE parts SET revision = ?, edited_ms = ? WHERE key = ?",
            SQL_VALUES(INTEGER(revision), INTEGER(batch_clock_ms()), INTEGER(target)));
    parts_refresh(store, target);
    id_map_clear(&chosen.by_part, memory_free);
    memory_free(contexts.ids);
}

bool rollup_old_runs(store_t *store, size_t most, failure_t *failure)
{
    store_begin(store);
    size_t count;
    part_t *parts = parts_list(store, &count);
    size_t local = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i].local)
            parts[local++] = parts[i];
    if (local > ROLLUP_KEEP_RUNS + 1)
        roll_up(store, parts, 1 + MIN(most, local - ROLLUP_KEEP_RUNS - 1));
    memory_free(parts);
    return store_end(store, failure);
}

static bool condense(store_t *profile, store_t *store, const declarations_t *declarations,
                     failure_t *failure)
{
    store_on_progress(profile, store->show_progress);
    store_begin(profile);
    merge_store(profile, store, &(merge_counts_t){0}, failure);
    size_t count;
    part_t *parts = parts_list(profile, &count);
    if (declarations && declarations->contexts.count)
        declared_write(profile, declarations);
    else if (!count)
        sql_refuse(profile, "%s holds no runs; play or import some first, or give --declare",
                   store->path);
    if (count > 1)
        roll_up(profile, parts, count);
    memory_free(parts);
    sql_script(profile, "UPDATE runs SET source = '';"
                        "DELETE FROM assets WHERE id NOT IN (SELECT asset FROM usages);"
                        "DELETE FROM contexts WHERE id NOT IN (SELECT context FROM stays)");
    return store_end(profile, failure);
}

/* A working database has a write-ahead log, as byte 18 of its header says, or else a journal. */
static bool may_replace(const char *path, const store_t *store, failure_t *failure)
{
    struct stat status;
    struct stat own;
    if (stat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size))
        return true;
    bool is_source =
        !stat(store->path, &own) && own.st_dev == status.st_dev && own.st_ino == status.st_ino;
    char *journal = text_format("%s-journal", path);
    bool in_use = is_source || !access(journal, F_OK);
    memory_free(journal);
    store_t *old = in_use ? NULL : store_open(&(store_options_t){.path = path}, NULL, failure);
    FILE *file = old ? fopen(path, "rbe") : NULL;
    bool is_profile = file && !fseek(file, 18, SEEK_SET) && fgetc(file) == 1;
    if (file)
        fclose(file);
    store_close(old);
    return is_profile ||
           FAIL(failure, "%s exists and is not an earlier profile; name another file", path);
}

bool rollup_write_profile(store_t *store, const declarations_t *declarations, const char *path,
                          failure_t *failure)
{
    store_t *profile = may_replace(path, store, failure) ? store_open_scratch(failure) : NULL;
    bool ok = profile && condense(profile, store, declarations, failure);
    if (ok) {
        char spelled[PATH_MAX];
        char *draft = text_format("%s.%d.part",
                                  path_for_sqlite(path, spelled, sizeof spelled) ? spelled : path,
                                  (int)getpid());
        sql_run(profile, "VACUUM INTO ?", SQL_VALUES(TEXT(draft)));
        if (profile->failed)
            ok = FAIL(failure,
                      "cannot write %s; check that its folder exists, is writable and has room",
                      path);
        else if (!wal_remove(path) || rename(draft, path))
            ok = FAIL(failure, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
        memory_free(draft);
    }
    store_close(profile);
    return ok;
}
