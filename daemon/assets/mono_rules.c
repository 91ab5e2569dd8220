#include "daemon/assets/mono_rules.h"

#include "base/memory.h"
#include "schema/drop_in.h"

#include <string.h>

void mono_rules_init(mono_rules_t *mono)
{
    pthread_mutex_init(&mono->lock, NULL);
}

void mono_rules_finish(mono_rules_t *mono)
{
    rule_set_clear(&mono->set);
    pthread_mutex_destroy(&mono->lock);
}

static bool has_exactly(const rule_set_t *set, const rule_t *rules, size_t count)
{
    bool same = set->count == count;
    for (size_t i = 0; same && i < count; i++)
        same = set->rules[i].channels == rules[i].channels &&
               !strcmp(set->rules[i].glob, rules[i].glob);
    return same;
}

bool mono_rules_set(mono_rules_t *mono, const rule_t *rules, size_t count)
{
    rule_t *picked = NEW_ARRAY(rule_t, count);
    if (!picked)
        return false;
    size_t picked_count = 0;
    for (size_t i = 0; i < count; i++)
        if (rules[i].channels)
            picked[picked_count++] = rules[i];
    rule_set_t made = {0};
    bool changed = !has_exactly(&mono->set, picked, picked_count) &&
                   rule_set_replace(&made, picked, picked_count);
    memory_free(picked);
    if (!changed)
        return false;
    rule_set_t old = mono->set;
    pthread_mutex_lock(&mono->lock);
    mono->set = made;
    pthread_mutex_unlock(&mono->lock);
    rule_set_clear(&old);
    return true;
}

bool mono_rules_match(mono_rules_t *mono, const char *name)
{
    pthread_mutex_lock(&mono->lock);
    bool matches = mono->set.count && rule_set_apply(&mono->set, name).channels == CHANNELS_MONO;
    pthread_mutex_unlock(&mono->lock);
    /* The drop-in refills a buffer whose format the game has fixed. */
    return matches && !drop_in_parse_name(name, &(uint32_t){0}, &(uint64_t){0});
}
