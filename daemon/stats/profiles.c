#include "daemon/stats/profiles.h"

#include "base/memory.h"
#include "daemon/stats/fold.h"
#include "daemon/stats/parts.h"
#include "daemon/stats/rows.h"
#include "platform/shared_memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

typedef struct reader {
    store_t *stores[3]; /* newest first */
    const part_shares_t *shares[3];
    size_t count;
    failure_t *failure;
    bool ok;
} reader_t;

static void begin_all(reader_t *reader)
{
    for (size_t i = 0; i < reader->count; i++)
        store_begin(reader->stores[i]);
}

static void end_all(reader_t *reader)
{
    for (size_t i = 0; i < reader->count; i++)
        reader->ok &= store_end(reader->stores[i], reader->failure);
}

/* A local part counts for the share of its runs that the shipped database lacks. */
static void discount_shipped(store_t *local, store_t *shipped, part_shares_t *shares)
{
    size_t count;
    part_t *parts = parts_list(local, &count);
    for (size_t i = 0; i < count; i++) {
        double runs = 0;
        double shared = 0;
        sqlite3_stmt *query = sql_query(local, "SELECT id FROM runs WHERE part = ?",
                                        SQL_VALUES(INTEGER(parts[i].key)));
        for (part_t there; sql_row(local, query); runs++)
            shared += parts_find_run(shipped, sql_id(query, 0), &there) && there.key;
        if (shared > 0)
            part_shares_set(shares, parts[i].key, 1 - shared / runs);
    }
    memory_free(parts);
}

static void leave_out_runs(const sources_t *sources, store_t *store, part_shares_t *shares)
{
    part_t part;
    for (size_t i = 0; store && i < sources->left_out_count; i++)
        if (parts_find_run(store, sources->left_out[i], &part) && part.key)
            part_shares_set(shares, part.key, 0);
}

static batch_t fold_context(reader_t *reader, uint64_t context)
{
    fold_t fold = {.context = context};
    for (size_t i = 0; i < reader->count; i++)
        fold_add(&fold, reader->stores[i], reader->shares[i]);
    return fold_finish(&fold);
}

/* From the newest store that has seen the asset loaded, or else from any. */
static bool find_asset(reader_t *reader, uint64_t id, asset_row_t *asset)
{
    *asset = (asset_row_t){0};
    for (size_t i = 0; i < reader->count && !asset->bytes; i++) {
        asset_row_t found;
        if (!rows_find_asset(reader->stores[i], id, &found))
            continue;
        memory_free(asset->name);
        found.kind = found.kind ? found.kind : asset->kind;
        *asset = found;
    }
    return asset->name;
}

static float visit_share(double visits, const stay_row_t *stay)
{
    return (float)fmin(1, visits / fmax(1, stay->aged_visits));
}

static void add_asset(reader_t *reader, profile_t *profile, const usage_row_t *usage,
                      const stay_row_t *stay)
{
    asset_row_t asset;
    if (!profile->assets || !find_asset(reader, usage->asset, &asset))
        return;
    profile->assets[profile->asset_count++] =
        (profile_asset_t){.name = asset.name,
                          .kind = asset.kind,
                          .latency = usage->latency,
                          .rate = (float)(usage->aged_uses / fmax(1, stay->aged_s)),
                          .visit_share = visit_share(usage->aged_visits, stay),
                          .first_use_s = (float)usage_first_use_s(usage),
                          .bytes = asset.bytes,
                          .byte_rate = asset.byte_rate,
                          .paged = asset.paged,
                          .has_box = usage->has_box,
                          .box = usage->box};
}

static void add_successor(reader_t *reader, profile_t *profile, const transition_row_t *transition,
                          const stay_row_t *stay)
{
    char *name = NULL;
    for (size_t i = 0; profile->successors && i < reader->count && !name; i++)
        name = rows_find_context(reader->stores[i], transition->next);
    if (name)
        profile->successors[profile->successor_count++] =
            (profile_successor_t){name, visit_share(transition->aged_visits, stay)};
}

static void begin_profile(profile_t *profile, const stay_row_t *stay, size_t assets,
                          size_t successors)
{
    profile->played_s = (float)stay->aged_s;
    profile->assets = NEW_ARRAY(profile_asset_t, assets);
    profile->successors = NEW_ARRAY(profile_successor_t, successors);
}

static void read_one(reader_t *reader, profile_t *profile)
{
    begin_all(reader);
    batch_t sum = fold_context(reader, profile->context);
    const stay_row_t *stay = sum.stay_count ? sum.stays : &(stay_row_t){0};
    begin_profile(profile, stay, sum.usage_count, sum.transition_count);
    profile->visit_s = (float)(stay->aged_s / fmax(1, stay->aged_visits));
    for (size_t i = 0; i < sum.usage_count; i++)
        if (!usage_is_culled(&sum.usages[i], stay))
            add_asset(reader, profile, &sum.usages[i], stay);
    for (size_t i = 0; i < sum.transition_count; i++)
        add_successor(reader, profile, &sum.transitions[i], stay);
    batch_clear(&sum);
    end_all(reader);
}

/* All contexts as if they were one, whose aged fields are the sums of their own shares. */
typedef struct whole {
    stay_row_t stay;
    double visits_s;
    id_map_t by_asset;
    usage_row_t *usages; /* mapped: malloc would keep these megabytes from the system for good */
    size_t capacity;
} whole_t;

