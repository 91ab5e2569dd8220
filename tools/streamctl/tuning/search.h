/* Looks for changes that lower the late uses of a tester's traces.
 *
 * A rule is kept only if, on top of the changes before it, it gains more than chance would on the
 * choosing traces, costs the checking traces nothing, and does not raise the daemon's own count. A
 * rule for one asset must gain on the checking traces too. A budget is fitted to all traces. */
#ifndef STREAMD_STREAMCTL_TUNING_SEARCH_H
#define STREAMD_STREAMCTL_TUNING_SEARCH_H

#include "tools/streamctl/tuning/candidates.h"

/* The caller sets the first three, and calls search_clear when it is done with the changes. */
typedef struct search {
    tester_t *tester;
    uint64_t goal; /* late uses that are acceptable, in all traces together */
    bool keeps_store;
    changes_t changes;
    candidates_t candidates;
} search_t;

/* The fewest rules that reach the goal at the scenario's budget, or else come closest. */
void search_rules(search_t *search);

/* The least budget up to `most`, with the rules that it needs, that reaches the goal or else comes
 * closest. There are no changes if the goal is out of reach and nothing helps. */
void search_budget_and_rules(search_t *search, uint64_t most);

/* After search_rules: adds the least of a few larger budgets that halves what is still late. */
void search_larger_budget(search_t *search);

void search_clear(search_t *search);

#endif
