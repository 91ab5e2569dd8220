/* Rules that are worth simulating, given which assets were late. Nothing here is advice yet. */
#ifndef STREAMD_STREAMCTL_TUNING_CANDIDATES_H
#define STREAMD_STREAMCTL_TUNING_CANDIDATES_H

#include "tools/streamctl/tuning/tester.h"

#define CANDIDATES_MAX 16

typedef struct candidate {
    rule_t rule;
    uint64_t asset_late; /* if it names one asset, how often that was late; otherwise zero */
} candidate_t;

typedef struct candidates {
    candidate_t items[CANDIDATES_MAX];
    size_t count;
    rule_list_t globs; /* owns the glob of every candidate so far, since changes borrow them */
} candidates_t;

/* Each replaces the items. The first undoes rules about residency. The second has rules for the
 * assets and folders that were most often late in the choosing traces, under `changes`. */
void candidates_to_undo(candidates_t *candidates, const tester_t *tester);
void candidates_for_late(candidates_t *candidates, tester_t *tester, const changes_t *changes);

void candidates_clear(candidates_t *candidates);

#endif
