/* Whether the files that `always` rules keep resident leave room for the rest. */
#ifndef STREAMD_SETTINGS_CROWDING_H
#define STREAMD_SETTINGS_CROWDING_H

#include "daemon/core/types/vocabulary.h"

/* What a whole asset takes in the heap, if sounds are kept as `store` says. */
static inline uint64_t format_stored_bytes(asset_format_t format, streamd_store store)
{
    format.variant = format.sample_rate ? store_variant(store, VARIANT_EXACT) : VARIANT_EXACT;
    return format_layout(&format).stored_bytes;
}

/* Start from the first two fields. */
typedef struct crowding {
    uint64_t budget;
    streamd_store store; /* where no rule says */
    struct resident_file {
        char *name;
        uint64_t bytes;
    } * files;
    size_t count, capacity;
    uint64_t bytes;
    size_t unmeasured;
} crowding_t;

/* Takes a file and what the rules say of it. True if its format is needed, for crowding_add. Far
 * past the budget, files are only counted. */
bool crowding_needs(crowding_t *crowding, rule_t applied);
void crowding_add(crowding_t *crowding, const char *name, rule_t applied, asset_format_t format);

/* Frees the list. Returns a warning, which the caller frees, if the files take over half of the
 * budget, and otherwise NULL. */
char *crowding_finish(crowding_t *crowding);

#endif
