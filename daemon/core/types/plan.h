/* The planner's pre-cache list, as hosts see it. */
#ifndef STREAMD_CORE_PLAN_H
#define STREAMD_CORE_PLAN_H

#include "daemon/core/types/vocabulary.h"

typedef struct core_progress {
    uint64_t loaded_bytes;
    uint64_t total_bytes;
    uint32_t remaining_ms;
    bool complete;
} core_progress_t;

typedef enum plan_form {
    FORM_NONE,
    FORM_CACHE, /* ready in the cache, but not in memory */
    FORM_HEAD,
    FORM_WHOLE
} plan_form_t;

/* The main source of an asset's expected uses. */
typedef enum plan_reason {
    REASON_THIS_CONTEXT,
    REASON_NEXT_CONTEXT,
    REASON_DECLARED,
    REASON_ALL_CONTEXTS,
    REASON_THIS_RUN,
    REASON_SIBLING,
    REASON_RULE
} plan_reason_t;

typedef struct plan_entry {
    const char *name;
    plan_form_t form;
    plan_reason_t reason;
    const char *sibling; /* for REASON_SIBLING, the one that was heard */
    latency_t latency;
    uint64_t bytes; /* in memory */
    uint64_t whole_bytes;
    float context_rate; /* uses a second in the entered contexts, as learned */
    float first_use_s;  /* negative if it is not used in most visits */
    double order;
} plan_entry_t;

#endif
