/* The plain values that the core exchanges with statistics, assets and tools. */
#ifndef STREAMD_CORE_VOCABULARY_H
#define STREAMD_CORE_VOCABULARY_H

#include "daemon/core/types/glob_index.h"
#include "schema/layout.h"

#include <streamd/streamd.h>

/* What a file turned out to hold. */
typedef struct asset_format {
    streamd_kind kind; /* never AUTO */
    uint32_t sample_rate;
    uint32_t channels;
    uint64_t bytes;      /* logical, as in layout_t */
    uint64_t stamp;      /* the same for the same file in any run, and different once it changes */
    uint64_t loop_start; /* in frames; both zero if the file has no loop */
    uint64_t loop_end;
    variant_t variant;
} asset_format_t;

static inline layout_t format_layout(const asset_format_t *format)
{
    return layout_of(format->variant, format->bytes, format->channels);
}

/* The logical bytes that play in a second; zero for anything but a sound. */
static inline uint32_t format_byte_rate(const asset_format_t *format)
{
    return format->sample_rate * format_layout(format).frame_bytes;
}

/* How long a use can wait. A use that gives its own time is put in the strictest class whose next
 * one would be too slow. */
typedef struct latency {
    streamd_latency level; /* LOW, MED or HIGH; DEFAULT where nothing is known */
    uint32_t ms;
} latency_t;

/* The settings behind the three classes. */
typedef struct latency_classes {
    uint32_t low_ms;
    uint32_t med_ms;
    uint32_t high_ms;
} latency_classes_t;

#define LATENCY_CLASSES_DEFAULT ((latency_classes_t){10, 100, 1000})

/* Resolves the two fields of a streamd_use. */
latency_t latency_resolve(const latency_classes_t *classes, streamd_latency level, uint32_t ms);

/* "low", "med" or "high". Parsing ignores case and also takes "medium". */
const char *latency_name(streamd_latency level);
bool latency_parse(const char *text, streamd_latency *level);

/* "exact" or "compact". Parsing ignores case. */
const char *store_name(streamd_store store);
bool store_parse(const char *text, streamd_store *store);

/* The variant that `store` asks for, where DEFAULT stands for `usual`. */
static inline variant_t store_variant(streamd_store store, variant_t usual)
{
    return !store ? usual : store == STREAMD_STORE_COMPACT ? VARIANT_COMPACT : VARIANT_EXACT;
}

/* Why a use was late. The numbers are stored in databases. */
typedef enum late_cause {
    LATE_NEVER_SEEN = 0,   /* no statistics or rule expected it */
    LATE_EVICTED = 1,      /* it was known, but the budget went to other assets */
    LATE_NO_ROOM = 2,      /* everything in the heap was held */
    LATE_DEVICE_BUSY = 3,  /* it waited behind other reads, or ran dry */
    LATE_MISSING_FILE = 4, /* absent or unreadable */
    LATE_CAUSE_COUNT
} late_cause_t;

/* "never seen", "evicted", "no room", "device busy" or "missing file". */
const char *late_cause_name(late_cause_t cause);

/* The numbers are stored in databases. */
typedef enum residency {
    RESIDENCY_UNSET = 0,  /* this rule leaves it as it is */
    RESIDENCY_AUTO = 1,   /* the planner decides */
    RESIDENCY_ALWAYS = 2, /* whole and resident from the start */
    RESIDENCY_NEVER = 3   /* never pre-cached */
} residency_t;

/* The numbers are stored in databases. */
typedef enum channels {
    CHANNELS_UNSET = 0,
    CHANNELS_OWN = 1, /* as many as the file has */
    CHANNELS_MONO = 2
} channels_t;

/* "stereo" or "mono", and NULL for UNSET. Parsing ignores case. */
const char *channels_name(channels_t channels);
bool channels_parse(const char *text, channels_t *channels);

/* A designer's override. Later rules beat earlier ones, field by field. */
typedef struct rule {
    char *glob; /* as for rule_matches */
    streamd_latency latency;
    residency_t residency;
    streamd_store store;
    channels_t channels;
} rule_t;

/* Copies rules with their globs, and returns the end of the copy. */
rule_t *rules_copy(rule_t *to, const rule_t *from, size_t count);

/* Frees the globs and the array. */
void rules_free(rule_t *rules, size_t count);

/* Rules in order, ready to be applied by any number of threads. A zeroed set is empty. */
typedef struct rule_set {
    rule_t *rules;
    size_t count;
    glob_index_t index;
} rule_set_t;

/* Copies the rules, which must not be the set's own. */
/* Keeps the old rules if memory runs out. */
bool rule_set_replace(rule_set_t *set, const rule_t *rules, size_t count);
void rule_set_clear(rule_set_t *set);

/* What the rules together say of a name. The result has no glob. */
rule_t rule_set_apply(const rule_set_t *set, const char *name);

/* Whether a rule asks for its files before anyone has used them. */
static inline bool rule_expects(rule_t rule)
{
    return rule.residency == RESIDENCY_ALWAYS ||
           (rule.latency == STREAMD_LATENCY_LOW && rule.residency != RESIDENCY_NEVER);
}

/* A modelled storage device. */
typedef struct device_model {
    const char *name;
    int64_t seek_us;
    int64_t bytes_per_second;
} device_model_t;

/* "disc", "hdd", "sdcard" or "ssd", in any case; otherwise NULL. */
const device_model_t *device_model_find(const char *name);

/* A read that continues the device's previous one pays only for its bytes. */
int64_t device_model_cost_us(const device_model_t *device, uint64_t bytes, bool continues);

#endif
