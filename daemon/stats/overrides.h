/* The rules that designers set in a running game, kept in the database. */
#ifndef STREAMD_STATS_OVERRIDES_H
#define STREAMD_STATS_OVERRIDES_H

#include "daemon/stats/profiles.h"

#define OVERRIDES_MAX 4096 /* globs in one database */
#define OVERRIDE_FIELDS 4

static inline bool rule_sets_any(const rule_t *rule)
{
    return rule->latency || rule->residency || rule->store || rule->channels;
}

/* Oldest first, so later rules beat earlier ones. A glob can appear once for each field. */
typedef struct rule_list {
    rule_t *rules;
    size_t count;
    size_t capacity;
} rule_list_t;

/* Fills a zeroed list, which the caller clears in any case. */
bool overrides_read(const sources_t *sources, rule_list_t *list, failure_t *failure);
void rule_list_clear(rule_list_t *list);

/* Stores the fields that the rule sets, as the latest word on its glob. */
bool overrides_set(store_t *store, const rule_t *rule, failure_t *failure);

/* Clears every field of exactly this glob, also over a shipped profile's rule for it. */
bool overrides_clear(store_t *store, const char *glob, failure_t *failure);

/* Takes over whatever `source` says later than `store` does. Both are in a transaction. */
void overrides_merge(store_t *store, store_t *source);

#endif
