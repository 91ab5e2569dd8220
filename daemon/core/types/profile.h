/* What earlier runs say about one context, or about all of them together: the planner's only view
 * of the statistics. Every figure is already weighted by age. */
#ifndef STREAMD_CORE_PROFILE_H
#define STREAMD_CORE_PROFILE_H

#include "daemon/core/types/vocabulary.h"

typedef struct profile_asset {
    char *name;
    streamd_kind kind;
    latency_t latency;  /* the strictest seen */
    float rate;         /* uses a second, while the context is active */
    float visit_share;  /* the share of visits that use it at all, 0 to 1 */
    float first_use_s;  /* the usual time from entry to its first use */
    uint64_t bytes;     /* as last loaded; zero if it never was */
    uint32_t byte_rate; /* bytes a second of a sound, as last loaded; otherwise zero */
    bool paged;         /* it is no sound, and only cursors read it */
    bool has_box;
    streamd_box box;
} profile_asset_t;

typedef struct profile_successor {
    char *name;
    float share; /* of the visits to this context, those that it followed; 0 to 1 */
} profile_successor_t;

typedef struct profile {
    uint64_t context;        /* its ID, or zero for all contexts together */
    float played_s;          /* how much play the rates rest on */
    float visit_s;           /* the usual length of a visit */
    profile_asset_t *assets; /* highest rate first */
    size_t asset_count;
    profile_successor_t *successors; /* highest share first */
    size_t successor_count;
    size_t declared_count; /* the last so many assets are only declared: a name and a latency */
} profile_t;

profile_t *profile_copy(const profile_t *profile);

/* Frees the profile, both arrays and every name. */
void profile_free(profile_t *profile);

#endif
