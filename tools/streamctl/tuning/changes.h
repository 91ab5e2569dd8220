/* A short list of changes to a scenario's settings, each of which is a budget or a rule. */
#ifndef STREAMD_STREAMCTL_TUNING_CHANGES_H
#define STREAMD_STREAMCTL_TUNING_CHANGES_H

#include "daemon/stats/overrides.h"

#include <jansson.h>

#define CHANGES_MAX 12

typedef struct change {
    uint64_t budget; /* zero for a rule */
    rule_t rule;     /* its glob is borrowed */
} change_t;

/* A plain value, which may be copied. */
typedef struct changes {
    change_t items[CHANGES_MAX];
    size_t count;
} changes_t;

changes_t changes_with(const changes_t *changes, change_t more);
changes_t changes_without(const changes_t *changes, size_t index);
changes_t changes_first(const changes_t *changes, size_t count);

/* The last budget among them, or else `otherwise`. */
uint64_t changes_budget(const changes_t *changes, uint64_t otherwise);

/* Whether one of them is the change of `store`, which is the only rule to name a store. */
bool changes_compact(const changes_t *changes);

/* Appends copies of rules to a list. */
void rule_list_append(rule_list_t *list, const rule_t *rules, size_t count);

/* Appends the rules that make a change on top of `before`. That of `store` is followed by the
 * earlier rules about the store, so that it does not undo them. */
void change_append_rules(const change_t *change, const rule_list_t *before, rule_list_t *list);

/* Such as "low, always". The caller frees it. */
char *rule_words(const rule_t *rule);

/* As in the daemon's status. */
json_t *rule_json(const rule_t *rule);

/* A size as the settings take it, exactly: such as "1536K" or "4M". The caller frees it. */
char *budget_word(uint64_t bytes);

#endif
