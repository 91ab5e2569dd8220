/* What the user is told when a game that ran on the drop-in has ended. */
#ifndef STREAMD_DROPIN_SUMMARY_H
#define STREAMD_DROPIN_SUMMARY_H

#include "daemon/settings/settings.h"
#include "schema/drop_in.h"

#include <jansson.h>

typedef struct run_facts {
    const drop_in_shared_t *shared;
    const settings_t *settings;
    char *const *arguments; /* streamd's own command line */
    uint64_t daemon_bytes;  /* its proportional set size, heap included */
} run_facts_t;

/* A few lines on standard error. */
void summary_print(const run_facts_t *run);

/* The same figures, with the keys that docs/drop-in.md lists. The caller owns the reference. */
json_t *summary_json(const run_facts_t *run);

#endif
