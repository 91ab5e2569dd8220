/* Keeps the lessons of the contexts that are entered, hinted at or likely to come next, and of a
 * few that were so lately. */
#ifndef STREAMD_CORE_CONTEXTS_H
#define STREAMD_CORE_CONTEXTS_H

#include "daemon/core/model.h"

/* Works out every context's weight for the present moment. */
void contexts_weigh(core_t *core);

/* Links, ranks or unlinks up to `rows` rows, stopping early at the end of a pass. */
void contexts_work(core_t *core, size_t rows);

/* Whether the list of an entered context is still being worked out. */
bool contexts_are_ranking(const core_t *core);

/* Whether any weight changes as time passes. */
bool contexts_are_live(const core_t *core);

void contexts_free(core_t *core);

#endif
