/* Until fold_finish, last_use_s and last_visit in the sum count back from the present. */
#include "daemon/stats/fold.h"

#include "base/memory.h"
#include "daemon/stats/rows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

void part_shares_set(part_shares_t *shares, uint64_t part, double share)
{
    part_share_t *entry = id_map_find(&shares->by_part, part);
    if (entry || (entry = id_map_add_new(&shares->by_part, part, sizeof *entry)))
        entry->share = share;
}

static double share_of(const part_shares_t *shares, uint64_t part)
{
    if (!shares)
        return 1;
    const part_share_t *entry = id_map_find(&shares->by_part, part);
    return entry ? entry->share : shares->otherwise;
}

static void add_usage(usage_row_t *sum, const usage_row_t *usage, double weight)
{
    sum->uses += usage->uses;
    sum->visits += usage->visits;
    sum->aged_uses += weight * usage->aged_uses;
    sum->aged_visits += weight * usage->aged_visits;
    sum->own_uses += weight * usage->own_uses;
    sum->first_use_s += weight * usage->first_use_s;
    for (int cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        sum->late[cause] += usage->late[cause];
    usage_widen(sum, usage->latency, usage->has_box ? &usage->box : NULL);
}

/* Both lists are in the table's order, so one pass joins them. */
static void add_usages(fold_t *fold, const batch_t *part, double weight)
{
    const stay_row_t *stay = part->stays;
    usage_row_t *newer = fold->sum.usages;
    size_t newer_count = fold->sum.usage_count;
    usage_row_t *joined = NEW_ARRAY(usage_row_t, newer_count + part->usage_count);
    if (!joined)
        return;
    size_t count = 0;
    size_t next = 0;
    for (size_t i = 0; i < part->usage_count; i++) {
        const usage_row_t *usage = &part->usages[i];
        while (next < newer_count && (int64_t)newer[next].asset < (int64_t)usage->asset)
            joined[count++] = newer[next++];
        usage_row_t *sum = &joined[count++];
        if (next < newer_count && newer[next].asset == usage->asset)
            *sum = newer[next++];
        if (!sum->uses) {
            sum->asset = usage->asset;
            sum->context = fold->context;
            sum->last_use_s = fold->newer_s + fmax(0, stay->played_s - usage->last_use_s);
            sum->last_visit = (uint64_t)fmin(fold->newer_visits, 0x1p53) + stay->visits -
                              MIN(usage->last_visit, stay->visits);
        }
        add_usage(sum, usage, weight);
    }
    while (next < newer_count)
        joined[count++] = newer[next++];
    memory_free(newer);
    fold->sum.usages = joined;
    fold->sum.usage_count = fold->sum.usage_capacity = count;
}

static void add_transitions(fold_t *fold, const batch_t *part, double weight)
{
    batch_t *sum = &fold->sum;
    for (size_t i = 0; i < part->transition_count; i++) {
        const transition_row_t *transition = &part->transitions[i];
        size_t index = 0;
        while (index < sum->transition_count && sum->transitions[index].next != transition->next)
            index++;
        if (index == sum->transition_count &&
            !batch_add_transition(sum, fold->context, transition->next))
            return;
        sum->transitions[index].visits += transition->visits;
        sum->transitions[index].aged_visits += weight * transition->aged_visits;
    }
}

static void add_part(fold_t *fold, const batch_t *part, double share)
{
    const stay_row_t *stay = part->stays;
    double weight = share * exp2(-fold->newer_s / HALF_LIFE_S);
    if (!fold->sum.stay_count) {
        if (!batch_add_stay(&fold->sum, fold->context, stay->name))
            return;
        fold->sum.stays->runs = 0;
    }
    stay_row_t *sum = fold->sum.stays;
    sum->runs += stay->runs;
    sum->visits += stay->visits;
    sum->played_s += stay->played_s;
    sum->aged_visits += weight * stay->aged_visits;
    sum->aged_s += weight * stay->aged_s;
    sum->own_s += weight * stay->own_s;
    add_usages(fold, part, weight);
    add_transitions(fold, part, weight);
    fold->newer_s += share * stay->played_s;
    fold->newer_visits += share * (double)stay->visits;
}

void fold_add(fold_t *fold, store_t *store, const part_shares_t *shares)
{
    sqlite3_stmt *query = sql_query(store,
                                    "SELECT part FROM stays CROSS JOIN parts ON key = part"
                                    " WHERE context = ? ORDER BY started_ms DESC, id DESC",
                                    SQL_VALUES(INTEGER(fold->context)));
    while (sql_row(store, query)) {
        double share = share_of(shares, sql_id(query, 0));
        batch_t part = {0};
        if (share > 0)
            rows_read(store, sql_id(query, 0), fold->context, &part);
        if (part.stay_count)
            add_part(fold, &part, share);
        batch_clear(&part);
    }
}

batch_t fold_finish(fold_t *fold)
{
    const stay_row_t *stay = fold->sum.stays;
    for (size_t i = 0; i < fold->sum.usage_count; i++) {
        usage_row_t *usage = &fold->sum.usages[i];
        usage->last_use_s = fmax(0, stay->played_s - usage->last_use_s);
        usage->last_visit = stay->visits - MIN(usage->last_visit, stay->visits);
    }
    return fold->sum;
}

bool usage_is_culled(const usage_row_t *usage, const stay_row_t *stay)
{
    return !usage->uses || (stay->played_s - usage->last_use_s >= CULL_AFTER_S &&
                            stay->visits - usage->last_visit >= CULL_AFTER_VISITS);
}
