#include "daemon/settings/settings.h"

#include "base/memory.h"
#include "base/nearest.h"
#include "base/paths.h"
#include "base/text.h"
#include "platform/path.h"
#include "schema/region.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_BUDGET (UINT64_C(64) << 20)

static bool parse_game(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    if (!paths_check_game(value, failure))
        return false;
    memory_free(*(char **)field);
    *(char **)field = text_copy(value);
    return *(char **)field || FAIL(failure, OUT_OF_MEMORY);
}

/* Paths are made absolute, because streamctl and the game may be in other folders. */
static bool parse_path(void *field, const char *value, const char *folder, failure_t *failure)
{
    const char *home = getenv(path_home_variable);
    char *working = getcwd(NULL, 0);
    char *path = path_is_absolute(value)            ? text_copy(value)
                 : home && !strncmp(value, "~/", 2) ? text_format("%s%s", home, value + 1)
                 : folder || working ? text_format("%s/%s", folder ? folder : working, value)
                                     : text_copy(value);
    free(working);
    memory_free(*(char **)field);
    *(char **)field = path_use_slashes(path);
    return path || FAIL(failure, OUT_OF_MEMORY);
}

static bool parse_root(void *field, const char *value, const char *folder, failure_t *failure)
{
    settings_t *settings = CONTAINER_OF(field, settings_t, roots);
    if (!RESERVE(settings->roots, settings->root_capacity, settings->root_count + 1))
        return FAIL(failure, OUT_OF_MEMORY);
    settings->roots[settings->root_count] = NULL;
    return parse_path(&settings->roots[settings->root_count++], value, folder, failure);
}

static bool parse_declare(void *field, const char *value, const char *folder, failure_t *failure)
{
    settings_t *settings = CONTAINER_OF(field, settings_t, declare);
    if (!RESERVE(settings->declare, settings->declare_capacity, settings->declare_count + 1))
        return FAIL(failure, OUT_OF_MEMORY);
    settings->declare[settings->declare_count] = NULL;
    return parse_path(&settings->declare[settings->declare_count++], value, folder, failure);
}

static bool parse_size(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    if (text_parse_size(value, field) && *(uint64_t *)field)
        return true;
    return FAIL(failure, "'%s' is not a size: give bytes, or a number with K, M or G", value);
}

static bool parse_budget(void *field, const char *value, const char *folder, failure_t *failure)
{
    if (!parse_size(field, value, folder, failure))
        return false;
    if (*(uint64_t *)field >= SETTINGS_MIN_BUDGET && *(uint64_t *)field <= SETTINGS_MAX_BUDGET)
        return true;
    return FAIL(failure, "'%s' is out of range: give 16K to 128G", value);
}

static bool parse_device(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    const device_model_t *device = *(const device_model_t **)field = device_model_find(value);
    if (device || !strcasecmp(value, "real"))
        return true;
    return FAIL(failure, "there is no device '%s': give disc, hdd, sdcard, ssd or real", value);
}

static bool parse_ms(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    char *end;
    unsigned long ms = strtoul(value, &end, 10);
    end += strspn(end, " ");
    if (!isdigit((unsigned char)*value) || (*end && strcasecmp(end, "ms") != 0) || !ms ||
        ms > LATENCY_MAX_MS)
        return FAIL(failure, "'%s' is not a time: give whole milliseconds, from 1 to %u", value,
                    LATENCY_MAX_MS);
    *(uint32_t *)field = (uint32_t)ms;
    return true;
}

static bool parse_length(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    const unsigned long day_s = 86400;
    char *end;
    unsigned long seconds = strtoul(value, &end, 10);
    end += strspn(end, " ");
    bool whole = isdigit((unsigned char)*value) && (!*end || !strcasecmp(end, "s"));
    if (strcasecmp(value, "any") != 0 && (!whole || !seconds || seconds > day_s))
        return FAIL(failure, "'%s' is not a length: give whole seconds, from 1 to %lu, or any",
                    value, day_s);
    *(uint32_t *)field = (uint32_t)seconds * 1000;
    return true;
}

static bool parse_store(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    if (store_parse(value, field) && *(streamd_store *)field)
        return true;
    return FAIL(failure, "'%s' is neither compact nor exact", value);
}

