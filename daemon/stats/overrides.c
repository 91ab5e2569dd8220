#include "daemon/stats/overrides.h"

#include "base/memory.h"
#include "daemon/stats/batch.h"
#include "daemon/stats/sql.h"
#include "schema/names.h"

#include <stdlib.h>
#include <sys/param.h>

/* The column `field`. Version 1.0 passes over those that it does not know, and merges them. */
static const char *const field_names[OVERRIDE_FIELDS] = {"latency", "residency", "store",
                                                         "channels"};

static void set_field(rule_t *rule, size_t field, uint64_t value)
{
    if (field == 0)
        rule->latency = (streamd_latency)MIN(value, STREAMD_LATENCY_HIGH);
    else if (field == 1)
        rule->residency = (residency_t)MIN(value, RESIDENCY_NEVER);
    else if (field == 3)
        rule->channels = value > CHANNELS_MONO ? CHANNELS_OWN : (channels_t)value;
    else
        rule->store = value == STREAMD_STORE_COMPACT ? STREAMD_STORE_COMPACT
                      : value                        ? STREAMD_STORE_EXACT
                                                     : STREAMD_STORE_DEFAULT;
}

static void remove_glob(rule_list_t *list, const char *glob, size_t field)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        rule_t rule = list->rules[i];
        if (!strcmp(rule.glob, glob))
            set_field(&rule, field, 0);
        if (rule_sets_any(&rule))
            list->rules[kept++] = rule;
        else
            memory_free(rule.glob);
    }
    list->count = kept;
}

static rule_t *last_rule_for(rule_list_t *list, const char *glob)
{
    if (!list->count || strcmp(list->rules[list->count - 1].glob, glob) != 0) {
        char *copy = RESERVE(list->rules, list->capacity, list->count + 1) ? text_copy(glob) : NULL;
        if (!copy)
            return NULL;
        list->rules[list->count++] = (rule_t){.glob = copy};
    }
    return &list->rules[list->count - 1];
}

static bool read_store(store_t *store, rule_list_t *list, failure_t *failure)
{
    if (!store)
        return true;
    store_begin(store);
    bool has_older = list->count > 0;
    sqlite3_stmt *query = sql_query(
        store, "SELECT glob, field, value FROM overrides ORDER BY set_ms, glob, field", NO_VALUES);
    while (sql_row(store, query))
        for (size_t field = 0; field < OVERRIDE_FIELDS; field++) {
            if (strcmp(sql_text(query, 1), field_names[field]) != 0)
                continue;
            if (has_older)
                remove_glob(list, sql_text(query, 0), field);
            rule_t *rule = sql_count(query, 2) ? last_rule_for(list, sql_text(query, 0)) : NULL;
            if (rule)
                set_field(rule, field, sql_count(query, 2));
        }
    return store_end(store, failure);
}

bool overrides_read(const sources_t *sources, rule_list_t *list, failure_t *failure)
{
    return read_store(sources->shipped, list, failure) &&
           read_store(sources->local, list, failure) && read_store(sources->unsaved, list, failure);
}

void rule_list_clear(rule_list_t *list)
{
    for (size_t i = 0; i < list->count; i++)
        memory_free(list->rules[i].glob);
    memory_free(list->rules);
    *list = (rule_list_t){0};
}

static void put(store_t *store, const char *glob, const char *field, uint64_t value,
                uint64_t set_ms)
{
    sql_run(store,
            "INSERT INTO overrides VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
            " SET value = ?3, set_ms = ?4 WHERE (?4, ?3) > (set_ms, value)",
            SQL_VALUES(TEXT(glob), TEXT(field), INTEGER(value), INTEGER(set_ms)));
}

static bool write_rule(store_t *store, const rule_t *rule, bool clear, failure_t *failure)
{
    store_begin(store);
    if (!name_is_valid_context(rule->glob))
        sql_refuse(store, "a glob must have 1 to %d bytes", NAME_MAX_BYTES);
    char *glob = text_copy(rule->glob);
    for (char *each = glob; each && *each; each++)
        *each = name_fold(*each);
    uint64_t set_ms =
        (uint64_t)sql_integer(store, "SELECT max(?, coalesce(max(set_ms) + 1, 0)) FROM overrides",
                              SQL_VALUES(INTEGER(batch_clock_ms())));
    const uint64_t values[OVERRIDE_FIELDS] = {rule->latency, rule->residency, rule->store,
                                              rule->channels};
    for (size_t field = 0; field < OVERRIDE_FIELDS; field++)
        if (clear || values[field])
            put(store, glob, field_names[field], values[field], set_ms);
    memory_free(glob);
    if (!clear && sql_integer(store, "SELECT count(DISTINCT glob) FROM overrides WHERE value",
                              NO_VALUES) > OVERRIDES_MAX)
        sql_refuse(store, "there are %d overrides already; clear some, or use wider globs",
                   OVERRIDES_MAX);
    return store_end(store, failure);
}

bool overrides_set(store_t *store, const rule_t *rule, failure_t *failure)
{
    return write_rule(store, rule, false, failure);
}

bool overrides_clear(store_t *store, const char *glob, failure_t *failure)
{
    return write_rule(store, &(rule_t){.glob = (char *)glob}, true, failure);
}

void overrides_merge(store_t *store, store_t *source)
{
    sqlite3_stmt *query =
        sql_query(source, "SELECT glob, field, value, set_ms FROM overrides", NO_VALUES);
    while (sql_row(source, query))
        put(store, sql_text(query, 0), sql_text(query, 1), sql_count(query, 2),
            sql_count(query, 3));
}
