#include "tests/stats/fixture.h"

#include "base/memory.h"
#include "daemon/stats/queries.h"
#include "schema/digest.h"
#include "schema/names.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <sqlite3.h>

store_t *open_store(const char *name)
{
    failure_t failure;
    store_t *store = store_open(
        &(store_options_t){.path = scratch_path("%s", name), .writable = true}, NULL, &failure);
    CHECK(store);
    return store;
}

const char *copy_of_version_1(void)
{
    size_t size;
    char *bytes = scratch_keep(file_read(STREAMD_SOURCE_DIR "/tests/stats/version1.db", &size));
    return scratch_write("version1.db", bytes, size);
}

tally_use_t use_of(const char *asset, uint32_t count, double time_s)
{
    streamd_latency level = *asset == '!' ? STREAMD_LATENCY_LOW : STREAMD_LATENCY_HIGH;
    return (tally_use_t){.asset = name_id(asset),
                         .asset_name = asset,
                         .count = count,
                         .latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, level, 0),
                         .time_us = (int64_t)(time_s * 1e6)};
}

static void play_use(tally_t *tally, char *word, int64_t now_us)
{
    const char *asset = strsep(&word, ":");
    char *times = strchr(asset, '*');
    if (times)
        *times++ = '\0';
    tally_use_t use = use_of(asset, times ? (uint32_t)strtoul(times, NULL, 10) : 1, 0);
    use.time_us = now_us;
    use.context = word ? name_id(word) : 0;
    use.context_name = word;
    tally_use(tally, &use);
}

int64_t play(tally_t *tally, const char *script)
{
    char *copy = text_copy(script);
    int64_t now_us = 0;
    char *rest = copy;
    for (char *word = strsep(&rest, " "); word; word = strsep(&rest, " ")) {
        if (*word == '@')
            now_us = (int64_t)(strtod(word + 1, NULL) * 1e6);
        else if (*word == '+')
            tally_enter(tally, name_id(word + 1), word + 1, now_us);
        else if (*word == '-')
            tally_leave(tally, name_id(word + 1), now_us);
        else
            play_use(tally, word, now_us);
    }
    free(copy);
    return now_us;
}

batch_t run_of(const char *script)
{
    tally_t *tally = tally_create(NULL, NULL);
    batch_t batch = tally_end_run(tally, play(tally, script));
    tally_destroy(tally);
    return batch;
}

void add_run(store_t *store, uint64_t run, const char *script)
{
    batch_t batch = run_of(script);
    batch.run = run;
    batch.started_ms = (int64_t)run;
    failure_t failure;
    CHECK(runs_add(store, &batch, &failure));
    batch_clear(&batch);
}

profile_t *profile_of(sources_t sources, const char *context)
{
    failure_t failure;
    profile_t *profile = profile_read(&sources, context ? name_id(context) : 0, &failure);
    CHECK(profile);
    return profile;
}

const profile_asset_t *asset_in(const profile_t *profile, const char *name)
{
    for (size_t i = 0; i < profile->asset_count; i++)
        if (!strcmp(profile->assets[i].name, name))
            return &profile->assets[i];
    return NULL;
}

uint64_t uses_in(store_t *store, const char *context)
{
    failure_t failure;
    context_detail_t detail = {0};
    CHECK(query_context(store, name_id(context), &detail, &failure));
    uint64_t uses = 0;
    for (size_t i = 0; i < detail.asset_count; i++)
        uses += detail.assets[i].usage.uses;
    context_detail_clear(&detail);
    return uses;
}

uint64_t uses_in_file(const char *path, const char *context)
{
    failure_t failure;
    store_t *store = store_open(&(store_options_t){.path = path}, NULL, &failure);
    uint64_t uses = store ? uses_in(store, context) : 0;
    store_close(store);
    return uses;
}

static int keep_value(void *last, int count, char **values, char **names)
{
    (void)names;
    *(const char **)last = scratch_keep(text_copy(count && values[0] ? values[0] : ""));
    return 0;
}

const char *run_sql(const char *path, const char *sql)
{
    sqlite3 *db;
    const char *last = "";
    CHECK(sqlite3_open(path, &db) == SQLITE_OK);
    sqlite3_busy_timeout(db, 10000);
    CHECK(sqlite3_exec(db, sql, keep_value, &last, NULL) == SQLITE_OK);
    sqlite3_close(db);
    return last;
}

uint64_t fingerprint(const char *path)
{
    size_t size;
    char *bytes = file_read(path, &size);
    uint64_t digest = size;
    for (size_t i = 0; i < size; i++)
        digest = digest_add(digest, (uint8_t)bytes[i]);
    free(bytes);
    return digest;
}
