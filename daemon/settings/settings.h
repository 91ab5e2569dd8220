/* The daemon's settings. Each has one name, which is both its flag and its key in an INI file. */
#ifndef STREAMD_SETTINGS_SETTINGS_H
#define STREAMD_SETTINGS_SETTINGS_H

#include "base/message.h"
#include "daemon/core/types/vocabulary.h"

#include <streamd/embed.h>

#define SETTINGS_MIN_BUDGET (UINT64_C(16) << 10)
#define SETTINGS_MAX_BUDGET (UINT64_C(128) << 30)
#define SETTINGS_MAX_RULES 4096

/* It owns its strings. What is NULL or zero has its default. */
typedef struct settings {
    char **roots;
    size_t root_count, root_capacity;
    streamd_root *callback_roots; /* only in an embedded daemon */
    size_t callback_root_count, callback_root_capacity;
    char **declare; /* CSV files */
    size_t declare_count, declare_capacity;
    rule_t *rules;
    size_t rule_count, rule_capacity;
    char *game;
    char *socket;
    char *db;
    char *profile;
    char *cache;
    char *shipped_cache;
    char *record;
    uint64_t budget;
    uint64_t cache_size;
    uint64_t max_asset_size;
    uint32_t cache_longest_ms;
    const device_model_t *device;
    const device_model_t *cache_device;
    latency_classes_t latencies;
    streamd_store store; /* never STREAMD_STORE_DEFAULT */
    bool watch;
    bool read_only;
} settings_t;

typedef struct setting {
    const char *name;
    const char *argument; /* for help texts */
    const char *help;
    size_t offset;
    bool (*parse)(void *field, const char *value, const char *folder, failure_t *failure);
} setting_t;

/* Ends with a NULL name. */
extern const setting_t setting_table[];

settings_t settings_default(void);
void settings_free(settings_t *settings);

/* A relative path is taken from `folder`, or from the working folder if that is NULL. */
bool settings_set(settings_t *settings, const char *name, const char *value, const char *folder,
                  failure_t *failure);

/* `words` is such as "low, always". */
bool settings_add_rule(settings_t *settings, const char *glob, const char *words,
                       failure_t *failure);

/* Applies an INI file. */
bool settings_read(settings_t *settings, const char *path, failure_t *failure);

/* Tests what no single setting can show. */
bool settings_check(const settings_t *settings, failure_t *failure);

/* "always", "never" or "auto". Parsing ignores case. */
const char *residency_name(residency_t residency);
bool residency_parse(const char *text, residency_t *residency);

#endif