static bool parse_switch(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (!strcasecmp(value, words[i])) {
            *(bool *)field = i % 2;
            return true;
        }
    return FAIL(failure, "'%s' is neither on nor off", value);
}

static bool parse_rule(void *field, const char *value, const char *folder, failure_t *failure)
{
    (void)folder;
    const char *equals = strrchr(value, '=');
    if (!equals)
        return FAIL(failure, "'%s' has no '=': write a rule such as 'sound/ui/*=low,always'",
                    value);
    int length = (int)(equals - value);
    while (length && value[length - 1] == ' ')
        length--;
    char *glob = text_format("%.*s", length, value);
    if (!glob)
        return FAIL(failure, OUT_OF_MEMORY);
    bool added =
        settings_add_rule(CONTAINER_OF(field, settings_t, rules), glob, equals + 1, failure);
    memory_free(glob);
    return added;
}

#define AT(field) offsetof(settings_t, field)

const setting_t setting_table[] = {
    {"assets", "ROOT",
     "A folder, zip archive or CSV index of assets; later ones override earlier ones (default: "
     "the working folder)",
     AT(roots), parse_root},
    {"budget", "SIZE", "The size of the heap (default: 64M)", AT(budget), parse_budget},
    {"store", "compact|exact",
     "How sounds are kept: compact is lossy, and a fifth of the size (default: exact)", AT(store),
     parse_store},
    {"game", "NAME", "Keeps this game's socket, statistics and cache apart (default: default)",
     AT(game), parse_game},
    {"socket", "PATH", "Where clients connect (default: " HELP_SOCKET ")", AT(socket), parse_path},
    {"db", "FILE", "The statistics (default: " HELP_DATA "/GAME/stats.db)", AT(db), parse_path},
    {"profile", "FILE", "Shipped statistics, which are only read", AT(profile), parse_path},
    {"declare", "FILE", "What each context may use, as CSV of context,asset,latency; repeatable",
     AT(declare), parse_declare},
    {"cache", "DIR", "Decoded sounds (default: " HELP_CACHE "/GAME)", AT(cache), parse_path},
    {"cache-size", "SIZE", "The cap on the cache (default: 4G)", AT(cache_size), parse_size},
    {"cache-longest", "SECONDS",
     "Leaves longer sounds, such as music, out of the cache (default: any)", AT(cache_longest_ms),
     parse_length},
    {"shipped-cache", "DIR", "A cache that was filled ahead, and is only read", AT(shipped_cache),
     parse_path},
    {"read-only", "on|off", "Writes no statistics and no cache (default: off)", AT(read_only),
     parse_switch},
    {"max-asset-size", "SIZE", "The largest asset, once decoded (default: 4G)", AT(max_asset_size),
     parse_size},
    {"device", "NAME", "Slows reads to those of a disc, hdd, sdcard or ssd (default: real)",
     AT(device), parse_device},
    {"cache-device", "NAME", "Puts the cache on a modelled device of its own", AT(cache_device),
     parse_device},
    {"watch", "on|off", "Reloads files that change (default: on)", AT(watch), parse_switch},
    {"record", "DIR", "Writes each run there as a trace, for streamctl simulate, advise and replay",
     AT(record), parse_path},
    {"low-ms", "MS", "How long a low-latency use can wait (default: 10)", AT(latencies.low_ms),
     parse_ms},
    {"med-ms", "MS", "How long a medium-latency use can wait (default: 100)", AT(latencies.med_ms),
     parse_ms},
    {"high-ms", "MS", "How long any other use can wait (default: 1000)", AT(latencies.high_ms),
     parse_ms},
    {"rule", "GLOB=WORDS",
     "Overrides the assets that match: low, med or high; always, never or auto for residency; "
     "compact or exact, and mono or stereo, for a sound",
     AT(rules), parse_rule},
    {0},
};

settings_t settings_default(void)
{
    return (settings_t){.budget = DEFAULT_BUDGET,
                        .latencies = LATENCY_CLASSES_DEFAULT,
                        .store = STREAMD_STORE_EXACT,
                        .watch = true};
}

