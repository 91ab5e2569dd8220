#include "daemon/core/types/vocabulary.h"

#include "base/memory.h"
#include "schema/names.h"

#include <fnmatch.h>
#include <locale.h>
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

const char *late_cause_name(late_cause_t cause)
{
    static const char *const names[LATE_CAUSE_COUNT] = {"never seen", "evicted", "no room",
                                                        "device busy", "missing file"};
    return cause < LATE_CAUSE_COUNT ? names[cause] : "unknown";
}

static void fold_into(char folded[NAME_MAX_BYTES + 1], const char *text)
{
    size_t length = strnlen(text, NAME_MAX_BYTES);
    for (size_t i = 0; i < length; i++)
        folded[i] = name_fold(text[i]);
    folded[length] = '\0';
}

bool rule_matches(const char *glob, const char *name)
{
    char folded_glob[NAME_MAX_BYTES + 1];
    char folded_name[NAME_MAX_BYTES + 1];
    fold_into(folded_glob, glob);
    fold_into(folded_name, name);
    /* '?' and ranges follow the locale, which is the game's when the daemon is embedded. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t before = uselocale(plain);
    /* A name with brackets in it must still match itself. */
    bool matches = !strcmp(folded_glob, folded_name) || !fnmatch(folded_glob, folded_name, 0);
    uselocale(before);
    freelocale(plain);
    return matches;
}

rule_t *rules_copy(rule_t *to, const rule_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *to++ =
            (rule_t){text_copy(from[i].glob), from[i].latency, from[i].residency, from[i].store};
    return to;
}

void rules_free(rule_t *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(rules[i].glob);
    free(rules);
}

rule_t rules_apply(const rule_t *rules, size_t count, const char *name)
{
    rule_t applied = {0};
    for (size_t i = 0; i < count; i++)
        if (rule_matches(rules[i].glob, name)) {
            applied.latency = rules[i].latency ? rules[i].latency : applied.latency;
            applied.residency = rules[i].residency ? rules[i].residency : applied.residency;
            applied.store = rules[i].store ? rules[i].store : applied.store;
        }
    return applied;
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
