#include "tools/streamctl/tuning/changes.h"

#include "base/json.h"
#include "base/memory.h"
#include "daemon/settings/settings.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

changes_t changes_with(const changes_t *changes, change_t more)
{
    assert(changes->count < CHANGES_MAX);
    changes_t longer = *changes;
    longer.items[longer.count++] = more;
    return longer;
}

changes_t changes_without(const changes_t *changes, size_t index)
{
    changes_t shorter = {0};
    for (size_t i = 0; i < changes->count; i++)
        if (i != index)
            shorter.items[shorter.count++] = changes->items[i];
    return shorter;
}

changes_t changes_first(const changes_t *changes, size_t count)
{
    changes_t first = *changes;
    first.count = count;
    return first;
}

uint64_t changes_budget(const changes_t *changes, uint64_t otherwise)
{
    for (size_t i = changes->count; i-- > 0;)
        if (changes->items[i].budget)
            return changes->items[i].budget;
    return otherwise;
}

bool changes_compact(const changes_t *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].rule.store)
            return true;
    return false;
}

void rule_list_append(rule_list_t *list, const rule_t *rules, size_t count)
{
    if (!count)
        return;
    RESERVE(list->rules, list->capacity, list->count + count);
    rules_copy(list->rules + list->count, rules, count);
    list->count += count;
}

void change_append_rules(const change_t *change, const rule_list_t *before, rule_list_t *list)
{
    rule_list_append(list, &change->rule, !change->budget);
    for (size_t i = 0; change->rule.store && i < before->count; i++)
        if (before->rules[i].store)
            rule_list_append(list,
                             &(rule_t){before->rules[i].glob, .store = before->rules[i].store}, 1);
}

char *rule_words(const rule_t *rule)
{
    const char *words[] = {rule->latency ? latency_name(rule->latency) : NULL,
                           rule->residency ? residency_name(rule->residency) : NULL,
                           rule->store ? store_name(rule->store) : NULL,
                           channels_name(rule->channels)};
    char text[64] = "", *end = text;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (words[i])
            end = stpcpy(stpcpy(end, *text ? ", " : ""), words[i]);
    return text_copy(text);
}

json_t *rule_json(const rule_t *rule)
{
    return json_pack("{so ss? ss? ss? ss?}", "glob", json_of_text(rule->glob), "latency",
                     rule->latency ? latency_name(rule->latency) : NULL, "resident",
                     rule->residency ? residency_name(rule->residency) : NULL, "store",
                     rule->store ? store_name(rule->store) : NULL, "channels",
                     channels_name(rule->channels));
}

char *budget_word(uint64_t bytes)
{
    if (bytes % 1024)
        return text_format("%" PRIu64, bytes);
    return bytes % (1 << 20) ? text_format("%" PRIu64 "K", bytes >> 10)
                             : text_format("%" PRIu64 "M", bytes >> 20);
}