void settings_free(settings_t *settings)
{
    for (size_t i = 0; i < settings->root_count; i++)
        memory_free(settings->roots[i]);
    for (size_t i = 0; i < settings->declare_count; i++)
        memory_free(settings->declare[i]);
    memory_free(settings->declare);
    memory_free(settings->callback_roots);
    rules_free(settings->rules, settings->rule_count);
    void *owned[] = {settings->roots,   settings->game,  settings->socket,        settings->db,
                     settings->profile, settings->cache, settings->shipped_cache, settings->record};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        memory_free(owned[i]);
    *settings = (settings_t){0};
}

static bool is_spelling_of(const char *typed, const char *name)
{
    for (; *name; typed++, name++)
        if (tolower((unsigned char)*typed) != *name &&
            !(*name == '-' && *typed && strchr("_ ", *typed)))
            return false;
    return !*typed;
}

bool settings_set(settings_t *settings, const char *name, const char *value, const char *folder,
                  failure_t *failure)
{
    nearest_t nearest = {.typed = name};
    for (const setting_t *setting = setting_table; setting->name; setting++) {
        nearest_offer(&nearest, setting->name);
        if (!is_spelling_of(name, setting->name))
            continue;
        failure_t cause;
        if (!*value)
            return FAIL(failure, "%s has no value: give %s", setting->name, setting->argument);
        return setting->parse((char *)settings + setting->offset, value, folder, &cause) ||
               FAIL(failure, "%s: %s", setting->name, cause.text);
    }
    if (nearest.best)
        return FAIL(failure, "there is no setting '%s'; did you mean '%s'?", name, nearest.best);
    return FAIL(failure, "there is no setting '%s': 'streamd --help' lists them", name);
}

const char *residency_name(residency_t residency)
{
    if (residency == RESIDENCY_ALWAYS)
        return "always";
    return residency == RESIDENCY_NEVER ? "never" : "auto";
}

bool residency_parse(const char *text, residency_t *residency)
{
    for (residency_t each = RESIDENCY_AUTO; each <= RESIDENCY_NEVER; each++)
        if (!strcasecmp(text, residency_name(each))) {
            *residency = each;
            return true;
        }
    return false;
}

bool settings_add_rule(settings_t *settings, const char *glob, const char *words,
                       failure_t *failure)
{
    static const char separators[] = " \t,;";
    rule_t rule = {0};
    for (size_t length; words += strspn(words, separators), *words; words += length) {
        char word[32];
        length = strcspn(words, separators);
        snprintf(word, sizeof word, "%.*s", (int)length, words);
        rule_t before = rule;
        if (!latency_parse(word, &rule.latency) && !residency_parse(word, &rule.residency) &&
            !store_parse(word, &rule.store) && !channels_parse(word, &rule.channels))
            return FAIL(
                failure,
                "'%s' is not low, med, high, always, never, auto, compact, exact, mono or stereo",
                word);
        if ((before.latency && before.latency != rule.latency) ||
            (before.residency && before.residency != rule.residency) ||
            (before.store && before.store != rule.store) ||
            (before.channels && before.channels != rule.channels))
            return FAIL(failure, "'%s' contradicts an earlier word of this rule: keep one", word);
    }
    if (!*glob || (!rule.latency && !rule.residency && !rule.store && !rule.channels))
        return FAIL(failure, "a rule needs a glob and a word, as in 'sound/ui/* = low, always'");
    if (settings->rule_count == SETTINGS_MAX_RULES)
        return FAIL(failure, "there are over %d rules: use wider globs", SETTINGS_MAX_RULES);
    if (!RESERVE(settings->rules, settings->rule_capacity, settings->rule_count + 1) ||
        !(rule.glob = text_copy(glob)))
        return FAIL(failure, OUT_OF_MEMORY);
    settings->rules[settings->rule_count++] = rule;
    return true;
}

bool settings_check(const settings_t *settings, failure_t *failure)
{
    if (settings->read_only && (settings->db || settings->cache))
        return FAIL(failure, "read-only is on, so db and cache cannot be used: give them as "
                             "profile and shipped-cache");
    if (settings->read_only && settings->record)
        return FAIL(failure, "read-only is on, so nothing can be recorded: leave one of them out");
    const latency_classes_t *ms = &settings->latencies;
    if (ms->low_ms <= ms->med_ms && ms->med_ms <= ms->high_ms)
        return true;
    return FAIL(failure, "low-ms, med-ms and high-ms are %u, %u and %u: they must not decrease",
                ms->low_ms, ms->med_ms, ms->high_ms);
}