static void begin_whole(reader_t *reader, whole_t *whole, id_list_t *contexts)
{
    whole->capacity = PROFILE_ALL_MAX_ASSETS; /* for those that are added while it reads */
    begin_all(reader);
    for (size_t i = 0; i < reader->count; i++) {
        store_t *store = reader->stores[i];
        sql_collect(store, sql_query(store, "SELECT id FROM contexts", NO_VALUES), contexts);
        whole->capacity += (size_t)sql_integer(store, "SELECT count(*) FROM assets", NO_VALUES);
    }
    end_all(reader);
    id_list_sort_unique(contexts);
    whole->usages = pages_reserve(whole->capacity * sizeof *whole->usages);
    if (!whole->usages) {
        memory_note_failure();
        reader->ok = FAIL(reader->failure, OUT_OF_MEMORY);
    }
}

static void add_to_whole(whole_t *whole, const batch_t *context)
{
    whole->stay.aged_s += context->stays->own_s;
    whole->stay.aged_visits += context->stays->aged_visits;
    whole->visits_s += context->stays->aged_s;
    for (size_t i = 0; i < context->usage_count; i++) {
        const usage_row_t *usage = &context->usages[i];
        if (usage_is_culled(usage, context->stays))
            continue;
        usage_row_t *sum = id_map_find(&whole->by_asset, usage->asset);
        if (!sum && whole->by_asset.count == whole->capacity)
            continue;
        if (!sum) {
            sum = &whole->usages[whole->by_asset.count];
            sum->asset = usage->asset;
            if (!id_map_add(&whole->by_asset, sum))
                return;
        }
        sum->aged_uses += usage->own_uses;
        sum->aged_visits += usage->aged_visits;
        sum->first_use_s += usage->first_use_s;
        usage_widen(sum, usage->latency, usage->has_box ? &usage->box : NULL);
    }
}

static int by_value(const void *left, const void *right)
{
    const usage_row_t *a = left;
    const usage_row_t *b = right;
    if (a->latency.level != b->latency.level)
        return a->latency.level < b->latency.level ? -1 : 1;
    if (a->aged_uses != b->aged_uses)
        return a->aged_uses > b->aged_uses ? -1 : 1;
    return (a->asset > b->asset) - (a->asset < b->asset);
}

static void read_all(reader_t *reader, profile_t *profile, const atomic_bool *cancel)
{
    id_list_t contexts = {0};
    whole_t whole = {0};
    begin_whole(reader, &whole, &contexts);

    /* A transaction for each context, so that a slow reading holds up no writer and no log. */
    for (size_t i = 0; i < contexts.count && reader->ok && !(cancel && *cancel); i++) {
        sql_progress(reader->stores[0], "Reading all contexts", i, contexts.count);
        begin_all(reader);
        batch_t sum = fold_context(reader, contexts.ids[i]);
        end_all(reader);
        if (sum.stay_count)
            add_to_whole(&whole, &sum);
        batch_clear(&sum);
    }
    memory_free(contexts.ids);

    size_t count = whole.by_asset.count;
    id_map_clear(&whole.by_asset, NULL);
    if (count)
        qsort(whole.usages, count, sizeof *whole.usages, by_value);
    count = MIN(count, PROFILE_ALL_MAX_ASSETS);
    begin_profile(profile, &whole.stay, count, 0);
    profile->visit_s = (float)(whole.visits_s / fmax(1, whole.stay.aged_visits));
    if (reader->ok) {
        begin_all(reader);
        for (size_t i = 0; i < count; i++)
            add_asset(reader, profile, &whole.usages[i], &whole.stay);
        end_all(reader);
    }
    pages_release(whole.usages, whole.capacity * sizeof *whole.usages);
}

static int by_rate(const void *left, const void *right)
{
    const profile_asset_t *a = left;
    const profile_asset_t *b = right;
    return a->rate != b->rate ? (a->rate > b->rate ? -1 : 1) : strcmp(a->name, b->name);
}

static int by_share(const void *left, const void *right)
{
    const profile_successor_t *a = left;
    const profile_successor_t *b = right;
    return a->share != b->share ? (a->share > b->share ? -1 : 1) : strcmp(a->name, b->name);
}

static void add_source(reader_t *reader, store_t *store, const part_shares_t *shares)
{
    reader->stores[reader->count] = store;
    reader->shares[reader->count] = shares;
    reader->count += store != NULL;
}

profile_t *profile_read(const sources_t *sources, uint64_t context, failure_t *failure)
{
    memory_mark_t mark = memory_mark();
    part_shares_t local_shares = {.otherwise = 1}, shipped_shares = {.otherwise = 1};
    reader_t reader = {.failure = failure, .ok = true};
    add_source(&reader, sources->unsaved, NULL);
    add_source(&reader, sources->local, &local_shares);
    add_source(&reader, sources->shipped, &shipped_shares);
    if ((sources->local && sources->shipped) || sources->left_out_count) {
        begin_all(&reader);
        if (sources->local && sources->shipped)
            discount_shipped(sources->local, sources->shipped, &local_shares);
        leave_out_runs(sources, sources->local, &local_shares);
        leave_out_runs(sources, sources->shipped, &shipped_shares);
        end_all(&reader);
    }

    profile_t *profile = NEW(profile_t);
    if (profile)
        profile->context = context;
    if (profile && reader.ok && context)
        read_one(&reader, profile);
    else if (profile && reader.ok)
        read_all(&reader, profile, sources->cancel);
    id_map_clear(&local_shares.by_part, memory_free);
    id_map_clear(&shipped_shares.by_part, memory_free);
    if (!profile || memory_failed_since(mark))
        reader.ok = FAIL(failure, OUT_OF_MEMORY);
    if (!reader.ok) {
        profile_free(profile);
        return NULL;
    }
    qsort(profile->assets, profile->asset_count, sizeof *profile->assets, by_rate);
    qsort(profile->successors, profile->successor_count, sizeof *profile->successors, by_share);
    return profile;
}
