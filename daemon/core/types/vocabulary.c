#include "daemon/core/types/vocabulary.h"

#include "base/memory.h"
#include "schema/ranges.h"

#include <stdlib.h>
#include <strings.h>

latency_t latency_resolve(const latency_classes_t *classes, streamd_latency level, uint32_t ms)
{
    if (ms >= classes->high_ms)
        return (latency_t){STREAMD_LATENCY_HIGH, ms};
    if (ms)
        return (latency_t){ms >= classes->med_ms ? STREAMD_LATENCY_MED : STREAMD_LATENCY_LOW, ms};
    if (level == STREAMD_LATENCY_LOW)
        return (latency_t){level, classes->low_ms};
    if (level == STREAMD_LATENCY_MED)
        return (latency_t){level, classes->med_ms};
    return (latency_t){STREAMD_LATENCY_HIGH, classes->high_ms};
}

const char *latency_name(streamd_latency level)
{
    if (level == STREAMD_LATENCY_LOW)
        return "low";
    return level == STREAMD_LATENCY_MED ? "med" : "high";
}

bool latency_parse(const char *text, streamd_latency *level)
{
    if (!strcasecmp(text, "medium"))
        text = "med";
    for (streamd_latency each = STREAMD_LATENCY_LOW; each <= STREAMD_LATENCY_HIGH; each++)
        if (!strcasecmp(text, latency_name(each))) {
            *level = each;
            return true;
        }
    return false;
}

const char *store_name(streamd_store store)
{
    return store == STREAMD_STORE_COMPACT ? "compact" : "exact";
}

bool store_parse(const char *text, streamd_store *store)
{
    for (streamd_store each = STREAMD_STORE_EXACT; each <= STREAMD_STORE_COMPACT; each++)
        if (!strcasecmp(text, store_name(each))) {
            *store = each;
            return true;
        }
    return false;
}

const char *channels_name(channels_t channels)
{
    return !channels ? NULL : channels == CHANNELS_MONO ? "mono" : "stereo";
}

bool channels_parse(const char *text, channels_t *channels)
{
    for (channels_t each = CHANNELS_OWN; each <= CHANNELS_MONO; each++)
        if (!strcasecmp(text, channels_name(each))) {
            *channels = each;
            return true;
        }
    return false;
}

const char *late_cause_name(late_cause_t cause)
{
    static const char *const names[LATE_CAUSE_COUNT] = {"never seen", "evicted", "no room",
                                                        "device busy", "missing file"};
    return cause < LATE_CAUSE_COUNT ? names[cause] : "unknown";
}

rule_t *rules_copy(rule_t *to, const rule_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *to++ = (rule_t){text_copy(from[i].glob), from[i].latency, from[i].residency, from[i].store,
                         from[i].channels};
    return to;
}

void rules_free(rule_t *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memory_free(rules[i].glob);
    memory_free(rules);
}

bool rule_set_replace(rule_set_t *set, const rule_t *rules, size_t count)
{
    rule_set_t made = {.rules = NEW_ARRAY(rule_t, count)};
    bool complete = made.rules;
    for (; complete && made.count < count; made.count++) {
        rule_t *rule = &made.rules[made.count];
        rules_copy(rule, &rules[made.count], 1);
        complete = rule->glob && glob_index_add(&made.index, rule->glob, made.count);
    }
    rule_set_clear(complete ? set : &made);
    if (complete)
        *set = made;
    return complete;
}

void rule_set_clear(rule_set_t *set)
{
    glob_index_clear(&set->index);
    rules_free(set->rules, set->count);
    *set = (rule_set_t){0};
}

/* For each field, the last of the matching rules that sets it. */
typedef struct winners {
    const rule_t *rules;
    const rule_t *latency, *residency, *store, *channels;
} winners_t;

static void consider_rule(size_t number, void *user)
{
    winners_t *last = user;
    const rule_t *rule = &last->rules[number];
    last->latency =
        rule->latency && (!last->latency || rule > last->latency) ? rule : last->latency;
    last->residency =
        rule->residency && (!last->residency || rule > last->residency) ? rule : last->residency;
    last->store = rule->store && (!last->store || rule > last->store) ? rule : last->store;
    last->channels =
        rule->channels && (!last->channels || rule > last->channels) ? rule : last->channels;
}

static rule_t combine(winners_t last)
{
    return (rule_t){NULL, last.latency ? last.latency->latency : STREAMD_LATENCY_DEFAULT,
                    last.residency ? last.residency->residency : RESIDENCY_UNSET,
                    last.store ? last.store->store : STREAMD_STORE_DEFAULT,
                    last.channels ? last.channels->channels : CHANNELS_UNSET};
}

rule_t rule_set_apply(const rule_set_t *set, const char *name)
{
    winners_t last = {.rules = set->rules};
    glob_index_search(&set->index, name, consider_rule, &last);
    range_name_t part; /* a rule for a file covers its ranges */
    if (range_name_parse(name, &part))
        glob_index_search(&set->index, part.file, consider_rule, &last);
    return combine(last);
}

const device_model_t *device_model_find(const char *name)
{
    static const device_model_t devices[] = {
        {"disc", 100000, 9000000},
        {"hdd", 12000, 80000000},
        {"sdcard", 2000, 60000000},
        {"ssd", 200, 500000000},
    };
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (!strcasecmp(name, devices[i].name))
            return &devices[i];
    return NULL;
}

int64_t device_model_cost_us(const device_model_t *device, uint64_t bytes, bool continues)
{
    return (continues ? 0 : device->seek_us) + (int64_t)bytes * 1000000 / device->bytes_per_second;
}
